#include "report/finding_words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "core/printable.hpp"

namespace tensorvet {
namespace {

std::string rule_words(const Rule& rule) {
  constexpr const char* kBases[] = {"specification", "safety", "consensus of the major libraries",
                                    "open: libraries differ"};
  return fmt::format("{} ({}): {}", rule.id, kBases[static_cast<size_t>(rule.basis)], rule.text);
}

}  // namespace

std::vector<FindingRow> rows_of(const FindingRecord& finding, size_t max_frames) {
  using enum FindingRow::Form;
  std::vector<FindingRow> rows;
  const auto add = [&](std::string_view label, std::vector<std::string> lines,
                       FindingRow::Form form = kProse) {
    if (lines.empty() || (lines.size() == 1 && lines[0].empty())) return;
    for (std::string& line : lines) line = printable(line);
    rows.push_back({label, std::move(lines), form});
  };
  add("known", {finding.known.value_or("")});
  add("where", stack_lines(finding.stack, max_frames), kVerbatim);
  add("allocated", stack_lines(finding.allocation, max_frames), kVerbatim);
  add("cause", {finding.diagnosis});
  if (finding.broken) add("rule", {rule_words(*finding.broken)});
  add("input", finding.input, kValues);
  add("acceptable", {finding.acceptable}, kValues);
  std::vector<std::string> actual;
  std::istringstream message(finding.actual);
  for (std::string line; std::getline(message, line);) actual.push_back(line);
  add("actual", std::move(actual), kValues);
  for (const std::string& note : finding.notes) add("note", {note});
  std::string seen = counted(finding.count, "case");
  if (!finding.only_with.empty()) {
    seen += fmt::format("; only with {}", fmt::join(finding.only_with, ", "));
  }
  add("seen in", {seen});
  add("replay", {finding.replay}, kVerbatim);
  return rows;
}

}  // namespace tensorvet
