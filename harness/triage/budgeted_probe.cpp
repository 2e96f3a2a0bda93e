#include "triage/budgeted_probe.hpp"

#include <algorithm>
#include <utility>

namespace tensorvet {
namespace {

constexpr double kCallsInASecond = 500;
/// Most state comes from the last few calls, and those are cheap to make again.
constexpr size_t kFewCalls = 8;

bool shows_again(const Case& c, Trial& failure, Probe& probe, Timeout timeout) {
  probe.refresh();
  Placement placement = failure.placement;
  placement.samples_checks = false;
  Trial again = probe.run(c, placement, timeout);
  if (!again.failed() || again.hung() != failure.hung()) return false;
  // A new process lays out its memory otherwise, so a stray access can end in another way there.
  const auto strays = [](const Trial& t) { return symptom_of(t).is(Fault::Type::kStrayAccess); };
  // And only under heap guards does a wrong value show that its element was never written.
  const bool unwritten = failure.verdict.element && again.observation.has(Fault::Type::kUnwritten);
  // With every check made, a use after release comes before a second run of the deleter.
  const bool sooner = failure.observation.deletes_twice() && again.observation.misuses_deleter();
  if (again.verdict.mismatch != failure.verdict.mismatch && !strays(again) && !strays(failure) &&
      !unwritten && !sooner) {
    return false;
  }
  failure = std::move(again);
  return true;
}

}  // namespace

Trial BudgetedProbe::attempt(const Case& c, Placement placement, Timeout timeout) {
  if (left_ < 0) throw OutOfCalls{};
  if (timeout == Timeout::kFull) {
    const std::lock_guard lock(store_.mutex);
    if (seen_[0].symptom.is(Fault::Type::kHang) || met_hang_ || store_.expects_hang(c)) {
      timeout = Timeout::kShort;
    }
  }
  const int64_t effort_before = effort();
  const double begin = subject_.seconds();
  if (isolated_) refresh();
  Trial trial = subject_.run(c, placement, timeout);
  const bool proves_hang = trial.hung() && timeout == Timeout::kFull;
  met_hang_ |= proves_hang;
  const double seconds = timed_ && !proves_hang ? subject_.seconds() - begin : 0;
  left_ -= std::max(effort() - effort_before, static_cast<int64_t>(seconds * kCallsInASecond));

  if (last_calls_.size() > kFewCalls) last_calls_.erase(last_calls_.begin());
  last_calls_.push_back(c.bare());
  // A watch also stops harmless accesses, so a watched call's failure is not reported.
  if (placement.watch != Placement::Watch::kNothing) return trial;
  if (!trial.failed() || (trial.hung() && !proves_hang)) return trial;
  Key key = Key::of(trial);
  if (std::ranges::none_of(seen_, [&](const Key& seen) { return shows_alike(seen, key); })) {
    seen_.push_back(std::move(key));
    others_.push_back({trial, {last_calls_.begin(), last_calls_.end() - 1}});
  }
  return trial;
}

bool recurs(Trial& failure, Probe& probe, Timeout timeout) {
  return shows_again(Case(failure.c), failure, probe, timeout);
}

bool recurs_after_calls(Trial& failure, Probe& probe, const History& history) {
  Case c = failure.c.bare();
  c.after = failure.c.after;
  if (!c.after.empty() || !history) {
    return !c.after.empty() && shows_again(c, failure, probe, Timeout::kFull);
  }
  for (const size_t calls : {kFewCalls, SIZE_MAX}) {
    const size_t tried = std::exchange(c.after, history(calls)).size();
    if (c.after.size() > tried && shows_again(c, failure, probe, Timeout::kFull)) return true;
  }
  return false;
}

}  // namespace tensorvet
