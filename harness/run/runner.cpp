#include "run/runner.hpp"

#include <algorithm>
#include <utility>

#include "core/cases/stream.hpp"
#include "core/files/case_file.hpp"
#include "core/parts.hpp"
#include "run/interrupt.hpp"
#include "run/symbols.hpp"

namespace tensorvet {
namespace {

/// The repeats of one crash or hang may take this long, and then this share of the run, so some
/// cases that would repeat it always run. The share grows by the share of cases that were left out
/// for it: the fewer others there are, the less it helps to save time for them.
constexpr double kFreeRepeatSeconds = 0.1;
constexpr double kRepeatShare = 0.02;
/// A run by count reads no clock. It takes a case, and a hang or a new load, to last this long.
constexpr double kCountedCaseSeconds = 0.001;
constexpr double kCountedRepeatSeconds = 0.04;

}  // namespace

Queue::Queue(std::vector<Case> given, CallHistory::Source again)
    : cases(std::move(given)), source(std::move(again)) {
  features.reserve(cases.size());
  for (const Case& c : cases) features.push_back(c.op->features(c));
}

Runner::Runner(Subject& subject, Ledger& ledger, Mode mode, Counts counts)
    : subject_(subject),
      ledger_(ledger),
      mode_(mode),
      counts_(counts),
      triage_(subject, ledger, ledger.origin.settings.triage),
      start_(subject.seconds()) {}

void Runner::run(Queue queue, std::optional<Clock::time_point> deadline,
                 const std::function<void()>& meanwhile) {
  std::vector<Case>& cases = queue.cases;
  features_ = std::move(queue.features);
  heap_share_.begin_block();
  for (size_t next = 0; next < cases.size() && !ledger_.stop && !interrupted();) {
    if (subject_.support().exclusion(cases[next], features_[next])) restate(cases, next);
    next = run_batch(cases, next, meanwhile);
    check_dense_copies();
    if (canaries_.is_due()) check_canaries(cases, next);
    if (deadline && Clock::now() > *deadline) break;
  }
  history_.add(std::move(cases), std::move(queue.source));
}

/// Puts a case from a file in the terms of a version that the implementation has, if that helps.
bool Runner::restate(std::vector<Case>& cases, size_t index) {
  if (mode_ != Mode::kThorough) return false;
  std::optional<Case> other = subject_.support().restated(cases[index]);
  if (!other) return false;
  features_[index] = other->op->features(*other);
  cases[index] = std::move(*other);
  return true;
}

double Runner::elapsed() const {
  if (mode_ == Mode::kTimed) return subject_.seconds() - start_;
  return charged_ + kCountedCaseSeconds * static_cast<double>(ledger_.tally.cases);
}

/// The finding for which a case is to be left out, if any. One that `was_left_out` stays so,
/// though the share that repeats may take has grown since.
Finding* Runner::avoiding(const Case& c, const FeatureSet& features, bool was_left_out) const {
  if (mode_ == Mode::kThorough) return nullptr;
  const Tally& tally = ledger_.tally;
  for (const auto& [finding, witness] : ledger_.fatal()) {
    const Needs& needs = witness->key.needs;
    if (witness->cost <= kFreeRepeatSeconds || &witness->op() != c.op) continue;
    const double share = kRepeatShare + static_cast<double>(finding->avoided) /
                                            static_cast<double>(1 + tally.judged() + tally.avoided);
    if (!was_left_out && witness->cost <= share * elapsed()) continue;
    if (!contains(features, needs.features)) continue;
    if (needs.are_met_by({features, c.op->part<Sizes>().sizes_of(c)})) return finding;
  }
  return nullptr;
}

/// A case from a file goes alone, since its second placement comes right after its first. So does a
/// vast one, which comes after its scaled-down copy.
bool Runner::goes_alone(const Case& c) const {
  return mode_ == Mode::kThorough || c.has_vast_input();
}

/// Fills `entries_` and `jobs_` from case `first` on. An entry without a job is settled already.
size_t Runner::select(const std::vector<Case>& cases, size_t first) {
  entries_.clear();
  jobs_.clear();
  failures_.clear();
  avoided_.clear();
  entries_done_ = jobs_done_ = 0;
  size_t end = first + 1;
  while (!goes_alone(cases[first]) && end < cases.size() && !goes_alone(cases[end])) ++end;
  for (size_t i = first; i < end; ++i) {
    const Case& c = cases[i];
    // Neighbours share a placement, so that a case that follows another finds it in its place.
    const Placement placement{.front = mode_ != Mode::kThorough && i / 4 % 2 == 1};
    Entry& entry = entries_.emplace_back(Entry{i, features_[i], {&c, placement}, {}});
    if (auto why_unsupported = subject_.exclusion(c, entry.features)) {
      entry.verdict = Verdict::unsupported(std::move(*why_unsupported));
    }
  }
  const std::lock_guard lock(ledger_.mutex);
  std::erase_if(entries_, [&](const Entry& entry) {
    if (entry.verdict.kind != Kind::kPassed || !avoiding(*entry.job.c, entry.features))
      return false;
    avoided_.push_back(entry.index);
    return true;
  });
  for (const FindingStore::Match& fatal : ledger_.fatal())
    heap_share_.note(fatal.witness->trial.observation);
  for (Entry& entry : entries_) {
    if (entry.verdict.kind != Kind::kPassed) continue;
    if (ledger_.expects_hang(*entry.job.c)) entry.job.timeout = Timeout::kShort;
    Placement& placement = jobs_.emplace_back(entry.job).placement;
    placement.samples_checks = true;
    heap_share_.choose(*entry.job.c, entry.index, placement);
  }
  return end;
}

/// Keeps the verdict that says more: a fault at a guard page, or else the first failure.
void Runner::run_alone(Entry& entry) {
  constexpr int64_t kMaxWorkRunTwice = int64_t{1} << 24;
  const Case& c = *entry.job.c;
  const Settings& settings = ledger_.origin.settings;
  Placement placement{.drains_pools = settings.leaks.contains(c.id)};
  // A list's controls are thousands, and guarding every small block costs a framework most time.
  if (counts_ == Counts::kNothing && !settings.triage.exact) {
    placement.few_small_blocks = jobs_[0].placement.few_small_blocks;
  }
  Trial trial = subject_.run(c, placement, entry.job.timeout);
  std::optional<Trial> copy = subject_.take_failed_copy();
  if (copy) trial = std::move(*copy);
  const Kind first = trial.verdict.kind;
  const bool may_be_stray = first == Kind::kWrongResult || first == Kind::kMissingError;
  const bool replays = settings.replays;
  const bool in_doubt =
      first == Kind::kPassed || may_be_stray || (replays && trial.failed() && !trial.hung());
  if (in_doubt && !c.has_vast_input() && c.op->plan(c).work <= kMaxWorkRunTwice) {
    placement.front = true;
    Trial other = subject_.run(c, placement, entry.job.timeout);
    if (other.verdict.kind == Kind::kUnsupported) canaries_.note_unsupported();
    const bool says_more =
        first == Kind::kPassed || (may_be_stray && other.verdict.mismatch == Mismatch::kFault);
    if (other.failed() && says_more) std::swap(trial, other);
    if (replays && other.failed() && !shows_alike(Key::of(trial), Key::of(other))) {
      second_failure_ = std::move(other);
    }
  }
  // A control was recorded with every block guarded. If it still passes so, it contradicts no list,
  // and its failure is treated as that of a generated case.
  const auto passes = [&](bool front) { return !subject_.run(c, {front}).failed(); };
  if (trial.failed() && trial.placement.few_small_blocks && passes(false) && passes(true)) {
    trial.c.id.clear();
  }
  entry.verdict = trial.verdict;
  if (trial.failed()) failures_.emplace_back(0, std::move(trial));
  entries_done_ = 1;
}

/// Runs as many of the jobs that are left as the worker takes at once.
void Runner::run_together(const std::function<void()>& meanwhile) {
  early_.clear();
  const std::span<const Job> jobs = std::span(jobs_).subspan(jobs_done_);
  const auto arrived = [&](const Observation& seen) {
    early_.push_back(judge(*jobs[early_.size()].c, seen, subject_.policy()));
  };
  const auto first = [&] {
    history_.trim();
    if (meanwhile) meanwhile();
  };
  // A reference is asked about the whole batch at once, so none of it is judged early.
  Reference* const reference = subject_.policy().reference.get();
  Worker::Meanwhile work{first};
  if (!reference) work.arrived = arrived;
  const std::span<const Observation> all = subject_.worker().run(jobs, work);
  std::optional<Reference::Batch> asked;
  if (reference) {
    std::vector<const Case*> answered;
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].ending == Ending::kReturned) answered.push_back(jobs[i].c);
    }
    asked.emplace(*reference, answered);
  }
  if (early_.size() >= all.size()) early_.resize(all.size() - 1);
  jobs_done_ += all.size();
  for (size_t index = 0; entries_done_ < entries_.size(); ++entries_done_) {
    if (index == all.size() && jobs_done_ < jobs_.size()) return;
    Entry& entry = entries_[entries_done_];
    if (entry.verdict.kind != Kind::kPassed) continue;
    const Job& job = entry.job;
    entry.verdict = index < early_.size() ? std::move(early_[index])
                                          : judge(*job.c, all[index], subject_.policy());
    if (on_verdict) on_verdict(*job.c, all[index], entry.verdict);
    if (entry.verdict.failed()) {
      failures_.emplace_back(entries_done_,
                             Trial{*job.c, job.placement, all[index], entry.verdict});
      symbolize(failures_.back().second.observation);
    }
    ++index;
  }
}

void Runner::charge(const Trial& failure, double seconds) {
  if (seconds == 0) return;
  const Key key = Key::of(failure);
  const std::lock_guard lock(ledger_.mutex);
  for (const bool shared : {false, true}) {
    Witness* const witness = ledger_.match(failure, key, shared, subject_.policy()).witness;
    if (!witness || !witness->key.needs.are_met_by(Traits::of(failure))) continue;
    witness->cost += seconds;
    charged_ += seconds;
    return;
  }
}

/// Counts the first `entries`, and the cases before index `end` that were left out.
void Runner::enter(const std::vector<Case>& cases, size_t entries, size_t end) {
  const std::lock_guard lock(ledger_.mutex);
  for (const Entry& entry : std::span(entries_).first(entries)) {
    const Case& c = *entry.job.c;
    if (c.id.empty() || !ledger_.origin.settings.triage.exact) break;
    if (entry.verdict.kind == Kind::kUnsupported) continue;
    ledger_.outcomes[c.op].try_emplace(digest_of(c.id), true).first->second &=
        !entry.verdict.failed();
  }
  if (counts_ == Counts::kNothing) return;
  ledger_.tally.slow += subject_.worker().take_slow_calls();
  for (const size_t index : avoided_) {
    if (index >= end) break;
    const Case& c = cases[index];
    ++ledger_.tally.avoided;
    if (Finding* const finding = avoiding(c, features_[index], true)) ++finding->avoided;
  }
  for (const Entry& entry : std::span(entries_).first(entries)) {
    const Verdict& verdict = entry.verdict;
    if (counts_ == Counts::kFailures && !verdict.failed()) continue;
    ledger_.tally.add(*entry.job.c, entry.features, verdict);
    if (verdict.kind == Kind::kPassed) {
      canaries_.note_passed(*entry.job.c, entry.features, entry.job.placement);
    } else if (verdict.kind == Kind::kUnsupported && verdict.why_unsupported.was_sent() &&
               !verdict.is_heavy()) {
      canaries_.note_unsupported();
    }
  }
}

/// What the implementation has failed as its own reference is a failure like any other.
void Runner::check_dense_copies() {
  Reference* const reference = subject_.policy().reference.get();
  if (!reference) return;
  for (const Reference::Failure& failure : reference->take_failed()) {
    const Case& c = failure.c;
    const FeatureSet features = c.op->features(c);
    std::unique_lock lock(ledger_.mutex);
    if (ledger_.stop || avoiding(c, features)) continue;
    const Timeout timeout = ledger_.expects_hang(c) ? Timeout::kShort : Timeout::kFull;
    lock.unlock();
    Trial trial = subject_.retry(failure, timeout);
    if (trial.failed()) triage_.handle(trial, {.timeout = timeout, .counted = false});
  }
}

void Runner::check_canaries(const std::vector<Case>& cases, size_t end) {
  if (ledger_.stop || interrupted()) return;
  std::optional<Trial> failure = canaries_.check(subject_);
  if (!failure) return;
  const auto calls = [&, answered = failure->c.bare()](size_t most) {
    std::vector<Case> all = history(answered, std::span(cases).first(end), most, SIZE_MAX);
    all.insert(all.begin(), answered);
    return all;
  };
  triage_.handle(*failure, {.counted = false, .history = calls});
}

std::vector<Case> Runner::history(const Case& failing, std::span<const Case> current, size_t most,
                                  size_t reach) const {
  const auto was_sent = [&](const Case& c) { return !subject_.exclusion(c, c.op->features(c)); };
  const std::vector<Case> sent = history_.before(failing, current, most, reach, was_sent);
  std::vector<Case> calls;
  const std::lock_guard lock(ledger_.mutex);
  for (const Case& c : sent) {
    // A call that crashes would end the process, and lose the state that is to be rebuilt.
    const auto ends_it = [&](const FindingStore::Match& fatal) {
      const Key& key = fatal.witness->key;
      return key.op == c.op && key.needs.features.any() && key.needs.are_met_by(Traits::of(c));
    };
    if (c.has_vast_input() || std::ranges::any_of(ledger_.fatal(), ends_it)) continue;
    // A case from a file has run in both placements.
    calls.insert(calls.end(), mode_ == Mode::kThorough ? 2 : 1, c);
  }
  return calls;
}

/// Returns the index of the first case that is still to be run.
size_t Runner::run_batch(std::vector<Case>& cases, size_t first,
                         const std::function<void()>& meanwhile) {
  size_t next = select(cases, first);
  Worker& worker = subject_.worker();
  const bool timed = mode_ == Mode::kTimed;
  // What an earlier process was sent can have left no state in this one.
  const size_t calls_before = worker.calls();
  const bool asks = mode_ != Mode::kThorough && calls_before != 0;
  const std::vector<Case> asked = asks ? subject_.asked() : std::vector<Case>();
  double begin = subject_.seconds();
  // This also applies to the calls that triage makes for these cases.
  subject_.allow_sweeps(!cases[first].id.empty());
  // After an interrupt or an error, the failures so far are still entered, as they are.
  std::exception_ptr cut;
  try {
    if (jobs_.empty()) entries_done_ = entries_.size();
    if (!jobs_.empty() && goes_alone(cases[first])) run_alone(entries_[0]);
    // Beyond a soft limit, only the answer tells that the implementation lacks the version.
    if (!jobs_.empty() && entries_[0].verdict.kind == Kind::kUnsupported && restate(cases, first)) {
      entries_[0].features = features_[first];
      run_alone(entries_[0]);
    }
    // The worker ends a long batch early. A run by count must not depend on where, so it sends
    // the rest before it looks into any failure.
    while (entries_done_ < entries_.size()) {
      run_together(meanwhile);
      if (timed || worker.restarts()) break;
    }
  } catch (...) {
    cut = std::current_exception();
  }
  size_t settled = entries_done_;
  if (settled < entries_.size()) next = settled == 0 ? first : entries_[settled - 1].index + 1;
  const double batch = subject_.seconds() - begin;
  const bool died = !failures_.empty() && worker.restarts();
  const bool reloads = worker.reloads();
  if (const auto earlier = std::exchange(restarted_for_, std::nullopt); earlier && !died) {
    charge(*earlier, batch);
  }

  for (auto& [i, failure] : failures_) {
    Entry& entry = entries_[i];
    const bool is_last = died && &failure == &failures_.back().second;
    const auto earlier = [&](size_t most) {
      std::vector<Case> calls = history(cases[entry.index], std::span(cases).first(entry.index),
                                        most, calls_before + entry.index - first);
      // Triage has made calls in that process too.
      if (most == SIZE_MAX) calls.insert(calls.begin(), asked.begin(), asked.end());
      return calls;
    };
    const FailureContext context{.timeout = entry.job.timeout,
                                 .counted = counts_ != Counts::kNothing,
                                 .history = earlier,
                                 .may_run = !cut,
                                 .costly = timed || (is_last && reloads),
                                 .shrunk = ledger_.origin.settings.shrunk.contains(failure.c.id)};
    const int64_t discoveries = ledger_.discoveries;
    begin = subject_.seconds();
    try {
      if (!cut)
        heap_share_.blame_earlier_call(failure, subject_,
                                       [&] { return context.history(SIZE_MAX); });
      triage_.handle(failure, context);
      if (auto second = std::exchange(second_failure_, {}); second && !ledger_.stop) {
        triage_.handle(*second, {.counted = false, .may_run = !cut, .shrunk = context.shrunk});
      }
    } catch (...) {
      cut = std::current_exception();
    }
    if (!failure.failed()) entry.verdict = failure.verdict;
    // Only a repeat is charged: the time to shrink a new fault is spent once.
    if (failure.verdict.mismatch == Mismatch::kFault && ledger_.discoveries == discoveries &&
        (is_last || worker.restarts())) {
      const bool slow = failure.hung() || (is_last ? reloads : worker.reloads());
      const double seconds = subject_.seconds() - begin + (is_last ? batch : 0);
      charge(failure, timed ? seconds : slow ? kCountedRepeatSeconds : 0);
      if (timed) restarted_for_ = failure;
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
