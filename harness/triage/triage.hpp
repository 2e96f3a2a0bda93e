#pragma once

#include "triage/inquiry.hpp"

namespace tensorvet {

struct TriageOptions {
  bool shrink = true;
  /// Makes witnesses fit for a known-failure list, which takes longer.
  bool exact = false;
  /// Whether the run is limited by time. If not, no budget reads a clock.
  bool timed = false;
};

/// How a failure came to be seen.
struct Sighting {
  Patience patience = Patience::kFull;
  /// Whether it is one of the run's own cases.
  bool counted = true;
  History history;
  /// If not, it is entered as it is.
  bool may_run = true;
  /// Whether cases that end the process cost enough to be worth foreseeing.
  bool costly = false;
  /// Whether a list has this case as a witness, and says that it fails in another way.
  bool changed_witness = false;
};

/// Turns failures into findings: counts each as a repeat, or confirms, shrinks and explains it.
class Triage {
 public:
  Triage(Probe& subject, Casebook& book, TriageOptions options = {})
      : subject_(subject), book_(book), options_(options) {}

  /// `failure` becomes what says most of its case. That is a pass if the call was only slow. If
  /// the probe throws, the failure is entered as far as it is understood.
  void handle(Trial& failure, const Sighting& sighting = {});
  /// Replays the witnesses of known entries, and lets each entry accept what fits those that hold.
  std::map<const KnownEntry*, std::vector<WitnessState>> admit(Operations selected);

 private:
  /// One failure on its way to a finding.
  struct Pending {
    const Trial& original;
    const Sighting& sighting;
    /// Whether the baseline fails in the same way.
    bool shared = false;
    /// The failure, or a simpler one that lacks what some witness needs.
    Trial* current;
    std::optional<Trial> simpler;
  };

  void sort(Trial& failure, const Sighting& sighting);
  bool is_shared(const Trial& failure);
  bool is_repeat(Pending& pending);
  bool count(const Pending& pending, const Trial& failure);
  bool is_vetoed(const Pending& pending, const Finding& finding, const Key& key) const;
  Finding finding_of(const Pending& pending, Trial failure) const;
  void investigate(Pending& pending);
  void study(Finding& finding, const Pending& pending, Inquiry& inquiry);
  void find_twin(Finding& finding, Inquiry& inquiry);
  bool study_history(Finding& finding, Pending& pending, Inquiry& inquiry);
  void enter(Finding finding, const Pending& pending);

  Probe& subject_;
  Casebook& book_;
  TriageOptions options_;
  /// Failures that inquiries have run into.
  std::vector<OtherFailure> others_;
};

}  // namespace tensorvet
