#pragma once

// What a run was asked to judge, and did not. Each gap is an error in the ledger of that session.

#include "cli/sources.hpp"
#include "run/compare.hpp"

namespace tensorvet {

/// Whether the cases are a sample of all that the operations take: the suite, or generated ones.
/// Otherwise the user has picked them.
bool samples_everything(const RunOptions& options);

/// Each --op, --rule, --case, declared operation and replayed finding needs a judged case, and no
/// case of a user's file may be invalid by accident. Under --agree, the implementation also needs a
/// case in common with another.
void note_gaps(Session& session, const RunOptions& options, const LoadedCases& loaded,
               const Comparison& comparison);

}  // namespace tensorvet
