#include "run/runner.hpp"

#include <algorithm>
#include <utility>

#include "core/stream.hpp"
#include "run/interrupt.hpp"
#include "run/symbols.hpp"

namespace tensorvet {
namespace {

constexpr size_t kPastBlocks = 8;
/// The repeats of one crash or hang may take this long, and this share of the run. So some of the
/// cases like it are always run. The more cases are left out, the less there is to save time for,
/// so the share grows by that of those cases.
constexpr double kFreeRepeatSeconds = 0.1;
constexpr double kRepeatShare = 0.02;
/// In a run by count, only repeats that take this long are avoided, so that counts are repeatable.
constexpr double kSlowRepeatSeconds = 0.03;

}  // namespace

Queue::Queue(std::vector<Case> given) : cases(std::move(given)) {
  features.reserve(cases.size());
  for (const Case& c : cases) features.push_back(c.op->features(c));
}

Runner::Runner(Subject& subject, Ledger& ledger, Mode mode)
    : subject_(subject),
      ledger_(ledger),
      mode_(mode),
      triage_(subject, ledger, ledger.origin.settings.triage),
      start_(subject.seconds()) {}

void Runner::run(Queue queue, std::optional<Clock::time_point> deadline,
                 const std::function<void()>& meanwhile) {
  std::vector<Case>& cases = queue.cases;
  features_ = std::move(queue.features);
  heap_share_.begin_block();
  for (size_t next = 0; next < cases.size() && !ledger_.stop && !interrupted();) {
    next = run_batch(cases, next, meanwhile);
    if (canaries_.is_due()) check_canaries(cases, next);
    if (deadline && Clock::now() > *deadline) break;
  }
  // The oldest is usually freed during the next batch, when that takes no time of its own.
  if (past_.size() > kPastBlocks) past_.pop_front();
  past_.push_back(std::move(cases));
}

/// The finding for which a case is to be left out, if any.
Finding* Runner::avoiding(const Case& c, const FeatureSet& features) const {
  if (mode_ == Mode::kThorough) return nullptr;
  const Tally& tally = ledger_.tally;
  for (Finding& finding : ledger_.findings) {
    const double share = kRepeatShare + static_cast<double>(finding.avoided) /
                                            static_cast<double>(1 + tally.judged() + tally.avoided);
    const double allowed = std::max(kFreeRepeatSeconds, share * (subject_.seconds() - start_));
    for (const Witness& witness : finding.witnesses) {
      if (witness.cost <= allowed || !contains(features, witness.cause.needs)) continue;
      const bool slow = witness.cost > kSlowRepeatSeconds * static_cast<double>(witness.repeats);
      if (!slow && mode_ == Mode::kCounted) continue;
      if (witness.predicts({c.op, features, c.op->sizes_of(c)})) return &finding;
    }
  }
  return nullptr;
}

/// A case from a file goes alone, since its second placement comes right after its first. So does a
/// vast one, which comes after its rehearsal.
bool Runner::goes_alone(const Case& c) const {
  return mode_ == Mode::kThorough || is_vast(c.inputs[0]);
}

/// Fills `entries_` and `jobs_` from case `first` on. An entry without a job is settled already.
size_t Runner::select(const std::vector<Case>& cases, size_t first) {
  entries_.clear();
  jobs_.clear();
  failures_.clear();
  avoided_.clear();
  size_t end = first + 1;
  while (!goes_alone(cases[first]) && end < cases.size() && !goes_alone(cases[end])) ++end;
  for (size_t i = first; i < end; ++i) {
    const Case& c = cases[i];
    // Neighbours share a placement, so that a case that follows another finds it in its place.
    const Placement placement{.front = mode_ != Mode::kThorough && i / 4 % 2 == 1};
    Entry& entry = entries_.emplace_back(Entry{i, features_[i], {&c, placement}, {}});
    if (auto excuse = subject_.exclusion(c, entry.features)) {
      entry.verdict = Verdict::excused(std::move(*excuse));
    }
  }
  const std::lock_guard lock(ledger_.mutex);
  std::erase_if(entries_, [&](const Entry& entry) {
    if (entry.verdict.kind != Kind::kPassed || !avoiding(*entry.job.c, entry.features))
      return false;
    avoided_.push_back(entry.index);
    return true;
  });
  for (const Finding& finding : ledger_.findings) {
    for (const Witness& witness : finding.witnesses) heap_share_.note(witness.trial.observation);
  }
  for (Entry& entry : entries_) {
    if (entry.verdict.kind != Kind::kPassed) continue;
    if (ledger_.expects_hang(*entry.job.c)) entry.job.patience = Patience::kBrief;
    Placement& placement = jobs_.emplace_back(entry.job).placement;
    placement.hurried = true;
    heap_share_.choose(*entry.job.c, entry.index, placement);
  }
  return end;
}

/// Keeps the verdict that says more: a fault at a guard page, or else the first failure.
void Runner::run_alone(Entry& entry) {
  constexpr int64_t kMaxWorkRunTwice = int64_t{1} << 24;
  const Case& c = *entry.job.c;
  Trial trial = subject_.run(c, {}, entry.job.patience);
  std::optional<Trial> rehearsal = subject_.take_failed_rehearsal();
  if (rehearsal) trial = std::move(*rehearsal);
  const Kind first = trial.verdict.kind;
  const bool may_be_stray = first == Kind::kWrongResult || first == Kind::kMissingError;
  const bool twice = !is_vast(c.inputs[0]);
  if (twice && (first == Kind::kPassed || may_be_stray) && c.op->plan(c).work <= kMaxWorkRunTwice) {
    Trial front = subject_.run(c, {.front = true}, entry.job.patience);
    if (front.verdict.kind == Kind::kUnsupported) canaries_.note_unsupported();
    if (front.failed() && (first == Kind::kPassed || front.verdict.mismatch == Mismatch::kFault)) {
      trial = std::move(front);
    }
  }
  entry.verdict = trial.verdict;
  if (trial.failed()) failures_.emplace_back(0, std::move(trial));
}

/// Returns how many of the entries are settled.
size_t Runner::run_together(const std::function<void()>& meanwhile) {
  early_.clear();
  const auto arrived = [&](const Observation& seen) {
    early_.push_back(judge(*jobs_[early_.size()].c, seen, subject_.policy()));
  };
  const auto first = [&] {
    if (past_.size() > kPastBlocks) past_.pop_front();
    if (meanwhile) meanwhile();
  };
  const std::span<const Observation> all = subject_.worker().run(jobs_, {first, arrived});
  if (early_.size() >= all.size()) early_.resize(all.size() - 1);
  std::span<const Observation> seen = all;
  const bool cut_short = seen.size() < jobs_.size();
  for (size_t i = 0; i < entries_.size(); ++i) {
    if (seen.empty() && cut_short) return i;
    Entry& entry = entries_[i];
    if (entry.verdict.kind != Kind::kPassed) continue;
    const Job& job = entry.job;
    const size_t index = all.size() - seen.size();
    entry.verdict = index < early_.size() ? std::move(early_[index])
                                          : judge(*job.c, seen.front(), subject_.policy());
    if (entry.verdict.failed()) {
      failures_.emplace_back(i, Trial{*job.c, job.placement, seen.front(), entry.verdict});
      symbolize(failures_.back().second.observation);
    }
    seen = seen.subspan(1);
  }
  return entries_.size();
}

void Runner::charge(const Trial& failure, double seconds) {
  const Traits traits = Traits::of(failure);
  const std::lock_guard lock(ledger_.mutex);
  if (Witness* const witness = ledger_.match(failure, traits, subject_.policy()).witness) {
    witness->cost += seconds;
    ++witness->repeats;
    witness->repeats_when_empty |= std::ranges::count(traits.sizes, 0) != 0;
  }
}

/// Counts the first `entries`, and the cases before index `end` that were left out.
void Runner::enter(const std::vector<Case>& cases, size_t entries, size_t end) {
  if (mode_ == Mode::kSurvey) return;
  const std::lock_guard lock(ledger_.mutex);
  ledger_.tally.slow += subject_.worker().take_slow_calls();
  for (const size_t index : avoided_) {
    if (index >= end) break;
    const Case& c = cases[index];
    ++ledger_.tally.avoided;
    if (Finding* const finding = avoiding(c, features_[index])) ++finding->avoided;
  }
  for (const Entry& entry : std::span(entries_).first(entries)) {
    const Verdict& verdict = entry.verdict;
    ledger_.tally.add(*entry.job.c, entry.features, verdict);
    if (verdict.kind == Kind::kPassed) {
      canaries_.note_passed(*entry.job.c, entry.features, entry.job.placement);
    } else if (verdict.kind == Kind::kUnsupported && verdict.excuse.was_sent()) {
      canaries_.note_unsupported();
    }
  }
}

void Runner::check_canaries(const std::vector<Case>& cases, size_t end) {
  if (ledger_.stop || interrupted()) return;
  std::optional<Trial> failure = canaries_.check(subject_);
  if (!failure) return;
  const auto calls = [&, answered = failure->c.bare()] {
    std::vector<Case> all = history(cases, end);
    all.insert(all.begin(), answered);
    return all;
  };
  triage_.handle(*failure, {.counted = false, .history = calls});
}

std::vector<Case> Runner::history(const std::vector<Case>& cases, size_t end) const {
  std::vector<Case> calls;
  for (const std::vector<Case>& block : past_) {
    const size_t kept = std::min(block.size(), kPastBlocks * kBlockCases);
    for (const Case& c : std::span(block).last(kept)) calls.push_back(c.bare());
  }
  for (size_t i = end - std::min(end, kPastBlocks * kBlockCases); i < end; ++i) {
    calls.push_back(cases[i].bare());
  }
  // Where other failures lie among them, they would end the process and the state with it.
  const std::lock_guard lock(ledger_.mutex);
  std::erase_if(calls, [&](const Case& c) {
    if (is_vast(c.inputs[0])) return true;
    const Traits traits = Traits::of(c);
    return std::ranges::any_of(ledger_.findings, [&](const Finding& finding) {
      return std::ranges::any_of(finding.witnesses, [&](const Witness& w) {
        return w.cost > 0 && w.cause.needs.any() && w.cause.covers_fully(traits);
      });
    });
  });
  if (mode_ != Mode::kThorough) return calls;
  // Each of them ran in both placements.
  std::vector<Case> twice;
  for (const Case& c : calls) twice.insert(twice.end(), 2, c);
  return twice;
}

/// Returns the index of the first case that is still to be run.
size_t Runner::run_batch(const std::vector<Case>& cases, size_t first,
                         const std::function<void()>& meanwhile) {
  size_t next = select(cases, first);
  size_t settled = entries_.size();
  const double begin = subject_.seconds();
  // It holds for the inquiry into a failure too.
  subject_.allow_sweeps(!cases[first].id.empty());
  if (goes_alone(cases[first]) && !jobs_.empty()) {
    run_alone(entries_[0]);
  } else if (!jobs_.empty()) {
    settled = run_together(meanwhile);
    if (settled < entries_.size()) next = entries_[settled - 1].index + 1;
  }
  const bool restarted = !failures_.empty() && subject_.worker().restarts();
  const double seconds = subject_.seconds() - begin;
  if (const auto earlier = std::exchange(restarted_for_, std::nullopt); earlier && !restarted) {
    charge(*earlier, seconds);
  }
  if (mode_ != Mode::kSurvey) {
    const std::lock_guard lock(ledger_.mutex);
    for (const Entry& entry : std::span(entries_).first(settled)) {
      if (entry.verdict.kind == Kind::kUnsupported) continue;
      ledger_.evidence.add(*entry.job.c->op, entry.features, entry.verdict.mismatch);
    }
  }

  // After an interrupt or an error, the rest of the failures are still entered, as they are.
  std::exception_ptr cut;
  for (auto& [i, failure] : failures_) {
    Entry& entry = entries_[i];
    const Sighting sighting{entry.job.patience, mode_ != Mode::kSurvey,
                            [&] { return history(cases, entry.index); }, !cut};
    try {
      if (!cut) heap_share_.blame_earlier_call(failure, subject_, sighting.history);
      if (!triage_.handle(failure, sighting)) entry.verdict = failure.verdict;
    } catch (...) {
      cut = std::current_exception();
    }
    if (restarted && &failure == &failures_.back().second && failure.failed()) {
      // A hang that had to be proven says nothing of what its repeats cost.
      charge(failure, failure.hung() && sighting.patience == Patience::kFull ? 0 : seconds);
      restarted_for_ = failure;
    }
    if (!ledger_.stop || !ledger_.origin.settings.fail_fast) continue;
    settled = i + 1;
    next = entry.index + 1;
    break;
  }
  enter(cases, settled, next);
  if (cut) std::rethrow_exception(cut);
  return next;
}

}  // namespace tensorvet
