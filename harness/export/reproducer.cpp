#include "export/reproducer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace tensorvet {
namespace {

constexpr int64_t kMaxChecked = 32;
constexpr size_t kListWidth = 80;

std::string rounded_outwards(Number end, Number slack) {
  for (int digits = 1; digits < 17; ++digits) {
    const std::string text = fmt::format("{:.{}g}", static_cast<double>(end + slack / 2), digits);
    const Number share = (std::strtod(text.c_str(), nullptr) - end) / slack;
    if (share >= 0 && share <= 1) return text;
  }
  return exact_literal(DType::kFloat64, end);
}

}  // namespace

Reproducer::Reproducer(const Record& record, const FindingRecord& finding)
    : record(record), finding(finding), c(*finding.c) {
  const Policy policy{finding.like};
  const std::optional<Dims> shape = terms_of(c, policy).shape;
  const int64_t count = shape ? count_of(*shape) : 0;
  for (int64_t i = 0; i < std::min(count, kMaxChecked); ++i) {
    elements.push_back(i < kMaxChecked / 2 ? i : std::max(i, count - kMaxChecked + i));
  }
  const std::optional<int64_t> wrong = finding.element;
  if (wrong && *wrong < count && std::count(elements.begin(), elements.end(), *wrong) == 0) {
    elements.insert(elements.begin(), *wrong);
  }
  terms = terms_of(c, policy, elements);
}

std::string Reproducer::description() const {
  if (finding.kind.empty()) return c.note.empty() ? c.id : c.id + "\n" + c.note;
  std::string text = fmt::format("{}: {} {}", record.title(), finding.op, finding.summary);
  for (const Rule* rule : c.op->spec().rules) {
    if (rule->id == finding.rule)
      text += fmt::format("\nRule ({}): {}", name_of(rule->basis), rule->text);
  }
  return text;
}

std::string Reproducer::name() const {
  std::string text = c.id.substr(0, 120);
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return !std::isalnum(c); }, '_');
  return std::isalpha(static_cast<unsigned char>(text[0])) ? text : "case_" + text;
}

std::string exact_literal(DType dtype, Number value) {
  if (!is_float(component_of(dtype))) return fmt::format("{:.0f}", value + 0);
  const std::string text = fmt::format("{}", static_cast<double>(value));
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::pair<std::string, std::string> range_literals(DType dtype, const Acceptable::Range& range) {
  const Number low = std::max(range.low, lowest_of(dtype));
  const Number high = std::min(range.high, highest_of(dtype));
  if (!is_float(component_of(dtype))) {
    return {exact_literal(dtype, std::ceil(low)), exact_literal(dtype, std::floor(high))};
  }
  const Number slack = (high - low) / 256;
  return {rounded_outwards(low, -slack), rounded_outwards(high, slack)};
}

std::string filled_list(const std::vector<std::string>& items, std::string_view indent) {
  std::string text;
  size_t line_start = 0;
  for (const std::string& item : items) {
    if (!text.empty() && text.size() - line_start + item.size() > kListWidth) {
      line_start = text.size();
      text += fmt::format(",\n{}", indent);
    } else if (!text.empty()) {
      text += ", ";
    }
    text += item;
  }
  return text;
}

}  // namespace tensorvet
