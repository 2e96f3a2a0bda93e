#pragma once

// What the oracle accepts, as Python assertions.

#include "core/verdicts/verdict.hpp"
#include "report/record.hpp"

namespace tensorvet {

/// The terms on which one output of a finding's case is judged, with values for `elements`.
Terms terms_for(const FindingRecord& finding, size_t output = 0, const Dims& elements = {});

/// Asserts the shape, dtype and values of an output, which is in `name` as an array of `module`.
/// The case must have a result. Of more than a few values it checks the wrong one, if the finding
/// has one, and else all or none, as `all_values` says.
std::string array_checks(const FindingRecord& finding, size_t output, std::string_view name,
                         std::string_view module, bool all_values);

/// The same for the answer of a contiguity test, which is in `y`.
std::string answer_check(const FindingRecord& finding);

}  // namespace tensorvet
