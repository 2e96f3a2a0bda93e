#pragma once

// Reports for a CI system. In neither does a skipped, unsupported or known case count as passed.

#include "report/record.hpp"

namespace tensorvet {

/// A suite for each implementation. Its tests are the cases from files, or else, after fuzzing, the
/// findings and the rules. One skipped test counts all the unsupported cases of an operation, and
/// one the known cases with the same reason.
std::string to_junit(const Records& records);

/// A summary for a job's page.
std::string to_markdown(const Records& records);

}  // namespace tensorvet
