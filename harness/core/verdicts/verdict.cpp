#include "core/verdicts/verdict.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/examples.hpp"
#include "core/verdicts/protocol.hpp"
#include "core/verdicts/reference.hpp"

namespace tensorvet {
namespace {

constexpr std::array<std::string_view, 12> kKindNames{
    "passed", "unsupported", "wrong_result", "wrong_rejection", "missing_error", "wrong_error",
    "memory", "crash",       "timeout",      "disagreement",    "protocol",      "leak"};

Kind kind_of(Fault::Type type) {
  using enum Fault::Type;
  constexpr Fault::Type kCrashes[] = {kSignal,        kExit,        kInternalError,
                                      kInvalidStatus, kDeviceError, kDeadlock};
  constexpr Fault::Type kBreaches[] = {kExtraOutput,   kReplacedOutput,    kErrorWithSuccess,
                                       kForeignDevice, kUnreachableResult, kReadsOtherMajor};
  if (std::ranges::count(kCrashes, type) != 0) return Kind::kCrash;
  if (std::ranges::count(kBreaches, type) != 0) return Kind::kProtocol;
  return type == kHang ? Kind::kTimeout : Kind::kMemory;
}

bool same_type(DLDataType a, DLDataType b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

/// Turns what the oracle accepts into what a literal value accepts: that value, with the leeway
/// that the oracle gives the reading which it belongs to.
void pin_to_literal(Acceptable& acceptable, Number literal, const LiteralOutput& stated,
                    DType dtype) {
  if (acceptable.free) return;
  const Number tolerance =
      std::isfinite(literal) ? stated.atol + stated.rtol * std::fabs(literal) : 0;
  const Number stored = is_float(component_of(dtype)) ? narrowed(dtype, literal) : literal;
  std::vector<Acceptable::Range> ranges;
  std::vector<ReadingRef> agreeing;
  for (const Acceptable::Range& range : acceptable.ranges) {
    if (range.contains(literal) || range.contains(stored)) agreeing.push_back(range.reading);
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

/// Judges one observation against the oracle, or against one alternative of a case file's `expect`.
class Judge {
 public:
  Judge(const Case& c, const Observation& seen, const Policy& policy, const Expectation& oracle,
        const LiteralOutcome* literal)
      : case_(c), seen_(seen), policy_(policy), oracle_(oracle), literal_(literal) {}

  Verdict run(bool in_order = false) && {
    in_order_ = in_order;
    if (seen_.deletes_twice()) {
      fail(Kind::kMemory, Mismatch::kDeletedTwice);
    } else if (seen_.ending == Ending::kFaulted) {
      fail(kind_of(seen_.fault.type), Mismatch::kFault);
    } else if (seen_.ending == Ending::kReturned || seen_.ending == Ending::kRejected) {
      judge_answer();
    } else if (seen_.ending == Ending::kUnsupported) {
      const bool promised = !seen_.by_harness && policy_.promised && policy_.promised(case_) &&
                            !is_optional(oracle_.optional_feature) && !oracle_.only_safety;
      if (!promised)
        return Verdict::unsupported({UnsupportedReason::Type::kAnswered, seen_.message});
      fail(Kind::kProtocol, Mismatch::kWithdrawn);
    } else if (seen_.ending == Ending::kHeavy) {
      return Verdict::unsupported({UnsupportedReason::Type::kHeavy});
    } else {
      return Verdict::unsupported({UnsupportedReason::Type::kDeviceMemory});
    }
    return std::move(verdict_);
  }

  void widen(Terms& terms, const std::vector<int64_t>& elements, size_t output) const {
    terms.errors |= is_optional(oracle_.optional_feature) ? kEveryError : errors();
    terms.refusal_needs = oracle_.refusal_needs;
    if (!result_allowed() || terms.shape.value_or(shape(output)) != shape(output)) return;
    terms.shape = shape(output);
    terms.odd = oracle_.outputs[output].odd;
    if (terms.odd && !terms.odd->has_values) return;
    const auto components = static_cast<size_t>(components_of(terms.dtype));
    terms.values.resize(elements.size() * components);
    Acceptable own;
    for (size_t i = 0; i < terms.values.size(); ++i) {
      accept(output, elements[i / components], static_cast<int>(i % components), own);
      Acceptable& all = terms.values[i];
      all.free |= own.free;
      all.ranges.insert(all.ranges.end(), own.ranges.begin(), own.ranges.end());
    }
  }

 private:
  const Protocol& protocol() const {
    static const Protocol none({});
    return oracle_.protocol ? *oracle_.protocol : none;
  }

  ErrorSet errors() const {
    if (literal_) return literal_->error ? error_set(*literal_->error) : 0;
    return !oracle_.open_rule || policy_.allows({oracle_.open_rule, 0}) ? oracle_.errors : 0;
  }

  bool result_allowed() const {
    if (literal_) return !literal_->error;
    return oracle_.may_succeed() && (!has_two_readings() || policy_.allows({oracle_.open_rule, 1}));
  }

  bool has_two_readings() const {
    return oracle_.open_rule && oracle_.open_rule->readings.size() == 2;
  }

  void judge_answer() {
    const auto untested = protocol().why_untested(oracle_, seen_);
    // An untested case is still judged where it is valid on the path that was taken, and either
    // gave a result or may not be refused.
    const bool tested = !untested || (oracle_.may_succeed() && !oracle_.outputs[0].odd &&
                                      (seen_.ending == Ending::kReturned || oracle_.errors == 0));
    if (tested && (literal_ || !oracle_.only_safety)) {
      seen_.ending == Ending::kReturned ? judge_result() : judge_rejection();
    }
    judge_events();
    if (seen_.leaked_bytes && !verdict_.failed()) {
      verdict_ = {
          .kind = Kind::kLeak, .mismatch = Mismatch::kLeak, .broken = case_.op->spec().safety};
    }
    if (untested && verdict_.kind == Kind::kPassed) verdict_ = Verdict::unsupported({*untested});
  }

  /// An event does not replace a wrong result as the verdict, since it may only follow from that.
  void judge_events() {
    for (const EventRule& rule : protocol().rules) {
      if (!seen_.has(rule.event)) continue;
      if (rule.reading && policy_.allows({rule.rule, *rule.reading})) {
        if (!protocol().shows_reading(rule.event, seen_, verdict_.gave_result)) continue;
        note({rule.rule, *rule.reading});
        verdict_.gave_result &= !rule.declines;
      } else if (!verdict_.failed() || verdict_.mismatch == Mismatch::kNoOutput) {
        fail(rule.kind, Mismatch::kEvent);
        verdict_.gave_result = false;
        verdict_.event = rule.event;
        verdict_.broken = rule.rule;
      }
    }
  }

  /// A case file cannot state an odd output.
  bool is_stated(size_t output) const { return literal_ && !oracle_.outputs[output].odd; }

  const Dims& shape(size_t output) const {
    return is_stated(output) ? literal_->outputs[output].shape : oracle_.outputs[output].shape;
  }

  void accept(size_t output, int64_t element, int component, Acceptable& out) const {
    const ExpectedOutput& expected = oracle_.outputs[output];
    out.clear();
    if (expected.elements && (shape(output) == expected.shape)) {
      expected.elements->accept(element, component, out);
    }
    if (is_stated(output)) {
      const LiteralOutput& stated = literal_->outputs[output];
      // What a reference leaves open, the file still decides.
      if (out.free && case_.op->is_generic()) out.clear();
      pin_to_literal(out, stated.value_at(element, component, expected.dtype), stated,
                     expected.dtype);
    } else if (!policy_.like.empty()) {
      std::erase_if(out.ranges, [&](const auto& r) { return !policy_.allows(r.reading); });
    }
  }

  void fail(Kind kind, Mismatch mismatch) {
    verdict_.kind = kind;
    verdict_.mismatch = mismatch;
  }

  void note(const ReadingRef& reading) {
    auto& seen = verdict_.readings;
    if (std::find(seen.begin(), seen.end(), reading) == seen.end()) seen.push_back(reading);
  }

  /// Whether there is such a feature, and the implementation has declared nothing about it.
  bool is_optional(std::string_view feature) const {
    if (feature.empty()) return false;
    const std::string key = (std::string(case_.op->name()) += '.') += feature;
    return std::ranges::count(policy_.declared, key) == 0;
  }

  void judge_rejection() {
    const bool names_allowed_class =
        seen_.error != ErrorClass::kAny && (errors() & error_set(seen_.error)) != 0;
    const std::vector<Event>& needs = oracle_.refusal_needs;
    const bool has_needed_event =
        needs.empty() || std::ranges::any_of(needs, [&](Event e) { return seen_.has(e); });
    std::string_view lacked = protocol().feature_lacked(seen_);
    if (!is_optional(lacked) && !names_allowed_class) lacked = oracle_.optional_feature;
    if (is_optional(lacked)) {
      verdict_ =
          Verdict::unsupported({UnsupportedReason::Type::kLacksOptional, std::string(lacked)});
    } else if (errors() == 0 || !has_needed_event) {
      fail(Kind::kWrongRejection, Mismatch::kRejectsValid);
    } else if ((errors() & error_set(seen_.error)) == 0) {
      fail(Kind::kWrongError, Mismatch::kWrongErrorClass);
    } else if (seen_.message.empty()) {
      fail(Kind::kWrongError, Mismatch::kNoMessage);
    } else if (oracle_.open_rule) {
      note({oracle_.open_rule, 0});
    }
  }

  void judge_result() {
    if (!result_allowed()) return fail(Kind::kMissingError, Mismatch::kAcceptsInvalid);
    for (size_t output = 0; output < oracle_.outputs.size(); ++output) {
      Verdict::Unconstrained own{output, -verdict_.elements_judged, -verdict_.elements_free};
      const Mismatch mismatch = judge_output(output);
      own.elements += verdict_.elements_judged;
      own.free += verdict_.elements_free;
      if (2 * own.free > own.elements && !verdict_.unconstrained) verdict_.unconstrained = own;
      if (mismatch == Mismatch::kNone) continue;
      verdict_.output = output;
      return fail(Kind::kWrongResult, mismatch);
    }
    if (has_two_readings()) note({oracle_.open_rule, 1});
    verdict_.gave_result = true;
  }

  Mismatch judge_output(size_t output) {
    if (output >= seen_.outputs.size()) return Mismatch::kNoOutput;
    const Output& given = seen_.outputs[output];
    const ExpectedOutput& expected = oracle_.outputs[output];
    const auto& odd = expected.odd;
    if (given.shape != shape(output)) return Mismatch::kWrongShape;
    if (!same_type(given.dtype, odd ? odd->dtype : dlpack_type_of(expected.dtype))) {
      return Mismatch::kWrongDType;
    }
    if (odd && given.foreign_device != odd->device_type) return Mismatch::kWrongDevice;
    // An export is on a foreign device only where it was asked to be.
    if (given.foreign_device || (odd && !odd->has_values)) return Mismatch::kNone;

    const int64_t count = count_of(given.shape);
    const bool whole = count <= kMaxWholeOutput ||
                       given.values.size() / size_of(expected.dtype) == static_cast<size_t>(count);
    const std::vector<int64_t> sample = whole ? std::vector<int64_t>() : sample_of(count);
    const int64_t steps = whole ? count : static_cast<int64_t>(sample.size());
    if (given.values.size() != static_cast<size_t>(steps) * size_of(expected.dtype)) {
      return Mismatch::kUnreadable;
    }
    const bool reorder = whole && !literal_ && !in_order_;
    const int components = components_of(expected.dtype);
    Acceptable acceptable;
    for (int64_t step = 0; step < steps; ++step) {
      if (reorder) step += skip_zeros(expected, given, step);
      if (reorder) {
        const auto [passed, free] = expected.elements->screen(given.values.data(), step, steps);
        step += passed;
        verdict_.elements_judged += passed;
        verdict_.elements_free += free;
      }
      if (step == steps) break;
      const int64_t slot = reorder ? expected.elements->element_at(step) : step;
      const int64_t element = whole ? slot : sample[static_cast<size_t>(step)];
      for (int component = 0; component < components; ++component) {
        accept(output, element, component, acceptable);
        const Number value =
            load(expected.dtype, given.values.data(), slot * components + component);
        if (admits(acceptable, value)) continue;
        verdict_.element = element;
        verdict_.component = component;
        verdict_.value = value;
        verdict_.acceptable = std::move(acceptable);
        return Mismatch::kWrongValue;
      }
    }
    return Mismatch::kNone;
  }

  /// Judges the elements from `first` on that must be 0 and have no bit set. Returns their number.
  int64_t skip_zeros(const ExpectedOutput& expected, const Output& given, int64_t first) {
    const int64_t run = expected.elements->zeros_from(first);
    if (run == 0) return 0;
    const auto size = static_cast<int64_t>(size_of(expected.dtype));
    const auto begin = given.values.begin() + first * size;
    const auto is_set = [](std::byte byte) { return byte != std::byte{0}; };
    const int64_t count = (std::find_if(begin, begin + run * size, is_set) - begin) / size;
    verdict_.elements_judged += count;
    return count;
  }

  /// Also notes a reading where it is the only one that admits the value.
  bool admits(const Acceptable& acceptable, Number value) {
    ++verdict_.elements_judged;
    verdict_.elements_free += acceptable.free || acceptable.loose;
    if (acceptable.free) return true;
    const Acceptable::Range* match = nullptr;
    for (const Acceptable::Range& range : acceptable.ranges) {
      if (!range.contains(value)) continue;
      if (!range.reading || (match && match->reading != range.reading)) return true;
      match = &range;
    }
    if (match) note(match->reading);
    return match != nullptr;
  }

  const Case& case_;
  const Observation& seen_;
  const Policy& policy_;
  const Expectation& oracle_;
  const LiteralOutcome* literal_;
  bool in_order_ = false;
  Verdict verdict_;
};

/// Whether the policy has tighter bounds for the case than native precision has.
bool is_held_to_float32(const Case& c, const Policy& policy) {
  return policy.precision != Precision::kNative && c.op->spec().precision &&
         std::ranges::any_of(c.inputs, [](const Tensor& input) { return is_half(input.dtype); });
}

/// Whether the policy may refuse an outcome of the case that another policy allows.
bool is_narrowed(const Case& c, const Policy& policy) {
  return !policy.like.empty() || is_held_to_float32(c, policy);
}

/// The rule by which a policy refuses an observation that the rules alone allow. Otherwise null.
const Rule* narrowing_rule(const Case& c, const Observation& seen, const Policy& policy) {
  const auto under = [&](const Policy& other) {
    return Judge(c, seen, other, c.op->expect(c, other), nullptr).run();
  };
  Policy wider = policy;
  wider.like.clear();
  if (const auto verdict = policy.like.empty() ? std::nullopt : std::optional(under(wider));
      verdict && !verdict->failed()) {
    for (const ReadingRef& reading : verdict->readings) {
      if (!policy.allows(reading)) return reading.rule;
    }
    return nullptr;
  }
  wider.precision = Precision::kNative;
  return under(wider).failed() ? nullptr : c.op->spec().precision;
}

/// Whether a result that the oracle accepts surely meets an expectation of arrays too: it does if
/// the oracle accepts those under the same readings. That is far quicker to find out than by
/// pinning each element.
bool is_met_without_pinning(const Case& c, const Observation& seen, const Policy& policy,
                            const Expectation& oracle, const Verdict& by_oracle) {
  const auto is_array = [](const LiteralOutput& stated) { return stated.array != nullptr; };
  const LiteralOutcome& expected = c.expect[0];
  if (expected.error || !by_oracle.gave_result || c.op->is_generic() ||
      !std::ranges::all_of(expected.outputs, is_array)) {
    return false;
  }
  const Observation stated = observation_of(expected, oracle);
  const auto same = [](const Output& a, const Output& b) {
    return same_type(a.dtype, b.dtype) && a.shape == b.shape && a.values == b.values;
  };
  if (std::ranges::equal(stated.outputs, seen.outputs, same)) return true;
  const Verdict verdict = Judge(c, stated, policy, oracle, nullptr).run();
  return !verdict.failed() && verdict.readings.empty() && by_oracle.readings.empty();
}

/// Holds a result that has passed to the range that a finding has recorded, unless the run has a
/// reference, which knows better.
void apply_record(const Case& c, const Observation& seen, const Policy& policy, Verdict& verdict) {
  if (!c.recorded || !verdict.gave_result || verdict.failed()) return;
  if (policy.reference && !policy.reference->is_itself()) return;
  const auto [output, index, low, high] = *c.recorded;
  const DType dtype = dtype_of(seen.outputs[output].dtype).value();
  const Bytes& values = seen.outputs[output].values;
  if (static_cast<size_t>(index) >= values.size() / size_of(component_of(dtype))) return;
  const Number value = load(dtype, values.data(), index);
  if (static_cast<double>(value) >= low && static_cast<double>(value) <= high) return;
  verdict = {.kind = Kind::kWrongResult,
             .mismatch = Mismatch::kWrongValue,
             .output = output,
             .element = index / components_of(dtype),
             .component = static_cast<int>(index % components_of(dtype)),
             .value = value,
             .oracle_disagrees = true};
  verdict.acceptable.allow(low, high, {});
}

}  // namespace

Observation observation_of(const LiteralOutcome& expected, const Expectation& oracle) {
  Observation seen;
  for (size_t i = 0; i < expected.outputs.size(); ++i) {
    const LiteralOutput& stated = expected.outputs[i];
    const DType dtype = stated.array ? stated.array->dtype : oracle.outputs[i].dtype;
    Output& output = seen.outputs.emplace_back(Output{dlpack_type_of(dtype), stated.shape});
    const size_t size = size_of(dtype);
    output.values.resize(static_cast<size_t>(count_of(stated.shape)) * size);
    std::byte* to = output.values.data();
    for (size_t k = 0; k < stated.values.size(); ++k) {
      store(dtype, to, static_cast<int64_t>(k), stated.values[k]);
    }
    if (!stated.array) continue;
    const Bytes& data = stated.array->data;
    if (is_dense(*stated.array)) {
      output.values = data;
      continue;
    }
    for_each_element(*stated.array, [&](int64_t at) {
      to = std::copy_n(&data[static_cast<size_t>(at) * size], size, to);
    });
  }
  return seen;
}

Verdict judge_in_order(const Case& c, const Observation& seen, const Policy& policy) {
  Verdict verdict = judge(c, seen, policy);
  if (verdict.mismatch != Mismatch::kWrongValue || !c.expect.empty()) return verdict;
  Verdict first = Judge(c, seen, policy, c.op->expect(c, policy), nullptr).run(/*in_order=*/true);
  first.by_policy = verdict.by_policy;
  return first;
}

std::string_view name_of(Kind kind) { return kKindNames[static_cast<size_t>(kind)]; }

std::optional<Kind> kind_named(std::string_view name) {
  for (size_t i = static_cast<size_t>(Kind::kWrongResult); i < kKindNames.size(); ++i) {
    if (kKindNames[i] == name) return static_cast<Kind>(i);
  }
  return std::nullopt;
}

Verdict judge(const Case& c, const Observation& seen, const Policy& policy) {
  const Expectation oracle = c.op->expect(c, policy);
  Verdict by_oracle = Judge(c, seen, policy, oracle, nullptr).run();
  if (by_oracle.failed() && is_narrowed(c, policy)) {
    by_oracle.by_policy = narrowing_rule(c, seen, policy);
  }
  apply_record(c, seen, policy, by_oracle);
  if (c.op->spec().from_examples && by_oracle.kind == Kind::kPassed) {
    if (auto compared = c.op->part<FromExamples>().compare(c, seen, policy)) return *compared;
  }
  if (c.expect.empty() || by_oracle.kind == Kind::kUnsupported || by_oracle.by_policy) {
    return by_oracle;
  }

  // The oracle has judged the precision. A file's values may come from 16-bit arithmetic, so they
  // get its leeway.
  if (is_held_to_float32(c, policy)) {
    Policy native = policy;
    native.precision = Precision::kNative;
    Verdict by_file = judge(c, seen, native);
    const bool both_pass = !by_file.failed() && !by_oracle.failed();
    return both_pass ? by_oracle : by_file;
  }

  if (!by_oracle.failed() && is_met_without_pinning(c, seen, policy, oracle, by_oracle))
    return by_oracle;

  // If every alternative fails, an error is compared with an error, and a result with a result.
  std::optional<Verdict> by_file;
  for (const LiteralOutcome& expected : c.expect) {
    Verdict verdict = Judge(c, seen, policy, oracle, &expected).run();
    const bool passed = !verdict.failed();
    const bool same_sort = expected.error.has_value() == (seen.ending == Ending::kRejected);
    if (!by_file || passed || same_sort) by_file = std::move(verdict);
    if (passed) break;
  }
  if (by_oracle.failed() && !by_file->failed() && !policy.like.empty()) {
    // The file lists every reading, and --like narrows them.
    if (!Judge(c, seen, {}, oracle, nullptr).run().failed()) return by_oracle;
  }
  by_file->oracle_disagrees = by_file->failed() != by_oracle.failed();
  by_file->readings = std::move(by_oracle.readings);
  return std::move(*by_file);
}

Terms terms_of(const Case& c, const Policy& policy, const std::vector<int64_t>& elements,
               size_t output) {
  const Expectation oracle = c.op->expect(c, policy);
  const Observation none;
  Terms terms{.dtype = oracle.outputs[output].dtype};
  // A file lists every reading, and only the oracle can tell which of them a policy leaves.
  if (c.expect.empty() || is_narrowed(c, policy)) {
    Judge(c, none, policy, oracle, nullptr).widen(terms, elements, output);
    return terms;
  }
  for (const LiteralOutcome& expected : c.expect) {
    Judge(c, none, policy, oracle, &expected).widen(terms, elements, output);
  }
  return terms;
}

}  // namespace tensorvet
