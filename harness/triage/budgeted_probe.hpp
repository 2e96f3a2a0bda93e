#pragma once

#include "triage/finding_store.hpp"

namespace tensorvet {

/// Thrown by a BudgetedProbe that has used up its calls.
struct OutOfCalls {};

/// The calls that a process made before a failing one, oldest first: at most so many of the last.
using History = std::function<std::vector<Case>(size_t)>;

/// A failure that turned up while another was being shrunk, and the last calls before it.
struct OtherFailure {
  Trial trial;
  std::vector<Case> before;
};

/// The probe through which one failure is shrunk and explained. It keeps the budget, chooses how
/// long each call may take, and sets aside the other failures that it runs into.
class BudgetedProbe final : public Probe {
 public:
  /// In a run that is `timed`, a slow call counts as several. `others` gets one failure for each
  /// other symptom or stop.
  BudgetedProbe(Probe& subject, FindingStore& store, Key key, bool timed,
                std::vector<OtherFailure>& others)
      : subject_(subject), store_(store), seen_{std::move(key)}, timed_(timed), others_(others) {}

  void refresh() override { subject_.refresh(); }
  const Policy& policy() const override { return subject_.policy(); }
  int64_t effort() const override { return subject_.effort(); }
  void find_hazard(Trial& failure, Probe& through) override {
    subject_.find_hazard(failure, through);
  }

  /// Leaves at least this many small calls for what comes next.
  void allow(int64_t calls) { left_ = std::max(left_, calls); }
  /// From now on each call is the first of its process.
  void isolate_calls() { isolated_ = true; }

 private:
  Trial attempt(const Case& c, Placement placement, Timeout timeout) override;

  Probe& subject_;
  FindingStore& store_;
  /// The failure at hand, and then the others.
  std::vector<Key> seen_;
  bool timed_;
  std::vector<OtherFailure>& others_;
  std::vector<Case> last_calls_;
  int64_t left_ = 0;
  bool isolated_ = false;
  bool met_hang_ = false;
};

/// Whether a failure shows again in a new process. If so, it becomes what was seen there.
bool recurs(Trial& failure, Probe& probe, Timeout timeout = Timeout::kFull);
/// Runs a failure after the calls in its `after`, or else after its history. If it shows again,
/// it becomes what was seen, with those calls.
bool recurs_after_calls(Trial& failure, Probe& probe, const History& history);

}  // namespace tensorvet
