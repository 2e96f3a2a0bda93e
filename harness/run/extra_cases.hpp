#pragma once

// The cases that a session runs before and after those that the user asked for.

#include "run/runner.hpp"
#include "run/session.hpp"

namespace tensorvet {

/// The operations that an implementation lacks. The ABI has no list of operations, and a
/// declaration need not name them all, so each undeclared one is tried on generated cases until
/// one gets an answer. Of those cases only the failed ones are counted. Throws Cancelled.
std::vector<const Operation*> missing_operations(const std::vector<Stream::Source>& sources,
                                                 const FuzzPlan& plan, Subject& subject,
                                                 Ledger& ledger);

/// Looks for the other ways in which the findings show, so that a known-failure list has a witness
/// for each. It ends once it stops finding any, or after `seconds`. Throws Cancelled.
void survey(Subject& subject, Ledger& ledger, uint64_t seed, double seconds);

// Controls are the cases that passed when a known-failure list was written, and so must pass.

/// Runs the suite and a fixed set of generated cases until each that fails fits a witness, and
/// notes in the ledger which of them pass. Throws Cancelled.
void record_controls(Subject& subject, Ledger& ledger, Operations operations);

/// Runs the controls of each operation in which a list has accepted a failure, unless the run has
/// a new finding there, or has run them as its own cases. Throws Cancelled.
void run_controls(Subject& subject, Ledger& ledger);

}  // namespace tensorvet
