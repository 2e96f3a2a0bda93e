#include "run/guided_runner.hpp"

#include "core/stream.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

constexpr size_t kPastInputs = 1024;
/// Each such share of work adds one more time limit. The target also runs the oracle, sanitized.
constexpr double kWorkPerLimit = 20'000;
/// The repeats of one crash or hang may take this long, and this share of the run.
constexpr double kRepeatSeconds = 0.2;
constexpr double kGuidedRepeatShare = 0.05;

std::vector<Case> calls_of(const Case& c) {
  std::vector<Case> calls = c.after;
  calls.push_back(c.bare());
  return calls;
}

double time_scale(const Case& c) {
  double scale = 1 + static_cast<double>(c.op->plan(c).work) / kWorkPerLimit;
  for (const Case& earlier : c.after) scale += time_scale(earlier) - 1;
  return scale;
}

bool can_end_process(Kind kind) {
  return kind == Kind::kMemory || kind == Kind::kCrash || kind == Kind::kTimeout;
}

}  // namespace

GuidedRunner::GuidedRunner(Subject& subject, Ledger& ledger, const LibFuzzer& libfuzzer,
                           Operations operations, std::function<bool()> cancelled)
    : subject_(subject),
      ledger_(ledger),
      libfuzzer_(libfuzzer),
      cancelled_(std::move(cancelled)),
      triage_(subject, ledger),
      lanes_(operations.size()) {
  for (size_t i = 0; i < operations.size(); ++i) lanes_[i].op = operations[i];
}

/// Operations get the same shares as they do of generated cases.
GuidedRunner::Lane& GuidedRunner::next_lane() {
  if (turns_++ == lanes_[lane_].op->spec().weight) {
    lane_ = (lane_ + 1) % lanes_.size();
    turns_ = 1;
  }
  return lanes_[lane_];
}

void GuidedRunner::run(uint64_t seed, uint64_t block, size_t count) {
  SeededChoices seeds(seed, block);
  for (size_t i = 0; i < count && !ledger_.stop && !interrupted(); ++i) {
    Lane& lane = next_lane();
    if (!lane.fuzzer || !lane.fuzzer->alive()) {
      const Origin& origin = ledger_.origin;
      Launch launch = origin.target.launch;
      launch.command =
          libfuzzer_.command(origin.target, origin.settings, *lane.op, seeds.below(UINT64_MAX));
      lane.past.clear();
      lane.fuzzer.reset();
      lane.fuzzer = std::make_unique<Fuzzer>(launch, cancelled_);
    }
    run_input(lane);
  }
}

void GuidedRunner::run_input(Lane& lane) {
  Input input = lane.fuzzer->input();
  const Case c = case_from_bytes(*lane.op, input);
  if (lane.fatal.contains(input)) {
    lane.fuzzer->skip();
    const std::lock_guard lock(ledger_.mutex);
    ++ledger_.tally.avoided;
    return;
  }
  if (!screen(lane, c)) return lane.fuzzer->skip();

  Verdict verdict = lane.fuzzer->run(c, subject_.timeout() * time_scale(c));
  if (!lane.fuzzer->alive()) lane.fatal.insert(input);
  if (verdict.failed()) {
    // A hang has had its full time already.
    const bool hang = verdict.kind == Kind::kTimeout;
    const auto alone = find_failure(c, hang ? subject_.short_timeout() : subject_.timeout());
    enter(lane, alone.value_or(Failure{c, {}, std::move(verdict)}), subject_.timeout());
  } else {
    enter(c, verdict);
  }
  lane.past.push_back(std::move(input));
  if (lane.past.size() > kPastInputs) lane.past.pop_front();
}

/// A finding that may end the process, and that one of the calls of `c` looks like.
Finding* GuidedRunner::risk_of(const Case& c) const {
  for (const Case& earlier : c.after) {
    if (Finding* const finding = risk_of(earlier)) return finding;
  }
  std::optional<FeatureSet> features;
  Finding* costliest = nullptr;
  for (Finding& finding : ledger_.findings) {
    // A finding has several symptoms only if a bad address is behind them.
    if (!can_end_process(finding.kind()) && finding.symptoms.size() < 2) continue;
    if (!features) features = c.op->features(c);
    if (!finding.covers(*c.op, *features)) continue;
    if (!costliest || finding.cost > costliest->cost) costliest = &finding;
  }
  return costliest;
}

/// A target that dies has to run its whole corpus again, where a worker is back in milliseconds.
/// So the worker gets the risky cases first. Returns whether the target may run this one.
bool GuidedRunner::screen(Lane& lane, const Case& c) {
  double timeout = subject_.timeout();
  {
    const std::lock_guard lock(ledger_.mutex);
    const Finding* const risk = risk_of(c);
    if (!risk) return true;
    if (risk->cost > kRepeatSeconds + kGuidedRepeatShare * seconds_since(start_)) {
      ++ledger_.tally.avoided;
      return false;
    }
    if (risk->kind() == Kind::kTimeout) timeout = subject_.short_timeout();
  }
  const Clock::time_point begin = Clock::now();
  std::optional<Failure> failure = find_failure(c, timeout);
  if (!failure) return true;
  const double seconds = seconds_since(begin);
  enter(lane, std::move(*failure), timeout);
  const std::lock_guard lock(ledger_.mutex);
  if (Finding* const risk = risk_of(c)) risk->cost += seconds;
  return false;
}

/// The first call of `c` that fails in the worker, in either placement.
std::optional<Failure> GuidedRunner::find_failure(const Case& c, double timeout) {
  for (Case& call : calls_of(c)) {
    for (const bool front : {false, true}) {
      Verdict verdict = subject_.examine(call, {front}, timeout);
      if (verdict.failed()) return Failure{std::move(call), {front}, std::move(verdict)};
    }
  }
  return std::nullopt;
}

void GuidedRunner::enter(const Lane& lane, Failure failure, double timeout) {
  const std::vector<Case> just_before = std::exchange(failure.c.after, {});
  const auto history = [&] {
    std::vector<Case> calls;
    for (const Input& input : lane.past) {
      for (Case& call : calls_of(case_from_bytes(*lane.op, input)))
        calls.push_back(std::move(call));
    }
    calls.insert(calls.end(), just_before.begin(), just_before.end());
    return calls;
  };
  const bool real = triage_.handle(failure, timeout, history);
  enter(failure.c, real ? failure.verdict : Verdict{Kind::kUnsupported, "too slow to judge"});
}

void GuidedRunner::enter(const Case& c, const Verdict& verdict) {
  const FeatureSet features = c.op->features(c);
  const std::lock_guard lock(ledger_.mutex);
  if (verdict.kind != Kind::kUnsupported) ledger_.evidence.add(*c.op, features, verdict.failed());
  ledger_.tally.add(c, features, verdict);
}

}  // namespace tensorvet
