#include "triage/triage.hpp"

#include <algorithm>

#include "triage/explain.hpp"
#include "triage/locate.hpp"
#include "triage/relate.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// In small calls, for shrinking one failure, and again for explaining it.
constexpr int64_t kBudget = 4000;
/// A list needs good witnesses, and a poor one would turn a later run red.
constexpr int64_t kExactBudget = 20000;
/// The first calls on a large case cost the most, so each such share of its work adds a call.
constexpr int64_t kWorkForMore = 1024;
/// So many failures with one symptom are shrunk. Later ones are entered as they are.
constexpr int kMaxStudies = 16;
constexpr int kMaxExactStudies = 96;
/// Each failure that an inquiry runs into can lead to more.
constexpr int kMaxOtherFailures = 32;
/// The run is red already, so of a new finding's generated repeats only one in so many is asked
/// about. The same share of the costly stops that no witness foresees is shrunk.
constexpr int64_t kSampleOdds = 8;

}  // namespace

void Triage::handle(Trial& failure, const Sighting& sighting) {
  // A list that is being written needs witnesses for these too.
  const KnownEntry* const entry = book_.known.by_id(failure);
  if (entry && !options_.exact) {
    const Finding finding(Witness::unshrunk(failure));
    const std::lock_guard lock(book_.mutex);
    if (sighting.counted) book_.known_cases.push_back({failure.c.id, &finding.rule(), entry});
    return;
  }
  std::exception_ptr cut;
  const auto guarded = [&](Trial& next, const Sighting& how) {
    try {
      sort(next, how);
    } catch (...) {
      cut = std::current_exception();
    }
  };
  guarded(failure, sighting);
  for (int handled = 0; !others_.empty(); ++handled) {
    OtherFailure other = std::move(others_.back());
    others_.pop_back();
    guarded(other.trial, {.counted = false,
                          .history = [&](size_t) { return other.before; },
                          .may_run = !cut && handled < kMaxOtherFailures});
  }
  if (cut) std::rethrow_exception(cut);
}

void Triage::sort(Trial& failure, const Sighting& sighting) {
  Pending pending{.original = failure, .sighting = sighting, .current = &failure};
  std::unique_lock turn(book_.triage_mutex, std::defer_lock);
  try {
    pending.shared = sighting.may_run && is_shared(failure);
    if (is_repeat(pending)) return;
    // Another job may find the fault while this one waits.
    if (!turn.try_lock()) {
      turn.lock();
      if (is_repeat(pending)) return;
    }
    const bool unproven = sighting.patience != Patience::kFull || pending.simpler;
    if (failure.hung() && sighting.may_run && unproven) {
      Trial patient = subject_.run(pending.current->c, pending.current->placement);
      if (!patient.failed() && pending.simpler && count(pending, failure)) return;
      if (!patient.hung()) {
        failure = std::move(patient);
        turn.unlock();
        if (failure.failed()) sort(failure, sighting);
        return;
      }
    }
  } catch (...) {
    if (!count(pending, *pending.current)) enter(finding_of(pending, *pending.current), pending);
    throw;
  }
  investigate(pending);
}

bool Triage::is_shared(const Trial& failure) {
  return book_.baseline && book_.baseline->shares(failure, subject_);
}

/// Counts a failure if it is a witness's fault. If not, `pending` has the case that shows that.
bool Triage::is_repeat(Pending& pending) {
  // These few calls decide whether a failure is known, so no budget may end them.
  Inquiry inquiry(subject_, book_, Key::of(pending.original), false, others_);
  inquiry.allow(INT64_MAX);
  const Sighting& sighting = pending.sighting;
  const bool may_ask = sighting.may_run && is_cheap_to_repeat(pending.original.c);
  for (bool examined = false;;) {
    Trial& failure = *pending.current;
    if (!failure.c.after.empty() && sighting.may_run) return false;
    const Key key = Key::of(failure);
    std::optional<Needs> needs;
    std::unique_lock lock(book_.mutex);
    const auto [finding, witness] = book_.match(failure, key, pending.shared, subject_.policy());
    if (witness && may_ask && witness->is_known_by_needs(key) && !pending.shared) {
      const bool strict = finding->known || options_.exact || !pending.original.c.id.empty();
      if (strict || finding->unasked++ % kSampleOdds == 0) needs = witness->key.needs;
    } else if (witness && may_ask && key.stop && sighting.costly && options_.shrink &&
               !witness->key.needs.are_met_by(Traits::of(failure)) &&
               book_.studies_like(key) < kMaxStudies && ++finding->unforeseen % kSampleOdds == 0) {
      return false;
    }
    const bool mixed = !witness && book_.meets_two(failure, key);
    lock.unlock();
    std::optional<Trial> simpler;
    if (witness) {
      if (needs) simpler = still_fails_without(*needs, failure, inquiry);
      if (!simpler || is_shared(*simpler)) return count(pending, failure);
    } else if (may_ask && !std::exchange(examined, true)) {
      examine(failure, inquiry);
      continue;
    } else {
      // Where two faults spoil different elements, neither one's mistake explains the whole.
      if (may_ask && mixed) simpler = wrong_element_alone(failure, inquiry);
      if (!simpler || is_shared(*simpler)) return false;
    }
    pending.current = &pending.simpler.emplace(std::move(*simpler));
    examined = false;
  }
}

/// What passed must pass, however much its failure looks like a known one.
bool Triage::is_vetoed(const Pending& pending, const Finding& finding, const Key& key) const {
  if (!finding.known || !finding.known->list) return false;
  return pending.sighting.changed_witness ||
         (!key.depends_on_history() && finding.known->list->has_passed(pending.original.c));
}

/// Counts the pending case under the witness that `failure` fits, if there is one.
bool Triage::count(const Pending& pending, const Trial& failure) {
  const Key key = Key::of(failure);
  const std::lock_guard lock(book_.mutex);
  Finding* const home = book_.match(failure, key, pending.shared, subject_.policy()).finding;
  if (!home) return false;
  if (is_vetoed(pending, *home, key)) {
    Finding finding = finding_of(pending, pending.original);
    finding.example.contradicts_list = finding.witnesses.front().contradicts_list = true;
    finding.notes = {pending.sighting.changed_witness ? Note::kWitnessChanged
                                                      : Note::kPassedBefore};
    book_.add(std::move(finding), subject_.policy());
  } else if (pending.sighting.counted) {
    ++home->count;
    if (!pending.original.c.id.empty()) home->ids.push_back(pending.original.c.id);
  }
  return true;
}

Finding Triage::finding_of(const Pending& pending, Trial failure) const {
  Finding finding(Witness::unshrunk(std::move(failure)));
  finding.count = pending.sighting.counted;
  const std::string& id = pending.original.c.id;
  if (pending.sighting.counted && !id.empty()) finding.ids = {id};
  finding.known = pending.shared ? &book_.baseline->entry : nullptr;
  return finding;
}

void Triage::enter(Finding finding, const Pending& pending) {
  Witness& witness = finding.example;
  const Case& original = pending.original.c;
  if (witness.trial.c.bare() == original.bare() && witness.trial.c.after == original.after) {
    witness.trial.c = original;
  }
  // Its repeats were given less time than the call that proved it.
  if (witness.shrunk) witness.trial.observation.fault.seconds = 0;
  if (pending.sighting.changed_witness) finding.notes.push_back(Note::kWitnessChanged);
  const std::lock_guard lock(book_.mutex);
  if (const Finding* const home = finding.known ? nullptr : book_.known_home(witness.key)) {
    witness.contradicts_list = is_vetoed(pending, *home, witness.key);
    if (!witness.contradicts_list) finding.known = home->known;
    if (witness.contradicts_list && !pending.sighting.changed_witness) {
      witness.trial = pending.original;
      finding.notes = {Note::kPassedBefore};
    }
  }
  finding.witnesses = {witness};
  book_.add(std::move(finding), subject_.policy());
}

void Triage::investigate(Pending& pending) {
  Finding finding = finding_of(pending, *pending.current);
  Witness& witness = finding.example;
  if (witness.key.recurrence == Recurrence::kSingular) {
    if (witness.trial.verdict.oracle_disagrees) finding.notes = {Note::kOnlyFileObjects};
    return enter(std::move(finding), pending);
  }
  bool goes_on = true;
  try {
    if (pending.sighting.may_run && options_.shrink && !book_.baseline)
      isolate(witness.trial, subject_);
    witness.key = Key::of(witness.trial);
    if (pending.sighting.may_run && is_cheap_to_repeat(witness.trial.c)) {
      std::unique_lock lock(book_.mutex);
      if (!pending.shared && !book_.stateful_like(witness.key)) {
        book_.on_sighted(finding, subject_.policy());
      }
      lock.unlock();
      Inquiry inquiry(subject_, book_, witness.key, options_.timed, others_);
      const int64_t work = witness.op().plan(witness.trial.c).work;
      inquiry.allow((options_.exact ? kExactBudget : kBudget) +
                    (options_.timed ? 0 : work / kWorkForMore));
      witness.trial.c = witness.trial.c.bare();
      if (recurs(witness.trial, inquiry)) {
        study(finding, pending, inquiry);
      } else {
        goes_on = study_history(finding, pending, inquiry);
      }
    }
  } catch (const OutOfCalls&) {
    finding.notes.push_back(Note::kNotFullyShrunk);
  } catch (...) {
    finding.notes.push_back(Note::kNotFullyShrunk);
    enter(std::move(finding), pending);
    throw;
  }
  if (!witness.shrunk && finding.notes.empty() && is_cheap_to_repeat(witness.trial.c)) {
    finding.notes = {Note::kNotFullyShrunk};
  }
  if (goes_on) return enter(std::move(finding), pending);
  const std::lock_guard lock(book_.mutex);
  book_.on_dropped(finding, nullptr);
}

void Triage::study(Finding& finding, const Pending& pending, Inquiry& inquiry) {
  Witness& witness = finding.example;
  Trial& failure = witness.trial;
  examine(failure, inquiry);
  witness.key = Key::of(failure);
  {
    const std::lock_guard lock(book_.mutex);
    const int most = options_.exact ? kMaxExactStudies : kMaxStudies;
    if (!options_.shrink || ++book_.studies_like(witness.key) > most) return;
  }
  bool past_mistakes = false;
  bool met_mistake = false;
  const auto is_taken = [&](const Trial& trial) {
    const Key key = Key::of(trial);
    std::unique_lock lock(book_.mutex);
    const Witness* const other = book_.match(trial, key, pending.shared, subject_.policy()).witness;
    if (other && (!key.stop || other->key.needs.are_met_by(Traits::of(trial)))) {
      met_mistake |= other->key.mistake != nullptr;
      return !(past_mistakes && other->key.mistake);
    }
    lock.unlock();
    return !pending.shared && is_shared(trial);
  };
  const Trial original = failure;
  // Candidates share a process, which is fast. If one then fails only because of those before it,
  // the shrinking is done again with a new process for each.
  for (const bool isolated : {false, true}) {
    if (isolated) inquiry.isolate_calls();
    bool whole = true;
    try {
      Shrinker(failure, inquiry, is_taken).shrink();
    } catch (const OutOfCalls&) {
      whole = false;
    }
    witness.key = Key::of(failure);
    inquiry.allow(kBudget);
    // Shrinking took a slow call for a hang. What it ends with must take far longer than that.
    if (recurs(failure, inquiry, failure.hung() ? Patience::kModerate : Patience::kFull)) {
      finding.notes = explain_place(witness, inquiry);
      if (!whole) throw OutOfCalls{};
      // What a case keeps only to stay clear of a diagnosed fault is no need of its own.
      Trial root = failure;
      past_mistakes = true;
      if (met_mistake && !witness.key.stop) Shrinker(root, inquiry, is_taken).shrink();
      witness.shrunk = true;
      explain_needs(witness, root, inquiry, options_.exact);
      return find_twin(finding, inquiry);
    }
    witness = Witness::unshrunk(original);
  }
  finding.notes = {Note::kNotEveryTime};
}

/// Looks for a finding that is this one on another branch.
void Triage::find_twin(Finding& finding, Inquiry& inquiry) {
  const Witness& own = finding.example;
  std::vector<Witness> others;
  {
    const std::lock_guard lock(book_.mutex);
    for (const Finding& other : book_.findings) {
      if (other.known != finding.known) continue;
      std::ranges::copy_if(other.witnesses, std::back_inserter(others), [&](const Witness& w) {
        return w.shrunk && w.key.op == own.key.op && w.key.recurrence == Recurrence::kAlone;
      });
    }
  }
  for (const Witness& other : others) {
    if (is_twin(own, other, inquiry)) finding.twins.push_back(other.key);
  }
}

/// Returns false if the failure has been counted as a repeat.
bool Triage::study_history(Finding& finding, Pending& pending, Inquiry& inquiry) {
  Witness& witness = finding.example;
  witness = Witness::unshrunk(pending.original);
  witness.key.recurrence = Recurrence::kNever;
  witness.key.needs = {};
  finding.notes = {Note::kDidNotRecur};
  if (const std::lock_guard lock(book_.mutex); !options_.exact && !witness.key.stop) {
    // Finding the calls that matter takes long, and a new finding's repeats decide nothing.
    if (Finding* const home = book_.stateful_like(witness.key); home && !home->known) {
      home->count += finding.count;
      home->ids.insert(home->ids.end(), finding.ids.begin(), finding.ids.end());
      return false;
    }
  }
  const bool recurred = recurs_after_calls(witness.trial, inquiry, pending.sighting.history);
  if (recurred) {
    pending.shared = is_shared(witness.trial);
    finding.known = pending.shared ? &book_.baseline->entry : nullptr;
    witness.key = Key::of(witness.trial);
    finding.notes = {Note::kNeedsEarlierCalls};
  }
  // The calls that are made here must not be what the next failure comes after.
  const auto leave = [&](bool goes_on) {
    subject_.refresh();
    return goes_on;
  };
  if (!recurred) return leave(true);
  if (count(pending, witness.trial)) return leave(false);
  witness.key.needs = {};
  inquiry.isolate_calls();
  inquiry.allow(kExactBudget);
  const auto is_taken = [&](const Trial& trial) { return !pending.shared && is_shared(trial); };
  if (options_.shrink) Shrinker(witness.trial, inquiry, is_taken).shrink_with_history();
  witness.shrunk = true;
  // Attributes and dtypes only pick the plan or session that holds the state.
  if (options_.exact)
    witness.key.needs.features = witness.trial.features() & sources_of(witness.op());
  return leave(true);
}

std::map<const KnownEntry*, std::vector<WitnessState>> Triage::admit(Operations selected) {
  std::map<const KnownEntry*, std::vector<WitnessState>> states;
  std::vector<Trial> changed;
  for (const KnownEntry& entry : book_.known.entries()) {
    std::vector<WitnessState>& own = states[&entry];
    for (auto& [state, witness] : replay(entry, selected, subject_)) {
      const bool trusted = state == WitnessState::kNotReplayed &&
                           entry.witnesses[own.size()].can_be_known() &&
                           std::ranges::count(selected, &witness.op()) != 0;
      own.push_back(state);
      const std::lock_guard lock(book_.mutex);
      if (state == WitnessState::kChanged) {
        changed.push_back(std::move(witness.trial));
      } else if (state == WitnessState::kHolds || trusted) {
        book_.accept(entry, std::move(witness));
      }
    }
  }
  for (Trial& failure : changed) handle(failure, {.counted = false, .changed_witness = true});
  return states;
}

}  // namespace tensorvet
