#pragma once

#include "triage/note.hpp"
#include "triage/witness.hpp"

namespace tensorvet {

/// Tells a wrong number that was read from outside the inputs from one that was miscomputed, and
/// picks the placement that says most.
std::vector<Note> explain_memory(Witness& witness, Probe& probe);

/// Gives a stack to a fault of memory or of the protocol that showed only after its call.
void explain_place(Witness& witness, Probe& probe);

/// Works out the features and sizes that a shrunk failure needs, and its mistake. An `exact` cause
/// also keeps the features that are likely to be chance, and so is fit for a known-failure list.
void explain_cause(Witness& witness, Probe& probe, bool exact);

}  // namespace tensorvet
