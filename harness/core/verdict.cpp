#include "core/verdict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr std::array<std::string_view, kKinds> kKindNames{
    "passed",      "unsupported", "wrong_result", "wrong_rejection", "missing_error",
    "wrong_error", "memory",      "crash",        "timeout",         "disagreement"};

bool within(const Acceptable::Range& range, Number value) {
  if (std::isnan(range.low)) return std::isnan(value);
  return value >= range.low && value <= range.high;
}

/// Turns what the oracle accepts into what a literal value accepts: that value, with the leeway
/// that the oracle gives the reading which it belongs to.
void pin_to_literal(Acceptable& acceptable, Number literal, const Expected& expected, DType dtype) {
  if (acceptable.free) return;
  const Number tolerance =
      std::isfinite(literal) ? expected.atol + expected.rtol * std::fabs(literal) : 0;
  const Number stored = is_float(component_of(dtype)) ? narrowed(dtype, literal) : literal;
  std::vector<Acceptable::Range> ranges;
  std::vector<ReadingRef> agreeing;
  for (const Acceptable::Range& range : acceptable.ranges) {
    if (within(range, literal) || within(range, stored)) agreeing.push_back(range.reading);
  }
  Number radius = 0;
  for (const Acceptable::Range& range : acceptable.ranges) {
    if (std::find(agreeing.begin(), agreeing.end(), range.reading) != agreeing.end()) {
      ranges.push_back({range.low - tolerance, range.high + tolerance, {}});
    }
    if (std::isfinite(range.low)) radius = std::max(radius, range.high / 2 - range.low / 2);
  }
  if (ranges.empty()) {
    const Number leeway = radius + tolerance;
    ranges.push_back({std::min(literal, stored) - leeway, std::max(literal, stored) + leeway, {}});
  }
  acceptable.ranges = std::move(ranges);
}

/// Judges one outcome against the oracle, or against one alternative of a case file's `expect`.
class Judge {
 public:
  Judge(const Case& c, const Outcome& outcome, const Policy& policy, const Expectation& oracle,
        const Expected* literal)
      : case_(c), outcome_(outcome), policy_(policy), oracle_(oracle), literal_(literal) {}

  Verdict run() && {
    switch (outcome_.status) {
      case Status::kOk:
        judge_result();
        break;
      case Status::kRejected:
        judge_rejection();
        break;
      case Status::kUnsupported:
        verdict_.kind = Kind::kUnsupported;
        verdict_.summary = outcome_.message;
        break;
      case Status::kMemoryFault:
        fail_with_message(Kind::kMemory);
        break;
      case Status::kTimedOut:
        fail_with_message(Kind::kTimeout);
        break;
      default:
        fail_with_message(Kind::kCrash);
    }
    return std::move(verdict_);
  }

  void widen(Terms& terms, const std::vector<int64_t>& elements) const {
    terms.errors |= lacks_optional_feature() ? kEveryError : errors();
    if (!result_allowed() || terms.shape.value_or(shape()) != shape()) return;
    terms.shape = shape();
    const auto components = static_cast<size_t>(components_of(oracle_.dtype));
    terms.values.resize(elements.size() * components);
    Acceptable own;
    for (size_t i = 0; i < terms.values.size(); ++i) {
      accept(elements[i / components], static_cast<int>(i % components), own);
      Acceptable& all = terms.values[i];
      all.free |= own.free;
      all.ranges.insert(all.ranges.end(), own.ranges.begin(), own.ranges.end());
    }
  }

 private:
  ErrorSet errors() const {
    if (literal_) return literal_->error ? error_set(*literal_->error) : 0;
    return !oracle_.open_rule || policy_.allows({oracle_.open_rule, 0}) ? oracle_.errors : 0;
  }

  bool result_allowed() const {
    if (literal_) return !literal_->error;
    return oracle_.elements && (!oracle_.open_rule || policy_.allows({oracle_.open_rule, 1}));
  }

  const Dims& shape() const { return literal_ ? literal_->shape : oracle_.shape; }

  void accept(int64_t element, int component, Acceptable& out) const {
    out.clear();
    if (oracle_.elements && shape() == oracle_.shape) {
      oracle_.elements->accept(element, component, out);
    }
    if (literal_) {
      const auto at = static_cast<size_t>(element * components_of(oracle_.dtype) + component);
      pin_to_literal(out, literal_->values[at], *literal_, oracle_.dtype);
    } else if (!policy_.like.empty()) {
      std::erase_if(out.ranges, [&](const auto& r) { return !policy_.allows(r.reading); });
    }
  }

  std::string result_text() const {
    std::string text = fmt::format("{} {}", name_of(oracle_.dtype), to_text(shape()));
    if (count_of(shape()) != 1 || is_complex(oracle_.dtype)) return text;
    Acceptable acceptable;
    accept(0, 0, acceptable);
    const std::string value = to_text(oracle_.dtype, acceptable);
    return case_.op->spec().predicate ? value : fmt::format("{} holding {}", text, value);
  }

  std::string acceptable_text() const {
    std::vector<std::string_view> classes;
    for (int i = 1; i < kErrorClasses && errors() != kEveryError; ++i) {
      if (errors() >> i & 1U) classes.push_back(name_of(static_cast<ErrorClass>(i)));
    }
    std::string error = "an error";
    if (!classes.empty()) error += fmt::format(" ({})", fmt::join(classes, " or "));
    if (!result_allowed()) return error;
    return errors() ? fmt::format("{}, or {}", result_text(), error) : result_text();
  }

  std::string output_text() const {
    if (!outcome_.has_output) return "success without an output";
    const auto dtype = dtype_of(outcome_.dtype);
    std::string text =
        fmt::format("{} {}", dtype ? name_of(*dtype) : "an unknown dtype", to_text(outcome_.shape));
    if (dtype && !outcome_.values.empty()) text += " " + values_text(*dtype, outcome_.values);
    return text;
  }

  void fail(Kind kind, std::string summary, std::string actual) {
    verdict_.kind = kind;
    verdict_.summary = std::move(summary);
    verdict_.acceptable = acceptable_text();
    verdict_.actual = std::move(actual);
  }

  void fail_with_message(Kind kind) {
    std::string summary = outcome_.message.substr(0, outcome_.message.find('\n'));
    if (!oracle_.elements) summary += fmt::format(", instead of rejecting {}", oracle_.reason);
    fail(kind, std::move(summary), outcome_.message);
  }

  void note(const ReadingRef& reading) {
    auto& seen = verdict_.readings;
    if (std::find(seen.begin(), seen.end(), reading) == seen.end()) seen.push_back(reading);
  }

  bool lacks_optional_feature() const {
    if (oracle_.optional_feature.empty()) return false;
    const std::string key = fmt::format("{}.{}", case_.op->name(), oracle_.optional_feature);
    return std::find(policy_.declared.begin(), policy_.declared.end(), key) ==
           policy_.declared.end();
  }

  void judge_rejection() {
    const auto actual = [&] {
      if (outcome_.error == ErrorClass::kAny) return "rejected: " + outcome_.message;
      return fmt::format("rejected ({}): {}", name_of(outcome_.error), outcome_.message);
    };
    const bool names_allowed_class =
        outcome_.error != ErrorClass::kAny && (errors() & error_set(outcome_.error)) != 0;
    if (lacks_optional_feature() && !names_allowed_class) {
      verdict_.kind = Kind::kUnsupported;
      verdict_.summary = fmt::format("refuses this {}", oracle_.optional_feature);
    } else if (errors() == 0) {
      fail(Kind::kWrongRejection, "rejects a valid input", actual());
    } else if ((errors() & error_set(outcome_.error)) == 0) {
      fail(Kind::kWrongError, "rejects the input with the wrong error class", actual());
    } else if (outcome_.message.empty()) {
      fail(Kind::kWrongError, "rejects the input without a message", actual());
    } else if (oracle_.open_rule) {
      note({oracle_.open_rule, 0});
    }
  }

  void judge_result() {
    if (!result_allowed()) {
      const std::string_view what = oracle_.reason.empty() ? "an invalid input" : oracle_.reason;
      return fail(Kind::kMissingError, fmt::format("accepts {}", what), output_text());
    }
    if (!outcome_.has_output) return fail(Kind::kWrongResult, "gives no output", output_text());
    if (outcome_.shape != shape()) {
      return fail(Kind::kWrongResult, "gives an output of the wrong shape", output_text());
    }
    if (dtype_of(outcome_.dtype) != oracle_.dtype) {
      return fail(Kind::kWrongResult, "gives an output of the wrong dtype", output_text());
    }
    if (judge_elements() && oracle_.open_rule) note({oracle_.open_rule, 1});
  }

  bool judge_elements() {
    const int64_t count = count_of(shape());
    const bool whole = count <= kMaxWholeOutput;
    const std::vector<int64_t> sample = whole ? std::vector<int64_t>() : sample_of(count);
    const int64_t steps = whole ? count : static_cast<int64_t>(sample.size());
    if (outcome_.values.size() != static_cast<size_t>(steps) * size_of(oracle_.dtype)) {
      fail(Kind::kWrongResult, "gives an output that cannot be read", output_text());
      return false;
    }
    const bool reorder = whole && !literal_;
    const int components = components_of(oracle_.dtype);
    Acceptable acceptable;
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t slot = reorder ? oracle_.elements->element_at(step) : step;
      const int64_t element = whole ? slot : sample[static_cast<size_t>(step)];
      for (int component = 0; component < components; ++component) {
        accept(element, component, acceptable);
        const Number value =
            load(oracle_.dtype, outcome_.values.data(), slot * components + component);
        if (admits(acceptable, value)) continue;
        fail_element(element, component, acceptable, value);
        return false;
      }
    }
    return true;
  }

  /// Also notes a reading where it is the only one that admits the value.
  bool admits(const Acceptable& acceptable, Number value) {
    ++verdict_.elements_judged;
    verdict_.elements_free += acceptable.free || acceptable.loose;
    if (acceptable.free) return true;
    const Acceptable::Range* match = nullptr;
    for (const Acceptable::Range& range : acceptable.ranges) {
      if (!within(range, value)) continue;
      if (!range.reading || (match && match->reading != range.reading)) return true;
      match = &range;
    }
    if (match) note(match->reading);
    return match != nullptr;
  }

  void fail_element(int64_t element, int component, const Acceptable& acceptable, Number value) {
    const DType dtype = oracle_.dtype;
    std::string where;
    if (count_of(shape()) > 1) where = " at " + to_text(unflatten(element, shape()));
    if (is_complex(dtype)) where += component == 0 ? " (real part)" : " (imaginary part)";
    verdict_.kind = Kind::kWrongResult;
    verdict_.element = element;
    verdict_.acceptable = to_text(dtype, acceptable) + where;
    verdict_.actual = to_text(dtype, value) + where;
    verdict_.summary =
        fmt::format("gives {} instead of {}", to_text(dtype, value), to_text(dtype, acceptable));
  }

  const Case& case_;
  const Outcome& outcome_;
  const Policy& policy_;
  const Expectation& oracle_;
  const Expected* literal_;
  Verdict verdict_;
};

}  // namespace

std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::optional<Kind> kind_named(std::string_view name) {
  for (size_t i = static_cast<size_t>(Kind::kWrongResult); i < kKindNames.size(); ++i) {
    if (kKindNames[i] == name) return static_cast<Kind>(i);
  }
  return std::nullopt;
}

bool Policy::allows(const ReadingRef& reading) const {
  if (like.empty() || !reading) return true;
  const auto taken = [&](const Reading& candidate) {
    return std::count(candidate.takers.begin(), candidate.takers.end(), like) != 0;
  };
  const std::vector<Reading>& all = reading.rule->readings;
  return taken(reading.reading()) || std::none_of(all.begin(), all.end(), taken);
}

Verdict judge(const Case& c, const Outcome& outcome, const Policy& policy) {
  const Expectation oracle = c.op->expect(c);
  Verdict by_oracle = Judge(c, outcome, policy, oracle, nullptr).run();
  if (c.expect.empty() || by_oracle.kind == Kind::kUnsupported) return by_oracle;

  // Of several failed alternatives, the one of the outcome's own sort says most.
  std::optional<Verdict> by_file;
  for (const Expected& expected : c.expect) {
    Verdict verdict = Judge(c, outcome, policy, oracle, &expected).run();
    const bool passed = !verdict.failed();
    const bool same_sort = expected.error.has_value() == (outcome.status == Status::kRejected);
    if (!by_file || passed || same_sort) by_file = std::move(verdict);
    if (passed) break;
  }
  if (by_oracle.failed() && !by_file->failed() && !policy.like.empty()) {
    // The file lists every reading, and --like narrows them.
    if (!Judge(c, outcome, {}, oracle, nullptr).run().failed()) return by_oracle;
  }
  by_file->oracle_disagrees = by_file->failed() != by_oracle.failed();
  by_file->readings = std::move(by_oracle.readings);
  return std::move(*by_file);
}

Terms terms_of(const Case& c, const Policy& policy, const std::vector<int64_t>& elements) {
  const Expectation oracle = c.op->expect(c);
  const Outcome none;
  Terms terms{.dtype = oracle.dtype};
  // A file lists every reading, and only the oracle can tell which of them --like means.
  if (c.expect.empty() || !policy.like.empty()) {
    Judge(c, none, policy, oracle, nullptr).widen(terms, elements);
    return terms;
  }
  for (const Expected& expected : c.expect) {
    Judge(c, none, policy, oracle, &expected).widen(terms, elements);
  }
  return terms;
}

}  // namespace tensorvet
