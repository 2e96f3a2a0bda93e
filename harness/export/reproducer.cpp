#include "export/reproducer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

namespace tensorvet {
namespace {

constexpr int64_t kMaxChecked = 4096;
constexpr size_t kListWidth = 80;

std::vector<int64_t> checked_elements(int64_t count, std::optional<int64_t> wrong) {
  std::set<int64_t> chosen;
  if (wrong && *wrong < count) chosen.insert(*wrong);
  const int64_t step = count <= kMaxChecked ? 1 : (count / (kMaxChecked / 2)) | 1;
  for (int64_t i = 0; i < count; i += step) chosen.insert(i);
  for (int64_t i = 0; i < std::min(count, kMaxChecked / 4); ++i) chosen.insert({i, count - 1 - i});
  return {chosen.begin(), chosen.end()};
}

/// The same values of `dtype`, between ends that have a literal.
Bound bound_of(int64_t index, DType dtype, const Acceptable::Range& range) {
  if (std::isnan(range.low) || (std::isinf(range.low) && range.low == range.high)) {
    return {index, range.low, range.low};
  }
  const Number low = std::max(range.low, lowest_of(dtype));
  const Number high = std::min(range.high, highest_of(dtype));
  if (is_float(component_of(dtype))) return {index, low, high};
  return {index, std::ceil(low), std::floor(high)};
}

}  // namespace

Reproducer::Reproducer(const Record& record, const FindingRecord& finding, size_t output)
    : record(record), finding(finding), c(*finding.c) {
  // A test has no verdict but pass and fail, and to lack a feature is no pass. So a refusal is
  // judged as if the feature were declared.
  Policy policy = finding.policy;
  policy.declared = {fmt::format("{}.{}", c.op->name(), c.op->expect(c).optional_feature)};
  shape = terms_of(c, policy, {}, output).shape;
  std::optional<int64_t> wrong;
  if (finding.element && finding.element->output == output) wrong = finding.element->index;
  const std::vector<int64_t> elements =
      checked_elements(shape && !c.op->plan(c).offer.outer_extent ? count_of(*shape) : 0, wrong);
  const Terms terms = terms_of(c, policy, elements, output);
  errors = terms.errors;
  dtype = terms.dtype;
  is_odd = terms.odd.has_value();
  type_code = is_odd ? terms.odd->dtype : dlpack_type_of(dtype);
  if (is_odd) foreign_device = terms.odd->device_type;
  keeps_read_only = c.op->plan(c).offer.is_read_only() &&
                    std::ranges::count(terms.forbidden, Event::kLostReadOnly) != 0;
  // A test's tensors are on the CPU.
  const std::optional<DLDevice> device = c.op->plan(c).demand.value_or(Demand()).device;
  const bool elsewhere = device && (device->device_type != kDLCPU || device->device_id != 0);
  if (!terms.refusal_needs.empty() && !elsewhere) {
    only_buffer_error = std::ranges::count(terms.refusal_needs, Event::kBufferError) != 0;
    if (!only_buffer_error) errors = 0;
  }
  const int64_t components = components_of(dtype);
  for (int64_t i = 0; i < std::ssize(terms.values); ++i) {
    if (terms.values[i].free) continue;
    const auto first = std::ssize(bounds);
    for (const Acceptable::Range& range : terms.values[i].ranges) {
      const Bound next =
          bound_of(elements[i / components] * components + i % components, dtype, range);
      const auto covers = [&](const Bound& old) {
        return old.low <= next.low && next.high <= old.high;
      };
      if (std::none_of(bounds.begin() + first, bounds.end(), covers)) bounds.push_back(next);
    }
  }
}

std::vector<Reproducer> Reproducer::for_each_output() const {
  std::vector<Reproducer> all{*this};
  for (size_t i = 1; i < c.op->spec().outputs.size(); ++i) all.emplace_back(record, finding, i);
  return all;
}

bool Reproducer::has_exchange() const {
  const auto has = [](const Case& call) { return call.op->plan(call).is_exchange(); };
  return has(c) || std::ranges::any_of(c.after, has);
}

int Reproducer::time_limit() const {
  // Where no hang is in question, a first call has time to compile.
  const bool about_time = finding.kind.empty() || finding.kind == "timeout";
  return (about_time ? 10 : 120) + static_cast<int>(c.op->plan(c).work >> 20);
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
