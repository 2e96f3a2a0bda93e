#pragma once

// Working out the key of a shrunk failure, by changing its case and asking the implementation.

#include "triage/finding.hpp"

namespace tensorvet {

/// Picks the placement in which the failure shows best, and finds its stack if it has one.
std::vector<Note> explain_place(Witness& witness, Probe& probe);

/// The one mistake that explains a shrunk failure and fresh cases like it, or null.
const Mistake* diagnose(const Trial& shrunk_failure, Probe& probe);

/// Finds the features and sizes that a shrunk failure needs, and its mistake. The needs are those
/// of `root`, which is the failure or a simpler one. To be `exact`, it also tries smaller sizes
/// with other values.
void explain_needs(Witness& witness, const Trial& root, Probe& probe, bool exact);

/// Takes `needs` away from a failing case, one after another. Nothing if that cures it. Otherwise
/// what is left, which shows another fault than the one that has those needs.
std::optional<Trial> still_fails_without(const Needs& needs, const Trial& failure, Probe& probe);

}  // namespace tensorvet
