#include "triage/triage.hpp"

#include <algorithm>

#include "triage/explain.hpp"
#include "triage/inquiry.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

constexpr double kShrinkSeconds = 8;
/// Where a failure that is not fully shrunk would turn a green run red, or make a poor witness.
constexpr double kPatientShrinkSeconds = 40;
constexpr double kAuditSeconds = 2;
constexpr double kExplainSeconds = 4;
constexpr size_t kKeptSamples = 32;
/// Each failure that an inquiry runs into can lead to more.
constexpr int kMaxOtherFailures = 32;

/// All audits together may take `free` seconds, and this `share` of the run.
struct AuditBudget {
  double free;
  double share;
  /// Of the repeats so far, the part that passes before the next routine audit.
  int64_t divisor;
};
/// The run is red already, so these audits only look for a second finding.
constexpr AuditBudget kNewAudits{0.5, 0.05, 3};
constexpr AuditBudget kKnownAudits{3, 0.25, 3};
constexpr AuditBudget kExactAudits{6, 0.6, 16};

}  // namespace

Finding Triage::finding_of(const Trial& failure, bool counted) const {
  Finding finding(Witness::unshrunk(failure));
  finding.count = counted;
  if (counted && !failure.c.id.empty()) finding.ids = {failure.c.id};
  finding.known = book_.known.by_id(failure);
  return finding;
}

void Triage::enter(Finding finding) {
  finding.witnesses = {finding.example};
  const std::lock_guard lock(book_.mutex);
  book_.add(std::move(finding), subject_.policy());
}

/// A cause can be wider than its fault, which may need something that no feature names. It would
/// then swallow other faults. So some repeats are shrunk too, to see where they lead.
bool Triage::is_audit_due(Finding& finding, const Traits& traits) const {
  const AuditBudget& budget = options_.exact  ? kExactAudits
                              : finding.known ? kKnownAudits
                                              : kNewAudits;
  Finding::Audits& audits = finding.audits;
  const double allowed = budget.free + budget.share * (subject_.seconds() - start_);
  const bool routine = ++audits.repeats >= audits.next;
  if (!options_.shrink || audits.seconds * static_cast<double>(book_.findings.size()) > allowed) {
    return false;
  }
  if (!routine && !audits.seen.is_new(traits)) return false;
  audits.seen.note(traits);
  if (routine) audits.next = audits.repeats + 1 + audits.repeats / budget.divisor;
  return true;
}

Triage::Match Triage::count_repeat(const Trial& failure, const Sighting& sighting) {
  const bool counted = sighting.counted;
  if (!failure.c.after.empty()) return Match::kNone;
  const Traits traits = Traits::of(failure);
  const std::lock_guard lock(book_.mutex);
  Finding* const finding = book_.match(failure, traits, subject_.policy()).finding;
  if (!finding) return Match::kNone;
  const bool worth_audit = sighting.may_run && is_cheap_to_repeat(failure.c) &&
                           (!failure.hung() || finding->known || options_.exact);
  if (worth_audit && is_audit_due(*finding, traits)) return Match::kAuditDue;
  finding->count += counted;
  if (counted && !failure.c.id.empty()) finding->ids.push_back(failure.c.id);
  return Match::kCounted;
}

bool Triage::handle(Trial& failure, const Sighting& sighting) {
  // A list that is being written needs witnesses for these too.
  const KnownEntry* const entry = book_.known.by_id(failure);
  if (entry && !options_.exact) {
    const std::lock_guard lock(book_.mutex);
    book_.known_cases.push_back({failure.c.id, &finding_of(failure, true).rule(), entry});
    return true;
  }
  if (failure.verdict.oracle_disagrees) {
    Finding finding = finding_of(failure, sighting.counted);
    finding.example.recurrence = Recurrence::kSingular;
    finding.example.signature = finding.example.cause.needs = {};
    finding.notes = {Note::kOnlyFileObjects};
    enter(std::move(finding));
    return true;
  }
  Match match = count_repeat(failure, sighting);
  if (match == Match::kCounted) return true;
  const std::lock_guard lock(book_.triage_mutex);
  // Another job may have found the cause while this one waited.
  if (match == Match::kNone) match = count_repeat(failure, sighting);
  if (match == Match::kAuditDue) audit(failure, sighting.counted);
  const bool real = match != Match::kNone || investigate(failure, sighting);
  if (sighting.may_run) handle_other_failures();
  return real;
}

void Triage::handle_other_failures() {
  for (int handled = 0; !others_.empty(); ++handled) {
    Trial other = std::move(others_.back());
    others_.pop_back();
    {
      const std::lock_guard lock(book_.mutex);
      if (book_.match(other, Traits::of(other), subject_.policy()).finding) continue;
    }
    if (handled < kMaxOtherFailures) {
      investigate(other, {.counted = false});
    } else {
      enter(finding_of(other, false));
    }
  }
}

void Triage::audit(const Trial& failure, bool counted) {
  const double begin = subject_.seconds();
  Finding finding = finding_of(failure, counted);
  finding.example.trial.c = failure.c.bare();
  const auto conclude = [&] {
    const std::lock_guard lock(book_.mutex);
    Finding* const home = book_.match(failure, Traits::of(failure), subject_.policy()).finding;
    if (home) {
      home->audits.seconds += subject_.seconds() - begin;
      std::vector<Case>& samples = home->audits.samples;
      if (samples.size() == kKeptSamples) samples.erase(samples.begin());
      if (options_.exact) samples.push_back(failure.c.bare());
    }
    if (finding.example.shrunk || !home) return false;
    home->count += finding.count;
    home->ids.insert(home->ids.end(), finding.ids.begin(), finding.ids.end());
    return true;
  };
  Inquiry inquiry(subject_, book_, finding.example.cause.symptom, kAuditSeconds);
  try {
    if (recurs(finding.example.trial, inquiry)) shrink(finding, inquiry);
  } catch (const OutOfTime&) {
    finding.example.shrunk = false;
  } catch (...) {
    finding.example.shrunk = false;
    if (!conclude()) enter(finding_of(failure, counted));
    throw;
  }
  // Of a hang that was only given a brief time, nothing more is proven than of its like.
  if (failure.hung() && finding.example.shrunk && !is_settled(finding)) {
    finding.example.shrunk = recurs(finding.example.trial, subject_);
  }
  if (!conclude()) enter(std::move(finding));
  std::ranges::move(inquiry.other_failures(), std::back_inserter(others_));
}

bool Triage::investigate(Trial& failure, const Sighting& sighting) {
  if (failure.hung() && sighting.patience != Patience::kFull && sighting.may_run) {
    failure = subject_.run(Case(failure.c), failure.placement);
    if (!failure.failed()) return false;
  }
  if (sighting.may_run && options_.shrink) isolate(failure, subject_);
  Finding finding = finding_of(failure, sighting.counted);
  if (!is_cheap_to_repeat(failure.c) || !sighting.may_run) {
    if (!sighting.may_run) finding.notes = {Note::kNotFullyShrunk};
    enter(std::move(finding));
    return true;
  }
  {
    const std::lock_guard lock(book_.mutex);
    book_.on_sighted(finding, subject_.policy());
  }
  const bool patient = options_.exact || !book_.known.entries().empty();
  Inquiry inquiry(subject_, book_, finding.example.cause.symptom,
                  patient ? kPatientShrinkSeconds : kShrinkSeconds);
  const auto conclude = [&] {
    Trial& example = finding.example.trial;
    const Recurrence recurrence = finding.example.recurrence;
    if (!finding.example.shrunk && finding.notes.empty()) finding.notes = {Note::kNotFullyShrunk};
    if (example.c.bare() == failure.c.bare() && example.c.after == failure.c.after) {
      example.c = failure.c;
    }
    // Its repeats were given less time than the call that proved it.
    if (example.hung() && recurrence != Recurrence::kNever) example.observation.fault.seconds = 0;
    enter(std::move(finding));
  };
  try {
    study(finding, failure, sighting, inquiry);
  } catch (const OutOfTime&) {
    finding.notes.push_back(Note::kNotFullyShrunk);
  } catch (...) {
    conclude();
    throw;
  }
  conclude();
  std::ranges::move(inquiry.other_failures(), std::back_inserter(others_));
  return true;
}

void Triage::study(Finding& finding, const Trial& failure, const Sighting& sighting,
                   Inquiry& inquiry) {
  Trial& example = finding.example.trial;
  example.c = failure.c.bare();
  if (!recurs(example, inquiry)) return study_history(finding, failure, sighting.history, inquiry);
  finding.example = Witness::unshrunk(std::move(example));
  if (!options_.shrink) return;
  try {
    shrink(finding, inquiry);
  } catch (const OutOfTime&) {
    if (finding.example.shrunk) throw;
    // The place takes only a few calls, and is worth more than the last steps of shrinking.
    inquiry.extend(kShrinkSeconds);
    finding.notes = explain_memory(finding.example, inquiry);
    explain_place(finding.example, inquiry);
    throw;
  }
}

void Triage::study_history(Finding& finding, const Trial& failure, const History& history,
                           Inquiry& inquiry) {
  Witness& witness = finding.example;
  witness.trial = failure;
  witness.recurrence = Recurrence::kAfterCalls;
  const auto is_accounted_for = [&] {
    const std::lock_guard lock(book_.mutex);
    return book_.home_of(witness, subject_.policy()).finding != nullptr;
  };
  // Finding the calls that matter takes long, so it is done once for each cause.
  const bool repeat = is_accounted_for();
  witness.recurrence = Recurrence::kNever;
  finding.notes = {Note::kDidNotRecur};
  if (repeat || !recurs_after_calls(witness.trial, inquiry, history)) {
    witness.signature.reset();
    return;
  }
  witness.recurrence = Recurrence::kAfterCalls;
  witness.cause.symptom = symptom_of(witness.trial);
  finding.notes = {Note::kNeedsEarlierCalls};
  witness.signature = witness.cause.needs = {};
  inquiry.isolate_calls();
  if (options_.shrink) Shrinker(witness.trial, inquiry).shrink_with_history();
  witness.shrunk = true;
  if (options_.exact) witness.cause.needs = witness.trial.features() & witness.op().triggers();
}

/// Whether a shrunk failure is a witness over again, so that there is no more to learn from it.
bool Triage::is_settled(const Finding& finding) {
  const Witness& witness = finding.example;
  const std::lock_guard lock(book_.mutex);
  const Casebook::Match home = book_.home_of(witness, subject_.policy());
  if (!home.finding) return false;
  if (home.finding->known) return true;
  const FeatureSet triggers = witness.trial.features() & witness.op().triggers();
  return triggers == (home.witness->trial.features() & witness.op().triggers()) &&
         !is_simpler(witness.trial.c, home.witness->trial.c);
}

void Triage::shrink(Finding& finding, Inquiry& inquiry) {
  Witness& witness = finding.example;
  Trial& failure = witness.trial;
  std::vector<Cause> taken;
  {
    const std::lock_guard lock(book_.mutex);
    for (const Finding& other : book_.findings) {
      for (const Witness& w : other.witnesses) {
        if (w.recurrence == Recurrence::kAlone && w.cause.op == failure.c.op) {
          taken.push_back(w.cause);
        }
      }
    }
  }
  if (failure.verdict.element && failure.placement.front) {
    // With its gaps as the case has them, the result says more than poison does.
    if (Trial plain = inquiry.run(failure.c, {}); plain.verdict.element) failure = std::move(plain);
  }
  const Trial original = failure;
  // Candidates share a process, which is fast. If one then fails only because of those before it,
  // the shrinking is done again with a new process for each.
  for (const bool isolated : {false, true}) {
    if (isolated) inquiry.isolate_calls();
    try {
      Shrinker(failure, inquiry, taken).shrink();
    } catch (const OutOfTime&) {
      witness =
          Witness::unshrunk(recurs(failure, subject_, Patience::kModerate) ? failure : original);
      throw;
    }
    witness = Witness::unshrunk(failure);
    witness.shrunk = true;
    if (is_settled(finding)) {
      const std::lock_guard lock(book_.mutex);
      const Witness& home = *book_.home_of(witness, subject_.policy()).witness;
      witness.cause = home.cause;
      // It is grouped by this, as its home was.
      if (const auto& kernel = home.trial.observation.kernel; kernel && kernel->explains()) {
        witness.trial.observation.kernel = kernel;
      }
      if (!witness.trial.observation.stack.empty()) witness.cause.set_place(witness.trial);
      witness.signature = home.signature;
      return;
    }
    inquiry.extend(kExplainSeconds);
    // Shrinking took a slow call for a hang. What it ends with must take far longer than that.
    if (recurs(failure, inquiry, failure.hung() ? Patience::kModerate : Patience::kFull)) {
      witness.cause.symptom = symptom_of(failure);
      inquiry.extend(kExplainSeconds);
      finding.notes = explain_memory(witness, inquiry);
      explain_place(witness, inquiry);
      return explain_cause(witness, inquiry, options_.exact);
    }
    witness = Witness::unshrunk(original);
  }
  finding.notes = {Note::kNotEveryTime};
}

std::vector<WitnessState> Triage::admit(const KnownEntry& entry, Operations selected) {
  std::vector<WitnessState> states;
  for (Replayed& now : replay(entry, selected, subject_)) {
    Witness witness = entry.witnesses[states.size()].witness;
    const bool in_run = std::ranges::count(selected, &witness.op()) != 0;
    states.push_back(now.state);
    const std::lock_guard lock(book_.mutex);
    if (now.state == WitnessState::kChanged) {
      Finding finding = finding_of(now.trial, false);
      finding.example.recurrence = witness.recurrence;
      finding.witnesses = {finding.example};
      finding.notes = {Note::kWitnessChanged};
      book_.add_new(std::move(finding), subject_.policy());
    } else if (now.state == WitnessState::kHolds ||
               (in_run && now.state == WitnessState::kNotReplayed)) {
      witness.trial = std::move(now.trial);
      // Lines move from build to build, so a list stores none.
      witness.cause.set_place(witness.trial);
      book_.accept(entry, std::move(witness));
    }
  }
  return states;
}

}  // namespace tensorvet
