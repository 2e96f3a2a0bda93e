#include "triage/explain.hpp"

#include <algorithm>
#include <cmath>

#include "core/arrange.hpp"
#include "core/diagnose.hpp"
#include "triage/inquiry.hpp"
#include "triage/locate.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// A size is spared if this many cases with it pass, of a kind that mostly fails at the shrunk
/// size.
constexpr int kTriesForASize = 16;
constexpr int kDrawsForASize = 160;

bool has_null_data(const Tensor& t) {
  return t.empty() && storage_size(t) == 0 && t.byte_offset == 0;
}

/// A stray read stops the call or yields a wrong number, as its address happens to lie.
bool fails_likewise(const Trial& trial, const Key& key) {
  if (!trial.failed()) return false;
  const Symptom symptom = symptom_of(trial);
  const bool strays = symptom.is(Fault::Type::kStrayAccess) || key.stop;
  return symptom.mismatch == key.symptom.mismatch ||
         (strays && !trial.hung() && !symptom.is_step());
}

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

/// A wrong index takes another element of a tensor, or leaves it, as the extents happen to be. So a
/// wrong element belongs to the stray access that the same call makes with one extent changed.
std::optional<Stop> stop_of_wrong_index(const Trial& failure, Probe& probe) {
  const bool writes = failure.observation.has(Fault::Type::kUnwritten);
  if (!writes && !(failure.verdict.element && reads_wrong_element(failure, probe))) return {};
  const Case& c = failure.c;
  std::vector<Case> others;
  for (const Step& step : c.op->simplify(c)) others.push_back(step());
  for (size_t which = 0; which < c.op->spec().size_names.size(); ++which) {
    for (const int64_t size : {1, 2, 3, 4})
      others.push_back(c.op->resized(c, which, size).value_or(c));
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

/// Each dtype may have a function of its own for the access that the code which they share asks
/// for.
bool stops_in_helper_of(const Key& inner, const Key& outer) {
  if (!inner.is_placed() || !outer.is_placed() || !inner.stop->is_access()) return false;
  const FeatureSet types = inner.op->features_about(Feature::Aspect::kType);
  Stop stop = *inner.stop;
  stop.functions.erase(stop.functions.begin());
  return !stop.functions.empty() && !stop.differs_from(*outer.stop) &&
         ((inner.needs.features ^ outer.needs.features) & types).any();
}

/// Whether it goes on with an input that it had to refuse. What happens then is chance.
bool lacks_check(const Witness& witness) {
  const Trial& trial = witness.trial;
  return trial.observation.ending != Ending::kRejected && !witness.key.symptom.is_step() &&
         witness.key.needs.features.any() && !witness.op().expect(trial.c).may_succeed();
}

bool fails_the_same_with(const Trial& failure, const Witness& other, Probe& probe) {
  Case own = failure.c.bare();
  if (own.attributes == other.trial.c.attributes) return false;
  if (failure.verdict.element) {
    // Shrinking leaves zeros and ones, on which two faults can agree by chance.
    Tensor& source = own.inputs[own.op->spec().sources[failure.verdict.output]];
    if (!fits_literal(source) || !has_values(source.dtype)) return false;
    fill_elements(source, [](int64_t i, int) { return 3 + std::fmod(7.3 * double(i + 1), 29.0); });
  }
  Case crossed = own;
  crossed.attributes = other.trial.c.attributes;
  if (!own.op->beyond_limits(crossed).empty()) return false;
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

/// Finds the sizes that a failure needs exactly, such as a width of 5 and not of 6.
class SizeSearch {
 public:
  SizeSearch(Witness witness, Probe& probe, bool exact)
      : witness_(std::move(witness)), probe_(probe), exact_(exact) {}

  std::vector<SizeNeed> measure() {
    const Dims sizes = witness_.op().sizes_of(witness_.trial.c);
    std::vector<SizeNeed> needs;
    if (std::ranges::any_of(sizes, [](int64_t n) { return n > SizeNeed::kSmall; })) {
      // Where a large size starts to fail depends on the values, which shrinking has kept.
      for (const int64_t n : sizes) needs.push_back({std::max<int64_t>(n / 4, 1)});
      return needs;
    }
    for (size_t which = 0; which < sizes.size(); ++which) {
      SizeNeed& need = needs.emplace_back(SizeNeed{std::max<int64_t>(sizes[which], 1)});
      for (int64_t size = sizes[which] + 1; size <= SizeNeed::kSmall; ++size) {
        const bool spared = spares(which, size);
        if (need.spared == 0 && !(spared && is_reliable())) break;
        need.spared |= static_cast<uint32_t>(spared) << size;
      }
      while (exact_ && need.spared == 0 && need.least > 1 && fails_with(which, need.least - 1)) {
        --need.least;
      }
    }
    return needs;
  }

 private:
  struct Count {
    int tried = 0;
    int failed = 0;
  };

  /// Runs `c` and redrawn cases of its sizes that have the needed features.
  Count sample(const Case& c, int enough_failures) {
    const Operation& op = witness_.op();
    const Dims sizes = op.sizes_of(c);
    Count count;
    for (int i = 0; i < kDrawsForASize; ++i) {
      if (count.tried == kTriesForASize || count.failed == enough_failures) break;
      const std::optional<Case> next = i == 0 ? c : op.redraw(c, choices_);
      if (!next) break;
      if (op.sizes_of(*next) != sizes ||
          !contains(op.features(*next), witness_.key.needs.features)) {
        continue;
      }
      const Trial trial = probe_.run(*next, witness_.trial.placement);
      count.tried += trial.verdict.kind != Kind::kUnsupported;
      count.failed += fails_likewise(trial, witness_.key);
    }
    return count;
  }

  bool spares(size_t which, int64_t size) {
    const std::optional<Case> other = witness_.op().resized(witness_.trial.c, which, size);
    if (!other || !witness_.op().beyond_limits(*other).empty()) return false;
    const Count count = sample(*other, 1);
    return count.failed == 0 && count.tried >= kTriesForASize / 2;
  }

  /// Shrinking keeps the values, and other ones may fail on a smaller size.
  bool fails_with(size_t which, int64_t size) {
    constexpr int kSamples = 6;
    const std::optional<Case> other = witness_.op().resized(witness_.trial.c, which, size);
    const bool costly = witness_.key.symptom.mismatch == Mismatch::kFault;
    for (int i = 0; other && i < (costly ? 1 : kSamples); ++i) {
      if (sample(*other, 1).failed != 0) return true;
    }
    return false;
  }

  /// A failure that hangs on its very values would seem to spare sizes by luck.
  bool is_reliable() {
    if (!reliable_) {
      const Count count = sample(witness_.trial.c, kTriesForASize * 3 / 4);
      reliable_ = count.tried >= kTriesForASize / 2 && 4 * count.failed >= 3 * count.tried;
    }
    return *reliable_;
  }

  Witness witness_;
  Probe& probe_;
  bool exact_;
  std::optional<bool> reliable_;
  SeededChoices choices_{2};
};

}  // namespace

std::vector<Note> explain_place(Witness& witness, Probe& probe) {
  Trial& failure = witness.trial;
  std::vector<Note> notes;
  examine(failure, probe);
  if (symptom_of(failure).stray) notes.push_back(Note::kReadsPoison);
  if (!failure.verdict.element && failure.placement.front && !failure.hung() &&
      std::ranges::any_of(failure.c.inputs, has_null_data)) {
    if (!probe.run(failure.c, {}).failed()) notes.push_back(Note::kNeedsNullData);
  }
  locate(failure, probe);
  witness.key = Key::of(failure);
  return notes;
}

void explain_needs(Witness& witness, const Trial& root, Probe& probe, bool exact) {
  const Trial& failure = witness.trial;
  const Operation& op = witness.op();
  Key& key = witness.key;
  const FailsAlike fails_alike = [&](const std::vector<Case>& cases) {
    std::optional<bool> failed;
    for (const Case& c : cases) {
      const Trial trial = probe.run(c, failure.placement);
      if (trial.verdict.kind == Kind::kUnsupported) continue;
      failed = fails_likewise(trial, key);
      if (*failed) break;
    }
    return failed;
  };
  key.needs.features = op.generalize(root.c, root.features(), fails_alike);
  // A lost update looks like a mistake that the kernel does not make.
  const std::optional<KernelReport>& kernel = failure.observation.kernel;
  key.mistake = kernel && kernel->explains() ? nullptr : diagnose(failure, probe);
  if (!key.stop && !key.mistake && !op.spec().descriptors_only) {
    key.stop = stop_of_wrong_index(failure, probe);
  }
  key.needs.sizes = SizeSearch({root, key}, probe, exact).measure();
}

bool is_twin(const Witness& a, const Witness& b, Probe& probe) {
  if (a.key.op != b.key.op) return false;
  if (a.key.mistake || b.key.mistake) {
    // A yes or a no is explained by too many mistakes, and a broken step by none.
    const Witness& other = a.key.mistake ? b : a;
    return !other.key.mistake && !a.op().spec().predicate && !other.key.symptom.is_step() &&
           a.op().explains(*(a.key.mistake ? a : b).key.mistake, other.trial.c,
                           other.trial.observation, probe.policy());
  }
  if (stops_in_helper_of(a.key, b.key) || stops_in_helper_of(b.key, a.key)) return true;
  if (lacks_check(a) || lacks_check(b)) {
    return lacks_check(a) && lacks_check(b) && a.key.needs.features == b.key.needs.features;
  }
  return a.key.symptom == b.key.symptom &&
         (fails_the_same_with(a.trial, b, probe) || fails_the_same_with(b.trial, a, probe));
}

std::optional<Trial> still_fails_without(const Needs& needs, const Trial& failure, Probe& probe) {
  constexpr size_t kMaxSteps = 160;
  const Operation& op = *failure.c.op;
  const Key key = Key::of(failure);
  std::optional<Trial> left;
  const auto current = [&]() -> const Case& { return left ? left->c : failure.c; };
  const auto cures = [&](const Case& c) {
    if (!op.beyond_limits(c).empty() || !is_simpler(c, current())) return false;
    Trial trial = probe.run(c, failure.placement);
    if (trial.verdict.kind == Kind::kUnsupported) return false;
    if (!trial.failed() || !shows_alike(Key::of(trial), key)) return true;
    left = std::move(trial);
    return false;
  };
  for (size_t i = 0; i < needs.sizes.size(); ++i) {
    if (needs.sizes[i].least <= 2) continue;
    const std::optional<Case> less = op.resized(current(), i, needs.sizes[i].least - 1);
    if (less && cures(*less)) return std::nullopt;
  }
  for (FeatureSet untried = needs.features & op.triggers(); untried.any();) {
    const FeatureSet own = op.features(current());
    const std::vector<Step> steps = op.simplify(current());
    std::optional<Case> without;
    for (size_t i = 0; i < std::min(steps.size(), kMaxSteps) && !without; ++i) {
      Case c = steps[i]();
      const FeatureSet features = op.features(c);
      if ((untried & ~features).none() || !contains(own, features & op.triggers())) continue;
      untried &= features;
      without = std::move(c);
    }
    if (!without) break;
    if (cures(*without)) return std::nullopt;
  }
  return left;
}

}  // namespace tensorvet
