#pragma once

#include "run/session.hpp"

namespace tensorvet {

/// The operations that an implementation lacks. The ABI has no list of operations, and a
/// declaration need not name them all, so each undeclared one is tried on generated cases until
/// one gets an answer. Of those cases only the failed ones are counted. Throws Cancelled.
std::vector<const Operation*> missing_operations(const std::vector<Stream::Source>& sources,
                                                 const FuzzPlan& plan, Subject& subject,
                                                 Ledger& ledger);

}  // namespace tensorvet
