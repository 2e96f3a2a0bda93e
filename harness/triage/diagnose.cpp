#include <algorithm>
#include <deque>

#include "triage/explain.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxDiagnosisCalls = 100;
/// Fresh cases for one suspect. A predicate needs more, since each gives only one bit.
constexpr int kTensorTests = 20;
constexpr int kPredicateTests = 44;
constexpr int kTieBreakers = 16;
/// Cases that cannot be built or are unsupported cost no call, so more are drawn than are needed.
constexpr int kDrawsForEachTest = 4;
constexpr int kLeastFailures = 5;
constexpr uint64_t kControls = 2;

bool has_result(const Trial& trial) {
  // A descriptor that leads to no memory is a result too, and a mistake may explain it.
  if (trial.observation.has(Fault::Type::kUnreachableResult)) return true;
  return trial.observation.ending == Ending::kReturned &&
         trial.verdict.kind != Kind::kUnsupported &&
         trial.verdict.mismatch != Mismatch::kDeletedTwice &&
         trial.verdict.mismatch != Mismatch::kEvent;
}

class Diagnosis {
 public:
  Diagnosis(const Trial& finding, Probe& probe)
      : finding_(finding), op_(*finding.c.op), probe_(probe) {}

  const Mistake* run() && {
    std::vector<const Mistake*> left;
    for (const Mistake& mistake : op_.part<Diagnoses>().mistakes()) {
      if (explains(mistake, finding_) && withstands(mistake)) left.push_back(&mistake);
    }
    if (left.size() > 1) break_tie(left);
    // No case has told the remaining suspects apart. If they are forms of one mistake, the first is
    // the most common. If they are different mistakes, none is named.
    const auto differs = [&](const Mistake* other) { return other->id != left[0]->id; };
    const bool unsure = left.empty() || std::any_of(left.begin(), left.end(), differs);
    return unsure || cut_short_ ? nullptr : left[0];
  }

 private:
  bool explains(const Mistake& mistake, const Trial& trial) const {
    return op_.part<Diagnoses>().explains(mistake, trial.c, trial.observation, probe_.policy());
  }

  /// Null where there is no result to learn from. Suspects that draw the same case share its call.
  const Trial* test(const Mistake& suspect, uint64_t number, uint64_t redraw, bool wide) {
    SeededChoices shapes(number, wide);
    SeededChoices values(number, 2 + redraw);
    const std::optional<Case> c =
        op_.part<Diagnoses>().test_of(suspect, finding_.c, {shapes, values, wide});
    if (!c) return nullptr;
    auto trial =
        std::find_if(trials_.begin(), trials_.end(), [&](const Trial& t) { return t.c == *c; });
    if (trial == trials_.end()) {
      if (calls_ == kMaxDiagnosisCalls) {
        cut_short_ |= !wide;
        return nullptr;
      }
      trials_.push_back(probe_.run(*c, {}, Timeout::kMedium));
      trial = trials_.end() - 1;
      calls_ += trial->verdict.kind != Kind::kUnsupported;
    }
    return has_result(*trial) ? &*trial : nullptr;
  }

  /// A second fault may live on some shapes. Then other values on them fail unexplained too.
  bool shape_has_another_fault(const Mistake& suspect, uint64_t number) {
    for (uint64_t redraw = 1; redraw <= kControls; ++redraw) {
      const Trial* const control = test(suspect, number, redraw, false);
      if (!control || !control->verdict.failed() || explains(suspect, *control)) return false;
    }
    return true;
  }

  bool withstands(const Mistake& suspect) {
    const int wanted = op_.spec().predicate ? kPredicateTests : kTensorTests;
    int results = 0;
    int failures = 0;
    int set_aside = 0;
    for (int number = 0; number < wanted * kDrawsForEachTest && results < wanted; ++number) {
      const Trial* const trial = test(suspect, number, 0, false);
      if (!trial) continue;
      ++results;
      if (explains(suspect, *trial)) {
        failures += trial->verdict.failed();
        continue;
      }
      // The suspect predicts a wrong result here. A pass refutes it, and so do many unexplained
      // failures.
      if (!trial->verdict.failed() || ++set_aside > failures / 2 + 3) return false;
      if (!shape_has_another_fault(suspect, number)) return false;
    }
    return failures >= std::max(kLeastFailures, 2 * set_aside);
  }

  /// Keeps the suspects that explain every failure which any of them explains. The cases for this
  /// have other ranks and attributes than the finding, so one that no suspect explains may be
  /// another fault, and is ignored.
  void break_tie(std::vector<const Mistake*>& suspects) {
    for (size_t number = 0, results = 0;
         number < size_t{kTieBreakers} * kDrawsForEachTest && results < kTieBreakers; ++number) {
      results += test(*suspects[number % suspects.size()], number, 0, true) != nullptr;
    }
    const std::vector<const Mistake*> all = suspects;
    for (const Trial& trial : trials_) {
      if (!has_result(trial) || !trial.verdict.failed()) continue;
      const auto misses = [&](const Mistake* suspect) { return !explains(*suspect, trial); };
      if (!std::all_of(all.begin(), all.end(), misses)) std::erase_if(suspects, misses);
    }
  }

  const Trial& finding_;
  const Operation& op_;
  Probe& probe_;
  std::deque<Trial> trials_;
  size_t calls_ = 0;
  /// A suspect could not be tested in full.
  bool cut_short_ = false;
};

}  // namespace

const Mistake* diagnose(const Trial& shrunk_failure, Probe& probe) {
  const bool telling =
      has_result(shrunk_failure) || shrunk_failure.observation.has(Fault::Type::kStrayAccess);
  if (!telling || !shrunk_failure.c.after.empty()) return nullptr;
  return Diagnosis(shrunk_failure, probe).run();
}

}  // namespace tensorvet
