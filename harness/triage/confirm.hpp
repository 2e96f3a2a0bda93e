#pragma once

#include "triage/witness.hpp"

namespace tensorvet {

/// The calls that a process made before a failing one, oldest first.
using History = std::function<std::vector<Case>()>;

/// Whether a failure shows again in a new process. If so, it becomes what was seen there.
bool recurs(Trial& failure, Probe& probe, Patience patience = Patience::kFull);

/// Runs a failure after the calls in its `after`, or else after its history. If it shows again,
/// it becomes what was seen, with those calls.
bool recurs_after_calls(Trial& failure, Probe& probe, const History& history);

}  // namespace tensorvet
