#include "triage/witness.hpp"

#include <algorithm>
#include <cmath>

#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// Errors as shares of the largest input value. Those between the two say nothing.
constexpr Number kSlightError = 0x1p-6L;
constexpr Number kGrossError = 0x1p-3L;
constexpr int64_t kLargeSpan = 1 << 15;

/// NaN where the case lists no values to measure it by.
Number relative_error(const Trial& failure) {
  const Verdict& verdict = failure.verdict;
  const Number scale =
      largest_value(failure.c.inputs[failure.c.op->spec().sources[verdict.output]]);
  Number error = NAN;
  for (const Acceptable::Range& range : verdict.acceptable.ranges) {
    error = std::fmin(error, std::fabs(verdict.value - range.low));
  }
  return verdict.element && scale > 0 ? error / scale : NAN;
}

int64_t span_of(const Case& c) {
  int64_t span = 0;
  for (const Tensor& tensor : c.inputs) span = std::max(span, storage_size(tensor));
  return span;
}

}  // namespace

Witness Witness::unshrunk(Trial failure) {
  const FeatureSet triggers = failure.features() & failure.c.op->triggers();
  Cause cause{.op = failure.c.op, .symptom = symptom_of(failure), .needs = triggers};
  cause.set_place(failure);
  return {.trial = std::move(failure), .cause = std::move(cause), .signature = triggers};
}

bool Witness::resembles(const Trial& failure, const Traits& traits, const Policy& policy) const {
  return recurrence == Recurrence::kAlone && cause.covers(traits) &&
         look_alike(cause.symptom, symptom_of(failure)) && cause.accounts_for(failure, policy);
}

bool Witness::predicts(Traits traits) const {
  for (size_t i = 0; repeats_when_empty && i < cause.sizes.size(); ++i) {
    if (traits.sizes[i] == 0) traits.sizes[i] = cause.sizes[i].least;
  }
  return cause.covers_fully(traits);
}

bool Witness::is_slight() const { return !cause.strays() && relative_error(trial) < kSlightError; }

bool Witness::overflows_like(const Witness& other) const {
  using enum Feature::Aspect;
  if (&op() != &other.op() || !cause.strays() || other.cause.mistake) return false;
  const bool needs_size = (cause.needs & op().sizes() & op().features_about(kExtreme)).any();
  const bool is_least = other.shrunk || other.depends_on_history();
  return needs_size && is_least && span_of(trial.c) > kLargeSpan &&
         2 * span_of(other.trial.c) > span_of(trial.c) &&
         could_share_cause(other.cause.symptom, {Mismatch::kFault, Fault::Type::kStrayAccess}) &&
         contains(other.trial.features(), cause.needs & op().features_about(kType));
}

bool Witness::subsumes(const Witness& other, const Policy& policy) const {
  // All operations share a heap, so any of them may come upon the damage that one has done.
  if (recurrence == Recurrence::kNever && cause.symptom.by_allocator &&
      other.recurrence == Recurrence::kNever && other.cause.symptom.is_bad_memory()) {
    return true;
  }
  if (cause.op != other.cause.op) return false;
  if (recurrence == Recurrence::kSingular || other.recurrence == Recurrence::kSingular) {
    return recurrence == other.recurrence && cause.symptom == other.cause.symptom &&
           trial.c.bare() == other.trial.c.bare();
  }
  if (recurrence == Recurrence::kAlone && overflows_like(other)) return true;
  const bool both_stray = cause.misuses_memory() && other.cause.misuses_memory();
  if (!both_stray && cause.symptom != other.cause.symptom) return false;
  // Where a failure does not recur, its case says next to nothing about its cause.
  if (recurrence == Recurrence::kNever) return other.depends_on_history();
  if (other.recurrence == Recurrence::kNever && depends_on_history()) return true;
  const Traits traits = Traits::of(other.trial);
  if (other.depends_on_history() != depends_on_history()) {
    if (depends_on_history()) return false;
    // What a stray read finds does depend on earlier calls. So does what lies between the elements
    // of a huge tensor, which is not poisoned.
    const bool misplaced = (cause.needs & op().features_about(Feature::Aspect::kStorage)).any() &&
                           std::ranges::any_of(other.trial.c.inputs, is_sparse);
    if (misplaced) return cause.covers(traits);
    if (!cause.misuses_memory()) return false;
  }
  // The least sizes tell faults apart only where neither a stack nor a diagnosis does.
  const bool named =
      cause.mistake || (cause.symptom.is_stop() && cause.site.is_same_as(other.cause.site));
  if (!(other.shrunk && !named ? cause.covers_fully(traits) : cause.covers(traits))) return false;
  if (both_stray) return !cause.is_other_access(other.trial);
  if (!cause.mistake && is_slight() && relative_error(other.trial) > kGrossError) return false;
  return cause.accounts_for(other.trial, policy);
}

}  // namespace tensorvet
