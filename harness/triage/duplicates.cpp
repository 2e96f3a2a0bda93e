#include "triage/duplicates.hpp"

#include <algorithm>
#include <cmath>

#include "core/cases/arrange.hpp"

namespace tensorvet {
namespace {

/// Whether a wrong value changes with an element of an input that plays no part in the right one.
bool reads_wrong_element(const Trial& failure, Probe& probe) {
  constexpr int64_t kMaxElements = 64;
  const Verdict& verdict = failure.verdict;
  const auto right_value = [&](const Case& c) {
    const Terms terms = terms_of(c, probe.policy(), {*verdict.element}, verdict.output);
    return terms.values.empty() ? Acceptable() : terms.values[verdict.component];
  };
  const auto overlaps = [&](const Acceptable::Range& range) {
    const Acceptable::Range& right = verdict.acceptable.ranges[0];
    return range.low <= right.high && range.high >= right.low;
  };
  const Output& output = failure.observation.outputs[verdict.output];
  const DType dtype = *dtype_of(output.dtype);
  const int64_t slot = *verdict.element * components_of(dtype) + verdict.component;
  if (verdict.acceptable.ranges.empty() || count_of(output.shape) > kMaxWholeOutput) return false;
  for (size_t which = 0; which < failure.c.inputs.size(); ++which) {
    const Tensor& input = failure.c.inputs[which];
    if (input.storage != Tensor::Storage::kLiteral || storage_size(input) > kMaxElements) continue;
    for (int64_t i = 0; i < storage_size(input) * components_of(input.dtype); ++i) {
      Case other = failure.c.bare();
      std::byte* const data = other.inputs[which].data.data();
      const Number old = load(input.dtype, data, i);
      store(input.dtype, data, i, std::isfinite(old) ? old + 32 : 32);
      if (std::ranges::none_of(right_value(other).ranges, overlaps)) continue;
      const Observation seen = probe.run(other, failure.placement).observation;
      if (seen.outputs.size() <= verdict.output) continue;
      const Bytes& values = seen.outputs[verdict.output].values;
      if (values.size() != output.values.size()) continue;
      const Number now = load(dtype, values.data(), slot);
      if (now != verdict.value && !std::isnan(now)) return true;
    }
  }
  return false;
}

/// Shared code that computes a bad index may pass it to a load function for each dtype.
bool stops_in_helper_of(const Key& inner, const Key& outer) {
  if (!inner.is_placed() || !outer.is_placed() || !inner.stop->is_access()) return false;
  const FeatureSet types = inner.op->features_about(Feature::Aspect::kType);
  Key caller = inner;
  caller.stop->functions.erase(caller.stop->functions.begin());
  return !caller.stop->functions.empty() &&
         ((inner.needs.features ^ outer.needs.features) & types).any() &&
         (is_same_fault(caller, outer) || is_same_fault(outer, caller));
}

/// To add to an element is to read it and to write it, and either may be the one that is noticed.
bool stop_in_one_line(const Key& a, Key b) {
  if (!a.is_placed() || !b.is_placed() || !a.stop->is_access() || !b.stop->is_access())
    return false;
  if (a.stop->lines[0] == 0 || a.stop->lines[0] != b.stop->lines[0]) return false;
  b.stop->type = a.stop->type;
  return is_same_fault(a, b) || is_same_fault(b, a);
}

/// Whether it goes on with an input that it had to refuse. Any symptom can follow from that.
bool lacks_check(const Witness& witness) {
  const Trial& trial = witness.trial;
  return trial.observation.ending != Ending::kRejected && !witness.key.symptom.is_step() &&
         witness.key.needs.features.any() && !witness.op().expect(trial.c).may_succeed();
}

/// Whether a witness goes wrong in the very same way where the attributes of another take away
/// what it needs, and give it what that one needs. The fault then lies in code that both share.
bool fails_the_same_with(const Witness& witness, const Witness& other, Probe& probe) {
  const Trial& failure = witness.trial;
  Case own = failure.c.bare();
  if (own.attributes == other.trial.c.attributes) return false;
  if (failure.verdict.element) {
    // Shrinking leaves zeros and ones, on which two faults can agree by chance.
    Tensor& source = own.inputs[own.op->part<Causes>().role_of(failure.verdict.output).source];
    if (!fits_literal(source) || !has_values(source.dtype)) return false;
    fill_elements(source, [](int64_t i, int) { return 3 + std::fmod(7.3 * double(i + 1), 29.0); });
  }
  Case crossed = own;
  crossed.attributes = other.trial.c.attributes;
  const FeatureSet features = own.op->features(crossed);
  if (!own.op->beyond_limits(crossed).empty() || !contains(features, other.key.needs.features)) {
    return false;
  }
  // A stop in another function shows that another branch was taken.
  const bool moves =
      witness.key.stop && other.key.stop && witness.key.stop->differs_from(*other.key.stop);
  if (!moves && contains(features, witness.key.needs.features)) return false;
  const Trial a = probe.run(own, failure.placement);
  const Trial b = probe.run(crossed, failure.placement);
  if (!a.failed() || !b.failed() || !shows_alike(Key::of(b), other.key)) return false;
  if (a.verdict.element) {
    return a.verdict.element == b.verdict.element && a.verdict.value != 0 &&
           std::fabs(a.verdict.value - b.verdict.value) <= std::fabs(a.verdict.value) * 0x1p-20L;
  }
  const Fault& one = a.observation.fault;
  const Fault& two = b.observation.fault;
  return a.observation.has(Fault::Type::kStrayAccess) && two.type == one.type &&
         std::tie(one.tensor, one.access, one.offset) ==
             std::tie(two.tensor, two.access, two.offset);
}

}  // namespace

std::optional<Stop> stop_of_wrong_index(const Trial& failure, Probe& probe) {
  const bool writes = failure.observation.has(Fault::Type::kUnwritten);
  if (!writes && !(failure.verdict.element && reads_wrong_element(failure, probe))) return {};
  const Case& c = failure.c;
  std::vector<Case> others;
  for (const Step& step : c.op->simplify(c)) others.push_back(step());
  for (size_t which = 0; which < c.op->part<Sizes>().size_names().size(); ++which) {
    for (const int64_t size : {1, 2, 3, 4})
      others.push_back(c.op->part<Sizes>().resized(c, which, size).value_or(c));
  }
  for (const Case& cut : others) {
    if (cut.attributes != c.attributes || !c.op->beyond_limits(cut).empty() ||
        std::ranges::equal(cut.inputs, c.inputs, {}, &Tensor::shape, &Tensor::shape)) {
      continue;
    }
    for (const bool front : {false, true}) {
      const Trial trial = probe.run(cut, {front});
      if (!symptom_of(trial).is(Fault::Type::kStrayAccess)) continue;
      const Key key = Key::of(trial);
      if (key.is_placed() && !key.on_error_path &&
          writes == (key.stop->type == Stop::Type::kWrite)) {
        return key.stop;
      }
    }
  }
  return std::nullopt;
}

bool is_duplicate(const Witness& a, const Witness& b, Probe& probe) {
  // Attributes of one such case do not fit another, and every call that crashes is costly.
  if (a.key.op != b.key.op || a.op().spec().from_examples) return false;
  if (a.key.mistake || b.key.mistake) {
    // Too many mistakes explain one wrong bool by chance, and none explains a broken step.
    const Witness& other = a.key.mistake ? b : a;
    return !other.key.mistake && !a.op().spec().predicate && !other.key.symptom.is_step() &&
           a.op().part<Diagnoses>().explains(*(a.key.mistake ? a : b).key.mistake, other.trial.c,
                                             other.trial.observation, probe.policy());
  }
  // An operation can tell that a step which went wrong earlier has led to both.
  const Rule* const broken = a.op().part<Causes>().rule_of(a.trial.observation);
  if (broken && a.key.symptom != b.key.symptom &&
      broken == a.op().part<Causes>().rule_of(b.trial.observation))
    return true;
  if (stop_in_one_line(a.key, b.key)) return true;
  if (stops_in_helper_of(a.key, b.key) || stops_in_helper_of(b.key, a.key)) return true;
  if (lacks_check(a) || lacks_check(b)) {
    return lacks_check(a) && lacks_check(b) && a.key.needs.features == b.key.needs.features;
  }
  return a.key.symptom == b.key.symptom &&
         (fails_the_same_with(a, b, probe) || fails_the_same_with(b, a, probe));
}

}  // namespace tensorvet
