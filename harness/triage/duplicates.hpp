#pragma once

// The ways in which one fault shows under two keys.

#include "triage/finding.hpp"

namespace tensorvet {

/// A wrong index takes another element of a tensor, or leaves it, as the extents happen to be. So a
/// wrong element belongs to the stray access that the same call makes with one extent changed.
std::optional<Stop> stop_of_wrong_index(const Trial& failure, Probe& probe);

/// Whether two shrunk failures are to be shown as one finding, though their keys differ. A list
/// still needs a witness for each. docs/architecture.md gives the reasons.
bool is_duplicate(const Witness& a, const Witness& b, Probe& probe);

}  // namespace tensorvet
