#pragma once

#include "core/verdicts/verdict.hpp"
#include "report/record.hpp"

namespace tensorvet {

/// What the component at a row-major index of the output may be. Both ends may be NaN.
struct Bound {
  int64_t index;
  Number low;
  Number high;
};

/// A finding that has its case, as a test must state it to run without the harness.
struct Reproducer {
  /// Borrows both, and states one of the case's outputs.
  Reproducer(const Record& record, const FindingRecord& finding, size_t output = 0);

  /// One for each output, in their order.
  std::vector<Reproducer> for_each_output() const;

  /// Lines for the head of a file: who did what, and against which rule.
  std::string description() const;
  /// The case's id in letters, digits and underscores.
  std::string name() const;
  /// Seconds after which one of its calls is a hang.
  int time_limit() const;
  /// Whether memory around the inputs may play a part.
  bool about_memory() const { return finding.kind == "memory" || finding.kind == "crash"; }

  /// Whether a managed tensor passes in any of its calls.
  bool has_exchange() const;

  const Record& record;
  const FindingRecord& finding;
  const Case& c;
  /// The classes with which the case may be rejected.
  ErrorSet errors = 0;
  /// The output's shape, if it may succeed.
  std::optional<Dims> shape;
  DType dtype = DType::kBool;
  /// The output's, which is not that of `dtype` if the case is an odd one.
  DLDataType type_code{};
  /// Set for an output on a device that cannot be read.
  std::optional<int32_t> foreign_device;
  bool is_odd = false;
  /// Whether a refusal must be a BufferError, where the language has that.
  bool only_buffer_error = false;
  /// Whether an export of read-only memory must say so.
  bool keeps_read_only = false;
  /// Ascending by index. A value may have several, and without any it is free. Of a large output,
  /// these cover the wrong element, both ends and an even spread.
  std::vector<Bound> bounds;
};

/// Any finite component, in digits that C++ and Python read back exactly.
std::string exact_literal(DType dtype, Number value);
/// `items` with commas between them, broken into lines that start with `indent`.
std::string filled_list(const std::vector<std::string>& items, std::string_view indent);

}  // namespace tensorvet
