#include "triage/witness.hpp"

#include <algorithm>

namespace tensorvet {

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

bool Witness::subsumes(const Witness& other, const Policy& policy) const {
  const auto strays = [](const Cause& c) { return c.stray || c.symptom.is_bad_address(); };
  const bool both_stray = strays(cause) && strays(other.cause);
  if (cause.op != other.cause.op) return false;
  if (!both_stray && cause.symptom != other.cause.symptom) return false;
  if (recurrence == Recurrence::kSingular || other.recurrence == Recurrence::kSingular) {
    return recurrence == other.recurrence && trial.c.bare() == other.trial.c.bare();
  }
  // Where a failure does not recur, its case says next to nothing about its cause.
  if (recurrence == Recurrence::kNever) return other.depends_on_history();
  if (other.recurrence == Recurrence::kNever && depends_on_history()) return true;
  if (other.depends_on_history() != depends_on_history()) {
    // What a stray read finds does depend on earlier calls.
    if (depends_on_history()) return false;
    // So does what lies between the elements of a huge tensor, which is not poisoned.
    const bool misplaced = (cause.needs & op().features_about(Feature::Aspect::kStorage)).any() &&
                           std::ranges::any_of(other.trial.c.inputs, is_sparse);
    if (misplaced) return cause.covers(Traits::of(other.trial));
    if (!strays(cause)) return false;
  }
  const Traits traits = Traits::of(other.trial);
  // A size may be needed only to give a feature room, and the stack says that it is the same stop.
  if (cause.symptom.is_stop() && cause.site.is_same_as(other.cause.site))
    return cause.covers(traits);
  if (!(other.shrunk ? cause.covers_fully(traits) : cause.covers(traits))) return false;
  return both_stray ? !cause.is_other_access(other.trial) : cause.accounts_for(other.trial, policy);
}

}  // namespace tensorvet
