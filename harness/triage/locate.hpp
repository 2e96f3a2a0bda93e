#pragma once

#include "core/probe.hpp"

namespace tensorvet {

/// Runs a failure that shows only after its call, so that it stops the call where it happens. It
/// tries no more than `furthest`. Nothing if it does not stop.
std::optional<Trial> catch_in_the_act(const Trial& failure, Probe& probe,
                                      Placement::Watch furthest = Placement::Watch::kReads);
/// Where the failing call first runs a deleter. Empty if it does not.
Stack find_release(const Trial& failure, Probe& probe);

}  // namespace tensorvet
