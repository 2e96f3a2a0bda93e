#pragma once

// Running a failing case again under other guards, to see where it goes wrong.

#include "core/verdicts/probe.hpp"

namespace tensorvet {

/// Runs a failing case in the other placement too, and keeps the more telling trial: a stop at the
/// back guard, or else at the front one. A wrong value that changes with the poison is a memory
/// fault.
void examine(Trial& failure, Probe& probe);

/// Whether a wrong value that changes with the poison comes from around or between the elements of
/// the inputs. If not, it comes from memory that the implementation has allocated.
bool reads_beside_inputs(const Trial& failure, Probe& probe);

/// Gives a stack to a fault of memory or of the protocol that showed only after its call.
void locate(Trial& failure, Probe& probe);

/// Runs a failure that shows only after its call, so that it stops the call where it happens. It
/// tries no more than `furthest`. Nothing if it does not stop.
std::optional<Trial> stop_at_access(const Trial& failure, Probe& probe,
                                    Placement::Watch furthest = Placement::Watch::kReads);

}  // namespace tensorvet
