#include "export/result_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "export/python_arrays.hpp"

namespace tensorvet {
namespace {

/// Up to this many elements get an assertion each.
constexpr int64_t kFewElements = 4;
constexpr int64_t kMaxChecked = 4096;

/// All of a small output. Of a large one, both ends and an even spread.
Dims spread_of(int64_t count) {
  std::set<int64_t> chosen;
  const int64_t step = count <= kMaxChecked ? 1 : (count / (kMaxChecked / 2)) | 1;
  for (int64_t i = 0; i < count; i += step) chosen.insert(i);
  for (int64_t i = 0; i < std::min(count, kMaxChecked / 4); ++i) chosen.insert({i, count - 1 - i});
  return {chosen.begin(), chosen.end()};
}

/// The ranges that a value may lie in, with ends that `dtype` has. None covers a later one.
std::vector<Acceptable::Range> ranges_of(DType dtype, const Acceptable& acceptable) {
  std::vector<Acceptable::Range> ranges;
  for (Acceptable::Range range : acceptable.ranges) {
    if (!std::isnan(range.low) && range.low != range.high) {
      range = {std::max(range.low, lowest_of(dtype)), std::min(range.high, highest_of(dtype))};
    }
    if (!is_float(component_of(dtype))) range = {std::ceil(range.low), std::floor(range.high)};
    const auto covers = [&](const auto& old) {
      return old.low <= range.low && range.high <= old.high;
    };
    if (std::ranges::none_of(ranges, covers)) ranges.push_back(range);
  }
  return ranges;
}

}  // namespace

Terms terms_for(const FindingRecord& finding, size_t output, const Dims& elements) {
  // A test has no verdict but pass and fail, and to lack a feature is no pass. So a refusal is
  // judged as if the feature were declared.
  const Case& c = *finding.c;
  Policy policy = finding.policy;
  policy.declared = {fmt::format("{}.{}", c.op->name(), c.op->expect(c).optional_feature)};
  return terms_of(c, policy, elements, output);
}

std::string array_checks(const FindingRecord& finding, size_t output, std::string_view name,
                         std::string_view module, bool all_values) {
  const Dims shape = *terms_for(finding, output).shape;
  Dims elements;
  if (count_of(shape) <= kFewElements || (all_values && !finding.element)) {
    elements = spread_of(count_of(shape));
  } else if (finding.element && finding.element->output == output) {
    elements = {finding.element->index};
  }
  const Terms terms = terms_for(finding, output, elements);
  const auto number = [&](Number value) { return python_exact(terms.dtype, value, module); };
  const int components = components_of(terms.dtype);
  std::string text =
      fmt::format("assert ({0}.shape, {0}.dtype) == ({1}, {2}), ({0}.shape, {0}.dtype)\n", name,
                  python_tuple(shape), python_dtype(terms.dtype, module));
  std::vector<std::string> table;
  for (size_t i = 0; i < terms.values.size(); ++i) {
    if (terms.values[i].free) continue;
    const Dims index = unflatten(elements[i / components], shape);
    const char* const part = components == 1 ? "" : i % 2 == 0 ? ".real" : ".imag";
    const std::string value =
        fmt::format("{}[{}].item(){}", name,
                    index.empty() ? "()" : fmt::to_string(fmt::join(index, ", ")), part);
    std::vector<std::string> conditions;
    std::vector<std::string> pairs;
    for (const Acceptable::Range& range : ranges_of(terms.dtype, terms.values[i])) {
      const Number low = range.low, high = range.high;
      pairs.push_back(fmt::format("({}, {})", number(low), number(high)));
      conditions.push_back(std::isnan(low) ? fmt::format("math.isnan({})", value)
                           : low == high
                               ? fmt::format("{} == {}", value, number(low))
                               : fmt::format("{} <= {} <= {}", number(low), value, number(high)));
    }
    if (std::ssize(elements) <= kFewElements) {
      text += fmt::format("assert {}, {}\n", fmt::join(conditions, " or "),
                          count_of(shape) <= kFewElements ? name : value);
    } else {
      table.push_back(fmt::format("({}, [{}])", value, fmt::join(pairs, ", ")));
    }
  }
  if (table.empty()) return text;
  return text + fmt::format(
                    "for value, ranges in [{}]:\n    assert any(low <= value <= high or "
                    "math.isnan(low) and math.isnan(value) for low, high in ranges), (value, "
                    "ranges)\n",
                    fmt::join(table, ", "));
}

std::string answer_check(const FindingRecord& finding) {
  const Acceptable answer = terms_for(finding, 0, {0}).values[0];
  bool yes = answer.free;
  bool no = answer.free;
  for (const Acceptable::Range& range : answer.ranges) yes |= range.high >= 1, no |= range.low <= 0;
  if (yes && no) return "print(y)\n";
  return yes ? "assert y, \"it is contiguous\"\n" : "assert not y, \"it is not contiguous\"\n";
}

}  // namespace tensorvet
