#pragma once

#include "triage/casebook.hpp"

namespace tensorvet {

/// Thrown by an Inquiry that has used up its calls.
struct OutOfCalls {};

/// The calls that a process made before a failing one, oldest first: at most so many of the last.
using History = std::function<std::vector<Case>(size_t)>;

/// A failure that an inquiry has run into, and the last calls before it.
struct OtherFailure {
  Trial trial;
  std::vector<Case> before;
};

/// The probe through which one failure is looked into. It keeps the budget, chooses how long each
/// call may take, and sets aside the other failures that it runs into.
class Inquiry final : public Probe {
 public:
  /// In a run that is `timed`, a slow call counts as several. `others` gets one failure for each
  /// other symptom or stop.
  Inquiry(Probe& subject, Casebook& book, Key key, bool timed, std::vector<OtherFailure>& others)
      : subject_(subject), book_(book), seen_{std::move(key)}, timed_(timed), others_(others) {}

  void refresh() override { subject_.refresh(); }
  const Policy& policy() const override { return subject_.policy(); }
  int64_t effort() const override { return subject_.effort(); }

  /// Leaves at least this many small calls for what comes next.
  void allow(int64_t calls) { left_ = std::max(left_, calls); }
  /// From now on each call is the first of its process.
  void isolate_calls() { isolated_ = true; }

 private:
  Trial attempt(const Case& c, Placement placement, Patience patience) override;

  Probe& subject_;
  Casebook& book_;
  /// The failure at hand, and then the others.
  std::vector<Key> seen_;
  bool timed_;
  std::vector<OtherFailure>& others_;
  std::vector<Case> last_calls_;
  int64_t left_ = 0;
  bool isolated_ = false;
  bool met_hang_ = false;
};

/// Whether two failures as they are have one symptom, and one stop if both have any.
bool shows_alike(const Key& a, const Key& b);

/// Whether a failure shows again in a new process. If so, it becomes what was seen there.
bool recurs(Trial& failure, Probe& probe, Patience patience = Patience::kFull);
/// Runs a failure after the calls in its `after`, or else after its history. If it shows again,
/// it becomes what was seen, with those calls.
bool recurs_after_calls(Trial& failure, Probe& probe, const History& history);

}  // namespace tensorvet
