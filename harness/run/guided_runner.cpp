#include "run/guided_runner.hpp"

#include "core/cases/stream.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

constexpr size_t kPastInputs = 1024;
/// Each such share of work adds one more time limit. The target also runs the oracle, sanitized.
constexpr double kWorkPerLimit = 20'000;
/// The repeats of one crash or hang may take this long, and this share of the run.
constexpr double kRepeatSeconds = 0.2;
constexpr double kGuidedRepeatShare = 0.05;
/// A run by count reads no clock. It takes a case to last this long, and only hangs to cost.
constexpr double kCountedSeconds = 0.001;
constexpr int64_t kUnsupportedBetweenChecks = 64;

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
                           Operations operations)
    : subject_(subject),
      ledger_(ledger),
      libfuzzer_(libfuzzer),
      triage_(subject, ledger, ledger.origin.settings.triage),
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

void GuidedRunner::run(uint64_t seed, uint64_t block, size_t count,
                       std::optional<Clock::time_point> deadline) {
  SeededChoices seeds(seed, block);
  for (size_t i = 0; i < count && !ledger_.stop && !interrupted(); ++i) {
    if (deadline && Clock::now() > *deadline) return;
    Lane& lane = next_lane();
    if (!lane.fuzzer || !lane.fuzzer->alive()) {
      const Origin& origin = ledger_.origin;
      Launch launch = origin.target.launch;
      launch.command =
          libfuzzer_.command(origin.target, origin.settings, *lane.op, seeds.below(UINT64_MAX));
      lane.past.clear();
      lane.fuzzer.reset();
      lane.fuzzer = std::make_unique<Fuzzer>(launch, interrupted);
    }
    run_input(lane);
    if (lane.unsupported >= kUnsupportedBetweenChecks) check_canary(lane);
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

  const TimeLimits& limits = ledger_.origin.settings.limits;
  double limit = subject_.worker().limit(Patience::kFull) * time_scale(c);
  if (!lane.canary) limit = std::max(limit, limits.startup);
  Trial trial = lane.fuzzer->run(c, subject_.policy(), limit);
  if (!lane.fuzzer->alive()) lane.fatal.insert(input);
  if (trial.failed()) {
    // A hang has had its full time already.
    auto alone = find_failure(c, trial.hung() ? Patience::kModerate : Patience::kFull);
    enter(lane, std::move(alone).value_or(std::move(trial)), Patience::kFull);
  } else {
    if (auto excuse = subject_.exclusion(c, c.op->features(c))) trial.verdict.excuse = *excuse;
    if (trial.verdict.kind == Kind::kPassed && c.after.empty()) lane.canary = input;
    lane.unsupported += trial.verdict.kind == Kind::kUnsupported && trial.verdict.excuse.was_sent();
    enter(c, trial.verdict);
  }
  lane.past.push_back(std::move(input));
  if (lane.past.size() > kPastInputs) lane.past.pop_front();
}

/// Has the target run an input again that it has answered, in place of the one at hand.
void GuidedRunner::check_canary(Lane& lane) {
  if (std::exchange(lane.unsupported, 0) == 0 || !lane.canary || !lane.fuzzer->alive()) return;
  const Case c = case_from_bytes(*lane.op, *lane.canary);
  lane.fuzzer->replace_input(*lane.canary);
  const double limit = subject_.worker().limit(Patience::kFull) * time_scale(c);
  Trial trial = lane.fuzzer->run(c, subject_.policy(), limit);
  if (trial.verdict.kind == Kind::kPassed) return;
  trial.verdict = subject_.judge_again(c, trial.observation);
  lane.past.push_front(*std::exchange(lane.canary, std::nullopt));
  enter(lane, std::move(trial), Patience::kFull, false);
}

void GuidedRunner::finish() {
  for (Lane& lane : lanes_) {
    if (!ledger_.stop && !interrupted()) check_canary(lane);
  }
}

/// The costliest witness that may end the process, and that one of the calls of `c` is like.
Casebook::Match GuidedRunner::risk_of(const Case& c) const {
  for (const Case& earlier : c.after) {
    if (const Casebook::Match match = risk_of(earlier); match.finding) return match;
  }
  std::optional<Traits> traits;
  Casebook::Match costliest;
  for (const Casebook::Match& match : ledger_.fatal()) {
    const Witness& witness = *match.witness;
    if (&witness.op() != c.op || !can_end_process(witness.trial.verdict.kind)) continue;
    if (!traits) traits = Traits::of(c);
    if (!witness.key.needs.are_met_by(*traits)) continue;
    if (!costliest.witness || witness.cost > costliest.witness->cost) costliest = match;
  }
  return costliest;
}

/// A target that dies has to run its whole corpus again, where a worker is back in milliseconds.
/// So the worker gets the risky cases first. Returns whether the target may run this one.
bool GuidedRunner::screen(Lane& lane, const Case& c) {
  Patience patience = Patience::kFull;
  {
    const std::lock_guard lock(ledger_.mutex);
    const Casebook::Match risk = risk_of(c);
    if (!risk.witness) return true;
    const double elapsed = timed() ? seconds_since(start_)
                                   : static_cast<double>(ledger_.tally.cases) * kCountedSeconds;
    if (risk.witness->cost > kRepeatSeconds + kGuidedRepeatShare * elapsed) {
      ++ledger_.tally.avoided;
      ++risk.finding->avoided;
      return false;
    }
    if (risk.witness->key.symptom.is(Fault::Type::kHang)) patience = Patience::kBrief;
  }
  const Clock::time_point begin = Clock::now();
  std::optional<Trial> failure = find_failure(c, patience);
  if (!failure) return true;
  const double seconds = timed() ? seconds_since(begin) : failure->hung() ? kRepeatSeconds / 4 : 0;
  enter(lane, std::move(*failure), patience);
  const std::lock_guard lock(ledger_.mutex);
  if (Witness* const risk = risk_of(c).witness) risk->cost += seconds;
  return false;
}

/// The first call of `c` that fails in the worker, in either placement.
std::optional<Trial> GuidedRunner::find_failure(const Case& c, Patience patience) {
  for (const Case& call : calls_of(c)) {
    for (const bool front : {false, true}) {
      Trial trial = subject_.run(call, {front}, patience);
      if (trial.failed()) return trial;
    }
  }
  return std::nullopt;
}

void GuidedRunner::enter(const Lane& lane, Trial failure, Patience patience, bool counted) {
  const std::vector<Case> just_before = std::exchange(failure.c.after, {});
  const auto history = [&](size_t most) {
    std::vector<Case> calls;
    // The target makes the calls of an input in one placement, and then in the other.
    const auto add = [&](const Case& c) {
      std::ranges::move(calls_of(c), std::back_inserter(calls));
    };
    for (const Input& input : lane.past) {
      const Case c = case_from_bytes(*lane.op, input);
      add(c);
      add(c);
    }
    if (failure.placement.front) add(failure.c);
    calls.insert(calls.end(), just_before.begin(), just_before.end());
    calls.erase(calls.begin(), calls.end() - static_cast<ptrdiff_t>(std::min(most, calls.size())));
    return calls;
  };
  triage_.handle(failure, {patience, counted, history});
  if (counted) enter(failure.c, failure.verdict);
}

void GuidedRunner::enter(const Case& c, const Verdict& verdict) {
  const FeatureSet features = c.op->features(c);
  const std::lock_guard lock(ledger_.mutex);
  ledger_.tally.add(c, features, verdict);
}

}  // namespace tensorvet
