#pragma once

#include "triage/cause.hpp"

namespace tensorvet {

enum class Recurrence : uint8_t {
  /// One call shows it.
  kAlone,
  /// It shows only after the calls in its case's `after`.
  kAfterCalls,
  /// It was seen, and neither the call alone nor the calls before it showed it again.
  kNever,
  /// It belongs to this one case: only its `expect` fails it, or implementations disagree.
  kSingular
};

/// A smallest case of a fault, and its cause. A fault that shows in several ways has several.
struct Witness {
  Trial trial;
  Cause cause;
  Recurrence recurrence = Recurrence::kAlone;
  /// The features by which it is grouped. They leave out those that are likely to be chance.
  FeatureSet signature;
  /// Whether shrinking ran to its end. If not, the cause may be narrower than the fault.
  bool shrunk = false;

  /// Seconds that its repeats have taken from the run, and how many there were.
  double cost = 0;
  int64_t repeats = 0;
  /// Whether one of those had an extent of 0, and so was smaller than the shrunk case.
  bool repeats_when_empty = false;

  /// A failure as it is, whose cause is all that it has.
  static Witness unshrunk(Trial failure);

  const Operation& op() const { return *trial.c.op; }
  bool depends_on_history() const {
    return recurrence == Recurrence::kAfterCalls || recurrence == Recurrence::kNever;
  }
  /// Whether a failure that nobody has looked into yet seems to be a repeat of this one.
  bool resembles(const Trial& failure, const Traits& traits, const Policy& policy) const;
  /// Whether its wrong value is close to the right one, as lost precision leaves it.
  bool is_slight() const;
  /// Whether this strays from a large tensor, and the other fails only on one that spans as much.
  /// An offset that overflows can be reached by any extent or stride, and can land anywhere.
  bool overflows_like(const Witness& other) const;
  /// Whether a case that has not been run is likely to be a repeat.
  bool predicts(Traits traits) const;
  /// Whether another witness shows nothing that this one does not.
  bool subsumes(const Witness& other, const Policy& policy) const;
};

}  // namespace tensorvet
