#pragma once

#include "report/record.hpp"

namespace tensorvet {

/// A finding that has its case. It borrows both.
struct Reproducer {
  Reproducer(const Record& record, const FindingRecord& finding)
      : record(record), finding(finding), c(*finding.c) {}

  /// Lines for the head of a file: who did what, and against which rule.
  std::string description() const;
  /// The case's id in letters, digits and underscores.
  std::string name() const;

  const Record& record;
  const FindingRecord& finding;
  const Case& c;
};

/// The seconds after which the test of a hang gives up on a small call.
inline constexpr int kHangSeconds = 10;

}  // namespace tensorvet
