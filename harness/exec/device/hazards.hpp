#pragma once

#include "core/verdicts/probe.hpp"

namespace tensorvet {

/// Probe::find_hazard() for emulated CUDA. It looks for a refused launch. Failing that, it looks
/// for a race or a read of unwritten memory, if the result changes with the order of the threads
/// and streams, or with the poison.
void find_kernel_hazard(Trial& failure, Probe& probe);

}  // namespace tensorvet
