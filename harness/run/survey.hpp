#pragma once

#include "run/runner.hpp"

namespace tensorvet {

/// Looks for the other ways in which the findings show, so that a known-failure list has a witness
/// for each. It ends once it stops finding any, or after `seconds`. Throws Cancelled.
void survey(Subject& subject, Ledger& ledger, uint64_t seed, double seconds);

}  // namespace tensorvet
