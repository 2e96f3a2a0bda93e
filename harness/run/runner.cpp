#include "run/runner.hpp"

#include <algorithm>
#include <utility>

#include "core/stream.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

constexpr size_t kPastBlocks = 8;
/// The share of a run that the repeats of one crash or hang may take.
constexpr double kRepeatShare = 0.02;
/// In a run by count, only repeats that take this long are avoided, so that counts are repeatable.
constexpr double kSlowRepeatSeconds = 0.03;

bool ends_process(const Outcome& outcome) { return outcome.status >= Status::kInternalError; }

}  // namespace

Runner::Runner(Subject& subject, Ledger& ledger, Mode mode)
    : subject_(subject), ledger_(ledger), mode_(mode), triage_(subject, ledger) {}

void Runner::run(std::vector<Case> cases, std::optional<Clock::time_point> deadline,
                 const std::function<void()>& meanwhile) {
  for (size_t next = 0; next < cases.size() && !ledger_.stop && !interrupted();) {
    next = run_batch(cases, next, meanwhile);
    if (deadline && Clock::now() > *deadline) break;
  }
  past_.push_back(std::move(cases));
  if (past_.size() > kPastBlocks) past_.pop_front();
}

bool Runner::avoids(const Case& c, const FeatureSet& features) const {
  if (mode_ == Mode::kThorough) return false;
  return std::any_of(ledger_.findings.begin(), ledger_.findings.end(), [&](const Finding& finding) {
    if (finding.cost < 0.1 || !finding.covers(*c.op, features)) return false;
    const bool slow = finding.cost > kSlowRepeatSeconds * static_cast<double>(finding.count);
    return (slow || mode_ == Mode::kTimed) && finding.cost > kRepeatShare * seconds_since(start_);
  });
}

double Runner::timeout() {
  const std::lock_guard lock(ledger_.mutex);
  const bool hangs = std::any_of(ledger_.findings.begin(), ledger_.findings.end(),
                                 [](const Finding& f) { return f.kind() == Kind::kTimeout; });
  return hangs ? subject_.short_timeout() : subject_.timeout();
}

/// Fills `entries_` and `jobs_` from case `first` on. An entry without a job is settled already.
size_t Runner::select(const std::vector<Case>& cases, size_t first) {
  entries_.clear();
  jobs_.clear();
  // A case from a file goes alone, since its second placement comes right after its first.
  const size_t end = mode_ == Mode::kThorough ? first + 1 : cases.size();
  for (size_t i = first; i < end; ++i) {
    const Case& c = cases[i];
    // Neighbours share a placement, so that a case that follows another finds it in its place.
    const Placement placement{.front = mode_ != Mode::kThorough && i / 4 % 2 == 1};
    Entry& entry = entries_.emplace_back(Entry{i, c.op->features(c), placement, {}});
    if (auto reason = subject_.exclusion(c, entry.features)) {
      entry.verdict = {Kind::kUnsupported, std::move(*reason)};
    }
  }
  const std::lock_guard lock(ledger_.mutex);
  std::erase_if(entries_, [&](const Entry& entry) {
    return entry.verdict.kind == Kind::kPassed && avoids(cases[entry.index], entry.features);
  });
  for (const Entry& entry : entries_) {
    if (entry.verdict.kind == Kind::kPassed)
      jobs_.push_back({&cases[entry.index], entry.placement});
  }
  return end;
}

/// Keeps the verdict that says more: a fault at a guard page, or else the first failure.
void Runner::second_placement(const Case& c, Entry& entry, double timeout) {
  constexpr int64_t kMaxWorkRunTwice = int64_t{1} << 24;
  const Kind first = entry.verdict.kind;
  const bool may_be_stray = first == Kind::kWrongResult || first == Kind::kMissingError;
  if ((first != Kind::kPassed && !may_be_stray) || c.op->plan(c).work > kMaxWorkRunTwice) return;
  const Placement front{.front = true};
  Verdict verdict = subject_.examine(c, front, timeout);
  if (verdict.failed() && (first == Kind::kPassed || verdict.kind == Kind::kMemory)) {
    entry.placement = front;
    entry.verdict = std::move(verdict);
  }
}

void Runner::charge(const Failure& failure, double seconds) {
  const FeatureSet features = failure.features();
  const std::lock_guard lock(ledger_.mutex);
  if (Finding* const finding = ledger_.match(failure, features)) finding->cost += seconds;
}

std::vector<Case> Runner::history(const std::vector<Case>& cases, size_t end) const {
  std::vector<Case> calls;
  for (const std::vector<Case>& block : past_) {
    for (const Case& c : block) calls.push_back(c.bare());
  }
  for (size_t i = end - std::min(end, kPastBlocks * kBlockCases); i < end; ++i) {
    calls.push_back(cases[i].bare());
  }
  // Where other failures lie among them, they would end the process and the state with it.
  const std::lock_guard lock(ledger_.mutex);
  std::erase_if(calls, [&](const Case& c) {
    return std::any_of(ledger_.findings.begin(), ledger_.findings.end(), [&](const Finding& f) {
      return f.cost > 0 && f.signature.any() && f.covers(*c.op, c.op->features(c));
    });
  });
  return calls;
}

/// Returns the index of the first case that is still to be run.
size_t Runner::run_batch(const std::vector<Case>& cases, size_t first,
                         const std::function<void()>& meanwhile) {
  size_t next = select(cases, first);
  const double limit = timeout();
  const Clock::time_point begin = Clock::now();
  bool restarted = false;
  if (mode_ == Mode::kThorough && !jobs_.empty()) {
    entries_[0].verdict = subject_.examine(cases[first], {}, limit);
    second_placement(cases[first], entries_[0], limit);
  } else if (!jobs_.empty()) {
    const std::span<const Outcome> outcomes = subject_.worker().run(jobs_, limit, meanwhile);
    restarted = ends_process(outcomes.back());
    if (outcomes.size() < jobs_.size()) {
      next = static_cast<size_t>(jobs_[outcomes.size() - 1].c - cases.data()) + 1;
      std::erase_if(entries_, [&](const Entry& entry) { return entry.index >= next; });
    }
    const Outcome* outcome = outcomes.data();
    for (Entry& entry : entries_) {
      if (entry.verdict.kind != Kind::kPassed) continue;
      entry.verdict = judge(cases[entry.index], *outcome++, subject_.policy());
    }
  }
  const double seconds = seconds_since(begin);
  if (const auto earlier = std::exchange(restarted_for_, std::nullopt); earlier && !restarted) {
    charge(*earlier, seconds);
  }

  {
    const std::lock_guard lock(ledger_.mutex);
    for (const Entry& entry : entries_) {
      if (entry.verdict.kind == Kind::kUnsupported) continue;
      ledger_.evidence.add(*cases[entry.index].op, entry.features, entry.verdict.failed());
    }
  }
  const auto enter = [&](size_t count, size_t cases_passed_over) {
    const std::lock_guard lock(ledger_.mutex);
    ledger_.tally.avoided += static_cast<int64_t>(cases_passed_over - count);
    for (const Entry& entry : std::span(entries_).first(count)) {
      ledger_.tally.add(cases[entry.index], entry.features, entry.verdict);
    }
  };
  for (size_t i = 0; i < entries_.size(); ++i) {
    Entry& entry = entries_[i];
    if (!entry.verdict.failed()) continue;
    Failure failure{cases[entry.index], entry.placement, entry.verdict};
    if (!triage_.handle(failure, limit, [&] { return history(cases, entry.index); })) {
      entry.verdict = subject_.examine(failure.c, entry.placement, subject_.timeout());
      // Slow twice, and yet not every time: that proves nothing either way.
      if (entry.verdict.failed()) entry.verdict = {Kind::kUnsupported, "too slow to judge"};
    } else if (restarted && entry.index + 1 == next) {
      charge(failure, seconds);
      restarted_for_ = std::move(failure);
    }
    if (!ledger_.stop) continue;
    enter(i + 1, entry.index + 1 - first);
    return entry.index + 1;
  }
  enter(entries_.size(), next - first);
  return next;
}

}  // namespace tensorvet
