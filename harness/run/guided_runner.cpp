#include "run/guided_runner.hpp"

#include "core/cases/stream.hpp"
#include "run/interrupt.hpp"
#include "run/symbols.hpp"

namespace tensorvet {
namespace {

constexpr size_t kPastInputs = 1024;
/// Each such share of work adds one more time limit, for a kernel that runs under sanitizers.
constexpr double kSanitizedWorkPerLimit = 20'000;
/// The repeats of one crash or hang may take this long, and this share of the run.
constexpr double kRepeatSeconds = 0.2;
constexpr double kGuidedRepeatShare = 0.05;
/// A run by count reads no clock. It takes a case to last this long, and only hangs to cost.
constexpr double kCountedSeconds = 0.001;
constexpr int64_t kUnsupportedBetweenChecks = 64;

double time_scale(const Case& c) {
  double scale = 1 + static_cast<double>(c.op->plan(c).work) / kSanitizedWorkPerLimit;
  for (const Case& earlier : c.after) scale += time_scale(earlier) - 1;
  return scale;
}

bool can_kill_target(const Witness& witness, const Operation* op) {
  const Kind kind = witness.trial.verdict.kind;
  return &witness.op() == op &&
         (kind == Kind::kMemory || kind == Kind::kCrash || kind == Kind::kTimeout);
}

/// The last `most` calls of a process that has run the `inputs`, and then made the `latest` calls.
std::vector<Case> last_calls(const Operation& op, const std::deque<FuzzerInput>& inputs,
                             std::span<const FuzzerCall> latest, size_t most) {
  std::vector<Case> calls;
  const auto add = [&](std::span<const FuzzerCall> more) {
    for (auto call = more.rbegin(); call != more.rend() && calls.size() < most; ++call) {
      calls.push_back(call->c->bare());
    }
  };
  add(latest);
  for (auto input = inputs.rbegin(); input != inputs.rend() && calls.size() < most; ++input) {
    const Case c = case_from_bytes(op, input->bytes());
    add(calls_for(c));
  }
  std::ranges::reverse(calls);
  return calls;
}

}  // namespace

GuidedRunner::GuidedRunner(Subject& subject, Ledger& ledger, const LibFuzzer& libfuzzer,
                           Operations operations)
    : subject_(subject),
      ledger_(ledger),
      libfuzzer_(libfuzzer),
      triage_(subject, ledger, ledger.origin.settings.triage),
      campaigns_(operations.size()) {
  for (size_t i = 0; i < operations.size(); ++i) campaigns_[i].op = operations[i];
}

/// The targets take turns, and operations get the same shares as they do of generated cases.
void GuidedRunner::run(uint64_t seed, uint64_t block, size_t count,
                       std::optional<Clock::time_point> deadline) {
  SeededChoices seeds(seed, block);
  size_t weights = 0;
  for (const Campaign& campaign : campaigns_) weights += campaign.op->spec().weight;
  for (size_t left = count; left > 0;) {
    Campaign& campaign = campaigns_[turns_++ % campaigns_.size()];
    size_t turn = std::clamp<size_t>(count * campaign.op->spec().weight / weights, 1, left);
    for (left -= turn; turn > 0; --turn) {
      if (ledger_.stop || interrupted()) return;
      if (deadline && Clock::now() > *deadline) {
        // The inputs that the target has run ahead are still judged.
        if (!campaign.is_running() || campaign.fuzzer->waits()) return;
        campaign.fuzzer->pause();
      }
      if (!campaign.is_running()) start(campaign, seeds.below(UINT64_MAX));
      run_input(campaign, turn - 1);
    }
    if (campaign.unsupported >= kUnsupportedBetweenChecks) check_canary(campaign);
  }
}

void GuidedRunner::finish() {
  for (Campaign& campaign : campaigns_) check_canary(campaign);
}

void GuidedRunner::start(Campaign& campaign, uint64_t seed) {
  const Origin& origin = ledger_.origin;
  Launch launch = origin.target.launch;
  launch.command = libfuzzer_.command(origin.target, origin.settings, *campaign.op, seed);
  campaign.past.clear();
  campaign.fuzzer = std::make_unique<Fuzzer>(launch, subject_.hello().emulated, interrupted);
}

/// Judges the target's next input. `more` inputs of this turn follow it.
void GuidedRunner::run_input(Campaign& campaign, size_t more) {
  Fuzzer& fuzzer = *campaign.fuzzer;
  const FuzzerInput input = fuzzer.input();
  const Case c = case_from_bytes(*campaign.op, input.bytes());
  const bool runs = !fuzzer.waits() || admits(campaign, c);
  if (fuzzer.waits()) fuzzer.resume(runs ? &input : nullptr, more, risks(campaign));
  const Verdict verdict = judge_calls(campaign, c, runs ? Role::kOwn : Role::kSkipped);
  if (!runs) return;
  count(c, verdict);
  if (Reference* const reference = subject_.policy().reference.get()) {
    for (const Reference::Failure& failure : reference->take_failed()) {
      Trial trial = subject_.retry(failure);
      if (trial.failed()) triage_.handle(trial, {.counted = false});
    }
  }
  if (!fuzzer.alive()) campaign.fatal.try_emplace(input, c.op->features(c));
  if (verdict.kind == Kind::kPassed && c.after.empty()) campaign.canary = input;
  campaign.unsupported += verdict.kind == Kind::kUnsupported && verdict.why_unsupported.was_sent();
  campaign.past.push_back(input);
  if (campaign.past.size() > kPastInputs) campaign.past.pop_front();
}

/// Triage gets the first failure among the calls of `c`, and the target's death. Returns the first
/// failure, or else the verdict on `c` that is no pass.
Verdict GuidedRunner::judge_calls(Campaign& campaign, const Case& c, Role role) {
  const std::vector<FuzzerCall> calls = calls_for(c);
  double limit = subject_.worker().limit(Timeout::kFull) * time_scale(c);
  if (!campaign.canary) limit = std::max(limit, ledger_.origin.settings.limits.startup);
  std::vector<Observation> seen =
      campaign.fuzzer->observe(role == Role::kSkipped ? 0 : calls.size(), limit);
  Verdict result;
  for (size_t i = 0; i < seen.size(); ++i) {
    const size_t index = std::min(i, calls.size() - 1);
    const Case& call = *calls[index].c;
    const bool died = i + 1 == seen.size() && !campaign.fuzzer->alive();
    if (result.failed() && !died) continue;
    Verdict verdict = role == Role::kCanary ? subject_.judge_again(call, seen[i])
                                            : judge(call, seen[i], subject_.policy());
    if (seen[i].ending == Ending::kUnsupported) {
      if (auto why_unsupported = subject_.exclusion(call, call.op->features(call))) {
        verdict = Verdict::unsupported(std::move(*why_unsupported));
      }
    }
    if (verdict.failed()) {
      Trial failure{call.bare(), calls[index].placement, std::move(seen[i]), verdict};
      symbolize(failure.observation);
      const auto history = [&](size_t most) {
        std::vector<Case> before =
            last_calls(*c.op, campaign.past, std::span(calls).first(index), most);
        // A canary's failure is that it was answered once, and is not now.
        if (role == Role::kCanary) before.insert(before.begin(), c);
        return before;
      };
      const bool counted = role == Role::kOwn && !result.failed();
      triage_.handle(failure, {.counted = counted, .history = history, .costly = died});
      verdict = std::move(failure.verdict);
    }
    if (verdict.failed() ? !result.failed() : &call == &c && result.kind == Kind::kPassed) {
      result = std::move(verdict);
    }
  }
  return result;
}

/// Has a target that says "unsupported" run an input again that it has answered, to see whether it
/// has given up.
void GuidedRunner::check_canary(Campaign& campaign) {
  if (ledger_.stop || interrupted() || !campaign.is_running() || !campaign.fuzzer->waits()) return;
  if (std::exchange(campaign.unsupported, 0) == 0 || !campaign.canary) return;
  campaign.fuzzer->resume(&*campaign.canary, 0, {});
  const Case c = case_from_bytes(*campaign.op, campaign.canary->bytes());
  if (judge_calls(campaign, c, Role::kCanary).failed()) campaign.canary.reset();
}

/// A call that has all the features of one of these may kill the target.
std::vector<FeatureSet> GuidedRunner::risks(const Campaign& campaign) const {
  std::vector<FeatureSet> all;
  const auto add = [&](const FeatureSet& features) {
    const auto covers = [&](const FeatureSet& risk) { return contains(features, risk); };
    if (std::ranges::none_of(all, covers)) all.push_back(features);
  };
  const std::lock_guard lock(ledger_.mutex);
  for (const FindingStore::Match& match : ledger_.fatal()) {
    if (can_kill_target(*match.witness, campaign.op)) add(match.witness->key.needs.features);
  }
  for (const auto& [input, features] : campaign.fatal) add(features);
  return all;
}

/// The costliest witness that may kill the target, and whose needs `c` or its `after` meets.
FindingStore::Match GuidedRunner::risk_of(const Case& c) const {
  for (const Case& earlier : c.after) {
    if (const FindingStore::Match match = risk_of(earlier); match.finding) return match;
  }
  std::optional<Traits> traits;
  FindingStore::Match costliest;
  for (const FindingStore::Match& match : ledger_.fatal()) {
    const Witness& witness = *match.witness;
    if (!can_kill_target(witness, c.op)) continue;
    if (!traits) traits = Traits::of(c);
    if (!witness.key.needs.are_met_by(*traits)) continue;
    if (!costliest.witness || witness.cost > costliest.witness->cost) costliest = match;
  }
  return costliest;
}

/// Whether the target may run the input at which it waits. If not, the input has been counted.
/// A new target has to run its whole corpus again, where a worker is back in milliseconds. So the
/// worker tries a risky case first.
bool GuidedRunner::admits(const Campaign& campaign, const Case& c) {
  Timeout timeout = Timeout::kFull;
  {
    const std::lock_guard lock(ledger_.mutex);
    const FindingStore::Match risk = risk_of(c);
    const double elapsed = timed() ? seconds_since(start_)
                                   : static_cast<double>(ledger_.tally.cases) * kCountedSeconds;
    if (campaign.fatal.contains(campaign.fuzzer->input()) ||
        (risk.witness && risk.witness->cost > kRepeatSeconds + kGuidedRepeatShare * elapsed)) {
      ++ledger_.tally.avoided;
      if (risk.finding) ++risk.finding->avoided;
      return false;
    }
    if (!risk.witness) return true;
    if (risk.witness->key.symptom.is(Fault::Type::kHang)) timeout = Timeout::kShort;
  }
  const Clock::time_point begin = Clock::now();
  std::vector<Case> before = subject_.asked();
  for (const auto& [call, placement] : calls_for(c)) {
    Trial trial = subject_.run(call->bare(), placement, timeout);
    if (!trial.failed()) {
      before.push_back(std::move(trial.c));
      continue;
    }
    const double seconds = timed() ? seconds_since(begin) : trial.hung() ? kRepeatSeconds / 4 : 0;
    triage_.handle(trial, {.timeout = timeout, .history = [&](size_t) { return before; }});
    count(*call, trial.verdict);
    const std::lock_guard lock(ledger_.mutex);
    if (Witness* const risk = risk_of(c).witness) risk->cost += seconds;
    return false;
  }
  return true;
}

void GuidedRunner::count(const Case& c, const Verdict& verdict) {
  const FeatureSet features = c.op->features(c);
  const std::lock_guard lock(ledger_.mutex);
  ledger_.tally.add(c, features, verdict);
}

}  // namespace tensorvet
