#pragma once

#include "core/verdict.hpp"
#include "report/record.hpp"

namespace tensorvet {

/// A finding that has its case, as a test must state it to run without the harness.
struct Reproducer {
  /// Borrows both.
  Reproducer(const Record& record, const FindingRecord& finding);

  /// Lines for the head of a file: who did what, and against which rule.
  std::string description() const;
  /// The case's id in letters, digits and underscores.
  std::string name() const;
  /// Whether memory around the inputs may play a part.
  bool about_memory() const { return finding.kind == "memory" || finding.kind == "crash"; }

  const Record& record;
  const FindingRecord& finding;
  const Case& c;
  /// Of a large output, only the wrong element and both ends are checked.
  std::vector<int64_t> elements;
  Terms terms;
};

/// Any component, in digits that C++ and Python read back exactly. Not for NaN or an infinity.
std::string exact_literal(DType dtype, Number value);
/// The ends of a range, rounded outwards to few digits.
std::pair<std::string, std::string> range_literals(DType dtype, const Acceptable::Range& range);
/// `items` with commas between them, broken into lines that start with `indent`.
std::string filled_list(const std::vector<std::string>& items, std::string_view indent);

}  // namespace tensorvet
