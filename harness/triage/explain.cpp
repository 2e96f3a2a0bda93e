#include "triage/explain.hpp"

#include <algorithm>

#include "triage/duplicates.hpp"
#include "triage/locate.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// A size counts as passing if this many redrawn cases pass with it, while most fail at the shrunk
/// size.
constexpr int kTriesForASize = 16;
constexpr int kDrawsForASize = 160;

bool has_null_data(const Tensor& t) {
  return t.empty() && storage_size(t) == 0 && t.byte_offset == 0;
}

/// A stray read stops the call or yields a wrong number, depending on its address.
bool fails_likewise(const Trial& trial, const Key& key) {
  if (!trial.failed()) return false;
  const Symptom symptom = symptom_of(trial);
  const bool strays = symptom.is(Fault::Type::kStrayAccess) || key.stop;
  return symptom.mismatch == key.symptom.mismatch ||
         (strays && !trial.hung() && !symptom.is_step());
}

/// Finds the sizes that a failure needs exactly, such as a width of 5 and not of 6.
class SizeSearch {
 public:
  SizeSearch(Witness witness, Probe& probe, bool exact)
      : witness_(std::move(witness)), probe_(probe), exact_(exact) {}

  std::vector<SizeNeed> measure() {
    const Dims sizes = witness_.op().part<Sizes>().sizes_of(witness_.trial.c);
    std::vector<SizeNeed> needs;
    if (std::ranges::any_of(sizes, [](int64_t n) { return n > SizeNeed::kSmall; })) {
      // Where there are no elements, any one axis can stand in for a large one.
      if (!is_resizable(sizes.size())) return std::vector<SizeNeed>(sizes.size());
      // Where a large size starts to fail depends on the values, which shrinking has kept.
      for (const int64_t n : sizes) needs.push_back({std::max<int64_t>(n / 4, 1)});
      return needs;
    }
    for (size_t which = 0; which < sizes.size(); ++which) {
      SizeNeed& need = needs.emplace_back(SizeNeed{std::max<int64_t>(sizes[which], 1)});
      for (int64_t size = sizes[which] + 1; size <= SizeNeed::kSmall; ++size) {
        const bool passing = passes_at(which, size);
        if (need.passing == 0 && !(passing && is_reliable())) break;
        need.passing |= static_cast<uint32_t>(passing) << size;
      }
      while (exact_ && need.passing == 0 && need.least > 1 && fails_with(which, need.least - 1)) {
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

  bool is_resizable(size_t sizes) const {
    for (size_t which = 0; which < sizes; ++which) {
      if (witness_.op().part<Sizes>().resized(witness_.trial.c, which, 1)) return true;
    }
    return false;
  }

  /// Runs `c` and redrawn cases of its sizes that have the needed features.
  Count sample(const Case& c, int enough_failures) {
    const Operation& op = witness_.op();
    const Dims sizes = op.part<Sizes>().sizes_of(c);
    Count count;
    for (int i = 0; i < kDrawsForASize; ++i) {
      if (count.tried == kTriesForASize || count.failed == enough_failures) break;
      const std::optional<Case> next = i == 0 ? c : op.part<Variations>().redraw(c, choices_);
      if (!next) break;
      if (op.part<Sizes>().sizes_of(*next) != sizes ||
          !contains(op.features(*next), witness_.key.needs.features)) {
        continue;
      }
      const Trial trial = probe_.run(*next, witness_.trial.placement);
      count.tried += trial.verdict.kind != Kind::kUnsupported;
      count.failed += fails_likewise(trial, witness_.key);
    }
    return count;
  }

  bool passes_at(size_t which, int64_t size) {
    const std::optional<Case> other =
        witness_.op().part<Sizes>().resized(witness_.trial.c, which, size);
    if (!other || !witness_.op().beyond_limits(*other).empty()) return false;
    const Count count = sample(*other, 1);
    return count.failed == 0 && count.tried >= kTriesForASize / 2;
  }

  /// Shrinking keeps the values, and other ones may fail on a smaller size.
  bool fails_with(size_t which, int64_t size) {
    constexpr int kSamples = 6;
    const std::optional<Case> other =
        witness_.op().part<Sizes>().resized(witness_.trial.c, which, size);
    const bool costly = witness_.key.symptom.mismatch == Mismatch::kFault;
    for (int i = 0; other && i < (costly ? 1 : kSamples); ++i) {
      if (sample(*other, 1).failed != 0) return true;
    }
    return false;
  }

  /// Whether most redrawn cases fail. If few do, other sizes would pass by luck.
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
  key.needs.features = op.part<Causes>().generalize(root.c, root.features(), fails_alike);
  // The result of a race can look like that of a mistake which the kernel does not make.
  key.mistake = failure.observation.hazard ? nullptr : diagnose(failure, probe);
  if (!key.stop && !key.mistake && !op.spec().predicate) {
    key.stop = stop_of_wrong_index(failure, probe);
  }
  key.needs.sizes = SizeSearch({root, key}, probe, exact).measure();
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
    const std::optional<Case> less =
        op.part<Sizes>().resized(current(), i, needs.sizes[i].least - 1);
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
