#pragma once

// Controls are the cases that passed when a known-failure list was written, and so must pass.

#include "run/runner.hpp"

namespace tensorvet {

/// Runs the suite and a fixed set of generated cases until each that fails fits a witness, and
/// notes in the ledger which of them pass. Throws Cancelled.
void record_controls(Subject& subject, Ledger& ledger, Operations operations);

/// Runs the controls of each operation in which a list has accepted a failure, unless the run has
/// a new finding there, or has run them as its own cases. Throws Cancelled.
void run_controls(Subject& subject, Ledger& ledger);

}  // namespace tensorvet
