#pragma once

// What every report says of a finding below its headline, and in which order.

#include "report/record.hpp"

namespace tensorvet {

struct FindingRow {
  /// kValues is shown in a fixed-width font. So is kVerbatim, which is also never wrapped.
  enum class Form : uint8_t { kProse, kValues, kVerbatim };

  std::string_view label;
  /// Not empty, and each is printable.
  std::vector<std::string> lines;
  Form form;
};

/// A stack is cut to `max_frames`, and the frame that has the user's source line.
std::vector<FindingRow> rows_of(const FindingRecord& finding, size_t max_frames = 3);

/// Figures for the HTML report, whose style sheet and pattern they use.
std::string figures_of(const FindingRecord& finding);

}  // namespace tensorvet
