#pragma once

#include "triage/casebook.hpp"
#include "triage/confirm.hpp"

namespace tensorvet {

class Inquiry;

struct TriageOptions {
  bool shrink = true;
  /// Makes witnesses fit for a known-failure list, which takes longer.
  bool exact = false;
};

/// How a failure came to be seen.
struct Sighting {
  Patience patience = Patience::kFull;
  /// Whether it is one of the run's own cases.
  bool counted = true;
  History history;
  /// If not, it is entered as it is.
  bool may_run = true;
};

/// Turns failures into findings: counts each as a repeat, or confirms, shrinks and explains it.
class Triage {
 public:
  Triage(Probe& subject, Casebook& book, TriageOptions options = {})
      : subject_(subject), book_(book), options_(options), start_(subject.seconds()) {}

  /// Returns false if it was no failure after all, only a slow call. `failure` then holds what
  /// that call did. If the probe throws, the failure is entered as far as it is understood.
  bool handle(Trial& failure, const Sighting& sighting = {});
  /// Replays the witnesses of a known entry, and lets it accept what those that hold subsume.
  std::vector<WitnessState> admit(const KnownEntry& entry, Operations selected);

 private:
  enum class Match : uint8_t { kNone, kCounted, kAuditDue };

  Finding finding_of(const Trial& failure, bool counted) const;
  Match count_repeat(const Trial& failure, const Sighting& sighting);
  bool is_audit_due(Finding& finding, const Traits& traits) const;
  void audit(const Trial& failure, bool counted);
  bool investigate(Trial& failure, const Sighting& sighting);
  void study(Finding& finding, const Trial& failure, const Sighting& sighting, Inquiry& inquiry);
  void study_history(Finding& finding, const Trial& failure, const History& history,
                     Inquiry& inquiry);
  void shrink(Finding& finding, Inquiry& inquiry);
  bool is_settled(const Finding& finding);
  void enter(Finding finding);
  void handle_other_failures();

  Probe& subject_;
  Casebook& book_;
  TriageOptions options_;
  double start_;
  /// Failures that inquiries have run into.
  std::vector<Trial> others_;
};

}  // namespace tensorvet
