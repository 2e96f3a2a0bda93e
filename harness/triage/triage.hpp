#pragma once

#include "triage/budgeted_probe.hpp"

namespace tensorvet {

struct TriageOptions {
  bool shrink = true;
  /// Makes witnesses fit for a known-failure list, which takes longer.
  bool exact = false;
  /// Whether the run is limited by time. If not, no budget reads a clock.
  bool timed = false;
};

/// How a failure came to be seen.
struct FailureContext {
  Timeout timeout = Timeout::kFull;
  /// Whether it is one of the run's own cases.
  bool counted = true;
  History history;
  /// Whether the implementation may be called again. If not, the failure is recorded as it is.
  bool may_run = true;
  /// Whether a crash is slow enough to be worth more witnesses, by which later ones can be avoided.
  bool costly = false;
  /// Whether a list has this case as a witness, and says that it fails in another way.
  bool changed_witness = false;
  /// Whether an earlier run has shrunk it. That run kept it clear of other faults, into which it
  /// could now shrink.
  bool shrunk = false;
};

/// Turns failures into findings: counts each as a repeat, or confirms, shrinks and explains it.
class Triage {
 public:
  Triage(Probe& subject, FindingStore& store, TriageOptions options = {})
      : subject_(subject), store_(store), options_(options) {}

  /// `failure` may be replaced by a more telling trial of its case, which is a pass if the call was
  /// only slow. If the probe throws, the failure is recorded as far as it is understood.
  void handle(Trial& failure, const FailureContext& context = {});
  /// Replays the witnesses of known entries, and lets each entry accept what fits those that hold.
  std::map<const KnownEntry*, std::vector<WitnessState>> replay_known(Operations selected);

 private:
  /// One failure on its way to a finding.
  struct Pending {
    const Trial& original;
    const FailureContext& context;
    /// Whether the baseline fails in the same way.
    bool shared = false;
    /// The failure, or a simpler one that lacks what some witness needs.
    Trial* current;
    std::optional<Trial> simpler;

    bool is_shrunk() const { return context.shrunk && !simpler; }
  };

  void classify(Trial& failure, const FailureContext& context);
  bool is_shared(const Trial& failure);
  bool is_repeat(Pending& pending);
  bool count(const Pending& pending, const Trial& failure);
  void count_under(Finding& home, const Key& key, const Pending& pending);
  bool is_repeat_after_calls(Trial& failure, const Pending& pending, Probe& probe);
  static bool contradicts_list(const Pending& pending, const Finding& finding, const Key& key);
  void add_contradiction(Finding finding, const Pending& pending);
  Finding finding_of(const Pending& pending, Trial failure) const;
  void investigate(Pending& pending);
  void shrink_and_explain(Finding& finding, const Pending& pending, BudgetedProbe& probe);
  void find_duplicates(Finding& finding, BudgetedProbe& probe);
  bool explain_history(Finding& finding, Pending& pending, BudgetedProbe& probe);
  void record(Finding finding, const Pending& pending);

  Probe& subject_;
  FindingStore& store_;
  TriageOptions options_;
  /// Failures that turned up while others were being shrunk.
  std::vector<OtherFailure> others_;
};

}  // namespace tensorvet
