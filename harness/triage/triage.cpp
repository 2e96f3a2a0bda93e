#include "triage/triage.hpp"

#include <algorithm>
#include <span>

#include "triage/duplicates.hpp"
#include "triage/explain.hpp"
#include "triage/locate.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// In small calls, for shrinking one failure, and again for explaining it.
constexpr int64_t kBudget = 4000;
/// A list needs good witnesses, and a poor one would turn a later run red.
constexpr int64_t kExactBudget = 20000;
/// The first steps on a large case cost the most, so the budget grows by a call for this much work.
constexpr int64_t kWorkForMore = 1024;
/// So many failures with one symptom are shrunk. Later ones are recorded as they are.
constexpr int kMaxShrunk = 16;
constexpr int kMaxExactShrunk = 96;
/// Shrinking a failure that turned up during shrinking can turn up more, so there is a limit.
constexpr int kMaxOtherFailures = 32;
/// A new finding has failed the run already, so only one in so many of its generated repeats is
/// checked by taking its needs away. The same share of costly crashes that meet no witness's needs
/// is shrunk.
constexpr int64_t kSampleOdds = 8;

/// A runtime has a copy of each kernel for each dtype, and without symbols their stops look like
/// different places. So this gives the same failure on a plainer dtype, if there is one.
std::optional<Trial> with_plainer_dtypes(const Trial& failure, Probe& probe) {
  const Case& c = failure.c;
  const Key key = Key::of(failure);
  if (!c.op->spec().from_examples || !key.stop || !key.stop->functions[0].empty())
    return std::nullopt;
  for (const Step& step : c.op->simplify(c)) {
    const Case other = step();
    if (std::ranges::equal(other.inputs, c.inputs, {}, &Tensor::dtype, &Tensor::dtype) ||
        other.inputs.size() != c.inputs.size()) {
      continue;
    }
    Trial trial = probe.run(other, failure.placement);
    if (trial.failed() && symptom_of(trial) == key.symptom) return trial;
  }
  return std::nullopt;
}

}  // namespace

void Triage::handle(Trial& failure, const FailureContext& context) {
  // A list that is being written needs witnesses for these too.
  const KnownEntry* const entry = store_.known.by_id(failure);
  if (entry && !options_.exact) {
    const Finding finding(Witness::unshrunk(failure));
    const std::lock_guard lock(store_.mutex);
    if (context.counted) store_.known_cases.push_back({failure.c.id, &finding.rule(), entry});
    return;
  }
  std::exception_ptr cut;
  const auto guarded = [&](Trial& next, const FailureContext& how) {
    try {
      classify(next, how);
    } catch (...) {
      cut = std::current_exception();
    }
  };
  guarded(failure, context);
  for (int handled = 0; !others_.empty(); ++handled) {
    OtherFailure other = std::move(others_.back());
    others_.pop_back();
    guarded(other.trial, {.counted = false,
                          .history = [&](size_t) { return other.before; },
                          .may_run = !cut && handled < kMaxOtherFailures});
  }
  if (cut) std::rethrow_exception(cut);
}

void Triage::classify(Trial& failure, const FailureContext& context) {
  Pending pending{.original = failure, .context = context, .current = &failure};
  std::unique_lock triage_lock(store_.triage_mutex, std::defer_lock);
  try {
    pending.shared = context.may_run && is_shared(failure);
    if (is_repeat(pending)) return;
    // Another job may find the fault while this one waits.
    if (!triage_lock.try_lock()) {
      triage_lock.lock();
      if (is_repeat(pending)) return;
    }
    const bool unproven = context.timeout != Timeout::kFull || pending.simpler;
    if (failure.hung() && context.may_run && unproven) {
      Trial patient = subject_.run(pending.current->c, pending.current->placement);
      if (!patient.failed() && pending.simpler && count(pending, failure)) return;
      if (!patient.hung()) {
        failure = std::move(patient);
        triage_lock.unlock();
        if (failure.failed()) classify(failure, context);
        return;
      }
    }
  } catch (...) {
    if (!count(pending, *pending.current)) record(finding_of(pending, *pending.current), pending);
    throw;
  }
  investigate(pending);
}

bool Triage::is_shared(const Trial& failure) {
  return store_.baseline && store_.baseline->shares(failure, subject_);
}

/// Counts a failure if it is a witness's fault. If not, `pending` has the case that shows that.
bool Triage::is_repeat(Pending& pending) {
  // These few calls decide whether a failure is known, so no budget may end them.
  BudgetedProbe probe(subject_, store_, Key::of(pending.original), false, others_);
  probe.allow(INT64_MAX);
  const FailureContext& context = pending.context;
  const bool may_ask = context.may_run && is_cheap_to_repeat(pending.original.c);
  for (bool examined = false;;) {
    Trial& failure = *pending.current;
    if (!failure.c.after.empty() && context.may_run) return false;
    const Key key = Key::of(failure);
    std::optional<Needs> needs;
    std::unique_lock lock(store_.mutex);
    const auto [finding, witness] = store_.match(failure, key, pending.shared, subject_.policy());
    if (witness && may_ask && witness->is_known_by_needs(key) && !pending.shared) {
      const bool strict = finding->known || options_.exact || !pending.original.c.id.empty();
      if (strict || finding->unasked++ % kSampleOdds == 0) needs = witness->key.needs;
    } else if (witness && may_ask && key.stop && context.costly && options_.shrink &&
               !witness->key.needs.are_met_by(Traits::of(failure)) &&
               store_.shrunk_like(key) < kMaxShrunk && ++finding->unforeseen % kSampleOdds == 0) {
      return false;
    }
    if (witness && !needs) {
      count_under(*finding, key, pending);
      return true;
    }
    const bool mixed = !witness && store_.meets_needs_of_two(failure, key);
    lock.unlock();
    std::optional<Trial> simpler;
    if (needs) {
      simpler = still_fails_without(*needs, failure, probe);
      if (!simpler || is_shared(*simpler)) return count(pending, failure);
    } else if (may_ask && !std::exchange(examined, true)) {
      examine(failure, probe);
      continue;
    } else {
      // Where two faults spoil different elements, neither one's mistake explains the whole.
      if (may_ask && mixed) simpler = wrong_element_alone(failure, probe);
      if (may_ask && !simpler && options_.shrink) simpler = with_plainer_dtypes(failure, probe);
      if (!simpler || is_shared(*simpler)) return false;
    }
    pending.current = &pending.simpler.emplace(std::move(*simpler));
    examined = false;
  }
}

/// What passed must pass, however much its failure looks like a known one.
bool Triage::contradicts_list(const Pending& pending, const Finding& finding, const Key& key) {
  if (!finding.known || !finding.known->list) return false;
  return pending.context.changed_witness ||
         (!key.depends_on_history() && finding.known->list->has_passed(pending.original.c));
}

/// Counts the pending case under the witness that `failure` fits, if there is one.
bool Triage::count(const Pending& pending, const Trial& failure) {
  const Key key = Key::of(failure);
  const std::lock_guard lock(store_.mutex);
  Finding* const home = store_.match(failure, key, pending.shared, subject_.policy()).finding;
  if (home) count_under(*home, key, pending);
  return home != nullptr;
}

/// The caller holds the store's mutex.
void Triage::count_under(Finding& home, const Key& key, const Pending& pending) {
  if (contradicts_list(pending, home, key)) {
    add_contradiction(finding_of(pending, pending.original), pending);
  } else if (pending.context.counted) {
    ++home.count;
    if (!pending.original.c.id.empty()) home.ids.push_back(pending.original.c.id);
  }
}

/// Its example is the very case that the list is wrong about. The caller holds the store's mutex.
void Triage::add_contradiction(Finding finding, const Pending& pending) {
  finding.example.trial = pending.original;
  finding.example.contradicts_list = true;
  finding.witnesses = {finding.example};
  finding.notes = {pending.context.changed_witness ? Note::kWitnessChanged : Note::kPassedBefore};
  store_.add(std::move(finding), subject_.policy());
}

Finding Triage::finding_of(const Pending& pending, Trial failure) const {
  Finding finding(Witness::unshrunk(std::move(failure)));
  finding.count = pending.context.counted;
  const std::string& id = pending.original.c.id;
  if (pending.context.counted && !id.empty()) finding.ids = {id};
  finding.known = pending.shared ? &store_.baseline->entry : nullptr;
  return finding;
}

void Triage::record(Finding finding, const Pending& pending) {
  Witness& witness = finding.example;
  const Case& original = pending.original.c;
  if (witness.trial.c.bare() == original.bare() && witness.trial.c.after == original.after) {
    witness.trial.c = original;
  }
  // A shrunk hang was run with a short time limit, which a report must not quote as its duration.
  if (witness.shrunk) witness.trial.observation.fault.seconds = 0;
  if (pending.context.changed_witness) finding.notes.push_back(Note::kWitnessChanged);
  const std::lock_guard lock(store_.mutex);
  if (const Finding* const home = finding.known ? nullptr : store_.listed_match(witness.key)) {
    if (contradicts_list(pending, *home, witness.key))
      return add_contradiction(std::move(finding), pending);
    finding.known = home->known;
  }
  finding.witnesses = {witness};
  store_.add(std::move(finding), subject_.policy());
}

void Triage::investigate(Pending& pending) {
  Finding finding = finding_of(pending, *pending.current);
  Witness& witness = finding.example;
  if (witness.key.recurrence == Recurrence::kOnlyThisCase) {
    if (witness.trial.verdict.oracle_disagrees) {
      finding.notes = {witness.trial.c.recorded ? Note::kRecordedRange : Note::kOnlyFileObjects};
    }
    return record(std::move(finding), pending);
  }
  bool goes_on = true;
  try {
    if (pending.context.may_run && options_.shrink && !store_.baseline && !pending.is_shrunk())
      isolate(witness.trial, subject_);
    witness.key = Key::of(witness.trial);
    if (pending.context.may_run && is_cheap_to_repeat(witness.trial.c)) {
      std::unique_lock lock(store_.mutex);
      if (!pending.shared && !store_.stateful_like(witness.key)) {
        store_.on_pending(finding, subject_.policy());
      }
      lock.unlock();
      BudgetedProbe probe(subject_, store_, witness.key, options_.timed, others_);
      const int64_t work = witness.op().plan(witness.trial.c).work;
      probe.allow((options_.exact ? kExactBudget : kBudget) +
                  (options_.timed ? 0 : work / kWorkForMore));
      witness.trial.c = witness.trial.c.bare();
      if (recurs(witness.trial, probe)) {
        // A case with earlier calls that fails without them too may now prove to be a repeat.
        if (!pending.current->c.after.empty()) {
          pending.current = &pending.simpler.emplace(witness.trial);
          goes_on = !is_repeat(pending);
        }
        if (goes_on) shrink_and_explain(finding, pending, probe);
        witness.reads_beside_inputs =
            witness.key.symptom.stray && reads_beside_inputs(witness.trial, subject_);
      } else {
        goes_on = explain_history(finding, pending, probe);
      }
    }
  } catch (const OutOfCalls&) {
    finding.notes.push_back(Note::kNotFullyShrunk);
  } catch (...) {
    finding.notes.push_back(Note::kNotFullyShrunk);
    record(std::move(finding), pending);
    throw;
  }
  if (!witness.shrunk && finding.notes.empty() && is_cheap_to_repeat(witness.trial.c)) {
    finding.notes = {Note::kNotFullyShrunk};
  }
  if (goes_on) return record(std::move(finding), pending);
  const std::lock_guard lock(store_.mutex);
  store_.on_dropped(finding, nullptr);
}

void Triage::shrink_and_explain(Finding& finding, const Pending& pending, BudgetedProbe& probe) {
  Witness& witness = finding.example;
  Trial& failure = witness.trial;
  examine(failure, probe);
  witness.key = Key::of(failure);
  {
    const std::lock_guard lock(store_.mutex);
    const int most = options_.exact ? kMaxExactShrunk : kMaxShrunk;
    if (!options_.shrink || ++store_.shrunk_like(witness.key) > most) return;
  }
  bool past_mistakes = false;
  bool met_mistake = false;
  const auto is_taken = [&](const Trial& trial) {
    const Key key = Key::of(trial);
    std::unique_lock lock(store_.mutex);
    const Witness* const other =
        store_.match(trial, key, pending.shared, subject_.policy()).witness;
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
    if (isolated) probe.isolate_calls();
    bool whole = true;
    try {
      if (!pending.is_shrunk()) Shrinker(failure, probe, is_taken).shrink();
    } catch (const OutOfCalls&) {
      whole = false;
    }
    witness.key = Key::of(failure);
    probe.allow(kBudget);
    // Shrinking counts a merely slow call as a hang, so its result is confirmed with a longer
    // limit.
    if (recurs(failure, probe, failure.hung() ? Timeout::kMedium : Timeout::kFull)) {
      finding.notes = explain_place(witness, probe);
      if (!whole) throw OutOfCalls{};
      // Shrinking kept features only to avoid a diagnosed fault. Those are no needs, so the needs
      // come from a copy that is shrunk further.
      Trial root = failure;
      past_mistakes = true;
      if (met_mistake && !witness.key.stop) Shrinker(root, probe, is_taken).shrink();
      witness.shrunk = true;
      explain_needs(witness, root, probe, options_.exact);
      return find_duplicates(finding, probe);
    }
    witness = Witness::unshrunk(original);
  }
  finding.notes = {Note::kNotEveryTime};
}

/// Looks for a finding that is this one on another branch.
void Triage::find_duplicates(Finding& finding, BudgetedProbe& probe) {
  const Witness& own = finding.example;
  std::vector<Witness> others;
  {
    const std::lock_guard lock(store_.mutex);
    for (const Finding& other : store_.findings) {
      if (other.known != finding.known) continue;
      std::ranges::copy_if(other.witnesses, std::back_inserter(others), [&](const Witness& w) {
        return w.shrunk && w.key.op == own.key.op && w.key.recurrence == Recurrence::kAlone;
      });
    }
  }
  for (const Witness& other : others) {
    if (is_duplicate(own, other, probe)) finding.duplicates.push_back(other.key);
  }
}

/// Returns false if the failure has been counted as a repeat.
bool Triage::explain_history(Finding& finding, Pending& pending, BudgetedProbe& probe) {
  Witness& witness = finding.example;
  witness = Witness::unshrunk(pending.original);
  witness.key.recurrence = Recurrence::kNever;
  witness.key.needs = {};
  finding.notes = {Note::kDidNotRecur};
  if (const std::lock_guard lock(store_.mutex); !options_.exact && !witness.key.stop) {
    // Finding the calls that matter takes long, and a like finding has failed the run already.
    if (Finding* const home = store_.stateful_like(witness.key); home && !home->known) {
      home->count += finding.count;
      home->ids.insert(home->ids.end(), finding.ids.begin(), finding.ids.end());
      return false;
    }
  }
  const bool recurred = recurs_after_calls(witness.trial, probe, pending.context.history);
  if (recurred) {
    pending.shared = is_shared(witness.trial);
    finding.known = pending.shared ? &store_.baseline->entry : nullptr;
    witness.key = Key::of(witness.trial);
    finding.notes = {Note::kNeedsEarlierCalls};
  }
  // The next failure's history would lack the calls that are made here, so it gets a new process.
  const auto leave = [&](bool goes_on) {
    subject_.refresh();
    return goes_on;
  };
  if (!recurred) return leave(true);
  probe.allow(kExactBudget);
  if (is_repeat_after_calls(witness.trial, pending, probe)) return leave(false);
  witness.key = Key::of(witness.trial);
  const auto note_needs = [&] {
    witness.key.needs =
        options_.exact ? needs_after_calls(witness.trial.c, witness.trial.features()) : Needs();
  };
  note_needs();  // Shrinking may run out of calls.
  probe.isolate_calls();
  const auto is_taken = [&](const Trial& trial) { return !pending.shared && is_shared(trial); };
  if (options_.shrink && !pending.is_shrunk()) {
    Shrinker(witness.trial, probe, is_taken).shrink_with_history();
  }
  witness.shrunk = true;
  note_needs();
  if (options_.exact && options_.shrink) witness.key.needs.calls = witness.trial.c.after.size();
  return leave(true);
}

/// Counts a failure that needs earlier calls, if it is a witness's fault. For a list, it must pass
/// without the kind of earlier call that the witness needs, and after far fewer calls than that
/// needs. If it still fails, it loses those calls.
bool Triage::is_repeat_after_calls(Trial& failure, const Pending& pending, Probe& probe) {
  for (;;) {
    const Key key = Key::of(failure);
    std::unique_lock lock(store_.mutex);
    const auto [home, witness] = store_.match(failure, key, pending.shared, subject_.policy());
    if (!witness) return false;
    const Needs needs = witness->is_known_by_needs(key) ? witness->key.needs : Needs();
    lock.unlock();
    Trial fewer = failure;
    const auto recurs_after = [&](std::vector<Case> calls) {
      fewer.c.after = std::move(calls);
      return recurs_after_calls(fewer, probe, {});
    };
    const std::span<const Case> all = failure.c.after;
    const auto last = all.last(std::min(needs.too_few_calls(), all.size()));
    if (!recurs_after(without_calls_from(needs.earlier, failure.c).after) &&
        !recurs_after({last.begin(), last.end()})) {
      return count(pending, failure);
    }
    failure = std::move(fewer);
  }
}

std::map<const KnownEntry*, std::vector<WitnessState>> Triage::replay_known(Operations selected) {
  std::map<const KnownEntry*, std::vector<WitnessState>> states;
  std::vector<Trial> changed;
  for (const KnownEntry& entry : store_.known.entries()) {
    std::vector<WitnessState>& own = states[&entry];
    for (auto& [state, witness] : replay(entry, selected, subject_)) {
      const bool trusted = state == WitnessState::kNotReplayed &&
                           entry.witnesses[own.size()].can_be_known() &&
                           std::ranges::count(selected, &witness.op()) != 0;
      own.push_back(state);
      const std::lock_guard lock(store_.mutex);
      if (state == WitnessState::kChanged) {
        changed.push_back(std::move(witness.trial));
      } else if (state == WitnessState::kHolds || trusted) {
        store_.accept(entry, std::move(witness));
      }
    }
  }
  for (Trial& failure : changed) handle(failure, {.counted = false, .changed_witness = true});
  return states;
}

}  // namespace tensorvet
