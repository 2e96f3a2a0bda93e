#include "triage/explain.hpp"

#include <algorithm>
#include <cmath>

#include "core/arrange.hpp"
#include "core/diagnose.hpp"
#include "triage/confirm.hpp"
#include "triage/locate.hpp"

namespace tensorvet {
namespace {

/// A size is spared if this many cases with it pass, of a kind that mostly fails at the shrunk
/// size.
constexpr int kTriesForASize = 16;
constexpr int kDrawsForASize = 160;

bool gives_same_value(const Trial& a, const Trial& b) {
  const Number one = a.verdict.value;
  const Number other = b.verdict.value;
  return a.verdict.kind == b.verdict.kind && a.verdict.element == b.verdict.element &&
         (one == other || (std::isnan(one) && std::isnan(other)));
}

bool has_null_data(const Tensor& t) {
  return t.empty() && storage_size(t) == 0 && t.byte_offset == 0;
}

/// The features of dtypes that shrinking could not trade for the usual one of their family.
FeatureSet unusual_dtypes(const Case& c) {
  Case usual = c.bare();
  for (Tensor& tensor : usual.inputs) {
    if (is_integer(tensor.dtype)) tensor = converted(tensor, DType::kInt32);
    if (is_half(tensor.dtype)) tensor = converted(tensor, DType::kFloat16);
  }
  return c.op->features(c) & ~c.op->features(usual) & ~c.op->triggers();
}

/// Whether a wrong value comes from between the elements, where only the front placement poisons.
bool reads_gaps(const Trial& failure, Probe& probe) {
  if (!failure.verdict.element || failure.c.op->spec().descriptors_only) return false;
  const auto has_gaps = [](const Tensor& t) { return storage_size(t) > count_of(t.shape); };
  return std::ranges::any_of(failure.c.inputs, has_gaps) &&
         !gives_same_value(probe.run(failure.c, {.front = true}),
                           probe.run(failure.c, {.front = true, .other_poison = true}));
}

/// Changes each element of the wrong output's source in turn. True where there are too many for
/// that.
bool reads_wrong_element(const Trial& failure, Probe& probe) {
  constexpr int64_t kMaxElements = 64;
  constexpr Number kChange = 32;
  const size_t source = failure.c.op->spec().sources[failure.verdict.output];
  const Tensor& input = failure.c.inputs[source];
  if (input.storage != Tensor::Storage::kLiteral || storage_size(input) > kMaxElements) return true;
  const Verdict& before = failure.verdict;
  for (int64_t i = 0; i < storage_size(input) * components_of(input.dtype); ++i) {
    Case other = failure.c.bare();
    std::byte* const data = other.inputs[source].data.data();
    store(input.dtype, data, i, load(input.dtype, data, i) + kChange);
    const Verdict after = probe.run(other, failure.placement).verdict;
    if (after.output != before.output || after.element != before.element ||
        !(std::fabs(after.value - before.value) > 0))
      continue;
    const auto admits_the_same = [&](const Acceptable::Range& range) {
      return range.low <= before.acceptable.ranges[0].high &&
             range.high >= before.acceptable.ranges[0].low;
    };
    if (std::ranges::any_of(after.acceptable.ranges, admits_the_same)) return true;
  }
  return false;
}

/// Finds the sizes that a failure needs exactly, such as a width of 5 and not of 6.
class Gauge {
 public:
  Gauge(const Witness& witness, Probe& probe, bool exact)
      : witness_(witness), probe_(probe), exact_(exact) {}

  std::vector<SizeNeed> measure() {
    const Dims sizes = witness_.op().sizes_of(witness_.trial.c);
    // Large sizes can be traded for each other in too many ways. Features speak for those.
    if (std::ranges::any_of(sizes, [](int64_t n) { return n > SizeNeed::kSmall; })) return {};
    std::vector<SizeNeed> needs;
    for (size_t which = 0; which < sizes.size(); ++which) {
      SizeNeed& need = needs.emplace_back(SizeNeed{sizes[which]});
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
      if (op.sizes_of(*next) != sizes || !contains(op.features(*next), witness_.cause.needs)) {
        continue;
      }
      const Trial trial = probe_.run(*next, witness_.trial.placement);
      count.tried += trial.verdict.kind != Kind::kUnsupported;
      count.failed +=
          trial.failed() && could_share_cause(symptom_of(trial), witness_.cause.symptom);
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
    const bool costly = witness_.cause.symptom.mismatch == Mismatch::kFault;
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

  const Witness& witness_;
  Probe& probe_;
  bool exact_;
  std::optional<bool> reliable_;
  SeededChoices choices_{2};
};

}  // namespace

std::vector<Note> explain_memory(Witness& witness, Probe& probe) {
  Trial& failure = witness.trial;
  const Placement own = failure.placement;
  if (failure.verdict.element) {
    const auto same_in = [&](Placement p) {
      return gives_same_value(probe.run(failure.c, p), failure);
    };
    witness.cause.stray = !same_in({own.front, !own.other_poison});
    // A value that changes by itself is no steadier, but says nothing of the poison.
    if (!witness.cause.stray || !same_in(own)) return {};
    failure.verdict.kind = Kind::kMemory;
    return {Note::kReadsPoison};
  }
  if (!own.front || failure.hung() || std::ranges::none_of(failure.c.inputs, has_null_data)) {
    return {};
  }
  probe.refresh();
  Trial other = probe.run(failure.c, {});
  if (!other.failed()) return {Note::kNeedsNullData};
  // It names the tensor, where a NULL pointer gives only a signal.
  if (look_alike(symptom_of(other), witness.cause.symptom)) {
    failure = std::move(other);
    witness.cause.symptom = symptom_of(failure);
  }
  return {};
}

void explain_place(Witness& witness, Probe& probe) {
  Trial& failure = witness.trial;
  look_into_kernels(failure, witness.cause.stray, probe);
  const bool has_place = failure.verdict.kind == Kind::kMemory ||
                         failure.observation.has(Fault::Type::kExtraOutput) ||
                         reads_gaps(failure, probe);
  if (has_place && failure.observation.stack.empty()) {
    if (std::optional<Trial> stopped = catch_in_the_act(failure, probe)) {
      const bool other_tensor =
          failure.observation.has(Fault::Type::kStrayAccess) &&
          stopped->observation.has(Fault::Type::kStrayAccess) &&
          stopped->observation.fault.tensor != failure.observation.fault.tensor;
      if (other_tensor) {
        // That stack is of another access, which then stands for the fault.
        failure = std::move(*stopped);
        failure.placement.watch = Placement::Watch::kNothing;
        return witness.cause.set_place(failure);
      }
      // A copy that reads the gaps along with the elements is not where a wrong value comes from.
      if (failure.verdict.kind != Kind::kWrongResult ||
          Site(stopped->observation.stack).depth() != 0) {
        failure.observation.stack = std::move(stopped->observation.stack);
        failure.observation.kernel = stopped->observation.kernel;
      }
    }
  }
  // Where the harness itself comes upon the released memory, the release is what to look at.
  const Observation& seen = failure.observation;
  const bool is_released = seen.has(Fault::Type::kUseAfterRelease) ||
                           seen.has(Event::kDeletedOther) || seen.deletes_twice();
  if (is_released && Site(seen.stack).depth() == 0) {
    if (Stack stack = find_release(failure, probe); Site(stack).depth() != 0) {
      failure.observation.stack = std::move(stack);
    }
  }
  witness.cause.set_place(failure);
}

void explain_cause(Witness& witness, Probe& probe, bool exact) {
  const Trial& failure = witness.trial;
  const Operation& op = witness.op();
  Cause& cause = witness.cause;
  const FailsAlike fails_alike = [&](const std::vector<Case>& cases) {
    std::optional<bool> failed;
    for (const Case& c : cases) {
      const Trial trial = probe.run(c, failure.placement);
      if (trial.verdict.kind == Kind::kUnsupported) continue;
      failed = trial.failed() && could_share_cause(symptom_of(trial), cause.symptom);
      if (*failed) break;
    }
    return failed;
  };
  const FeatureSet features = failure.features();
  witness.signature = op.generalize(failure.c, features, fails_alike);
  cause.needs = witness.signature;
  if (exact) cause.needs |= (features & op.triggers()) | unusual_dtypes(failure.c);
  // A lost update looks like a mistake that the kernel does not make.
  const std::optional<KernelReport>& kernel = failure.observation.kernel;
  cause.mistake = kernel && kernel->explains() ? nullptr : diagnose(failure, probe);
  if (!cause.mistake && !failure.verdict.acceptable.ranges.empty() && !op.spec().descriptors_only) {
    cause.misreads = reads_wrong_element(failure, probe);
  }
  cause.sizes = Gauge(witness, probe, exact).measure();
}

}  // namespace tensorvet
