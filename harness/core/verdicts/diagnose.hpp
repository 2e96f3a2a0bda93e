#pragma once

#include "core/verdicts/mistake.hpp"
#include "core/verdicts/probe.hpp"

namespace tensorvet {

/// The one mistake that explains a shrunk failure and fresh cases like it, or null.
const Mistake* diagnose(const Trial& failure, Probe& probe);

}  // namespace tensorvet
