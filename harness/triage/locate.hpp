#pragma once

#include "core/probe.hpp"

namespace tensorvet {

/// Runs a failure that shows only after its call, so that it stops the call where it happens. It
/// tries no more than `furthest`. Nothing if it does not stop.
std::optional<Trial> catch_in_the_act(const Trial& failure, Probe& probe,
                                      Placement::Watch furthest = Placement::Watch::kReads);
/// Where the failing call first runs a deleter. Empty if it does not.
Stack find_release(const Trial& failure, Probe& probe);

/// Gives a failure of emulated CUDA the stack and the report of a refused launch. Failing that, of
/// a race or a read of unwritten memory, if the outcome changes with the order or `with_poison`.
void look_into_kernels(Trial& failure, bool with_poison, Probe& probe);

}  // namespace tensorvet
