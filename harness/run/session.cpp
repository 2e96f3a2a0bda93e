#include "run/session.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "core/cases/stream.hpp"
#include "core/error.hpp"
#include "core/parts.hpp"
#include "run/extra_cases.hpp"
#include "run/guided_runner.hpp"
#include "run/interrupt.hpp"
#include "run/progress.hpp"
#include "run/runner.hpp"

namespace tensorvet {
namespace {

/// A survey normally ends by its count of cases. On a slow implementation it ends after this long,
/// or after as long as the run took if that is more. A run by count allows several times that, so
/// that the clock seldom decides.
constexpr double kLeastSurveySeconds = 20;
constexpr double kCountedSurveyFactor = 6;

Clock::time_point in_seconds(double seconds) {
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

Session::Session(const Settings& settings, Target target)
    : target_(std::move(target)),
      ledger_(settings, target_),
      subject_(target_, settings, interrupted) {
  const Hello& hello = subject_.hello();
  ledger_.origin.name = hello.name.empty() ? target_.launch.spec : hello.name;
  ledger_.origin.version = hello.version;
  ledger_.origin.emulated = hello.emulated;
  ledger_.origin.policy = subject_.policy();
  if (hello.state == Hello::State::kNoDevice) ledger_.skipped = hello.message;
  if (!settings.baseline || ledger_.skipped) return;
  const Hello& old = before_.emplace(*settings.baseline, settings, interrupted).hello();
  if (old.state == Hello::State::kNoDevice) {
    throw SetupError("the baseline cannot run: " + old.message);
  }
  ledger_.baseline = &baseline_.emplace(*before_);
}

void Session::guard(const std::function<void()>& work) {
  try {
    return work();
  } catch (const Cancelled&) {
    ledger_.stop = true;
  } catch (const std::exception& error) {
    const auto* const setup = dynamic_cast<const SetupError*>(&error);
    const std::string hint = setup && !setup->hint().empty() ? "; " + setup->hint() : "";
    const std::lock_guard lock(ledger_.mutex);
    ledger_.errors.insert(error.what() + hint);
    ledger_.stop = true;
  }
}

Session::Fitted Session::try_examples(Operations selected) {
  const Calls call = [&](std::span<const Case> cases) {
    std::vector<Job> jobs;
    for (const Case& c : cases) jobs.push_back({&c, {}});
    std::vector<Observation> all;
    while (all.size() < jobs.size()) {
      std::ranges::copy(subject_.worker().run(std::span(jobs).subspan(all.size())),
                        std::back_inserter(all));
    }
    return all;
  };
  Fitted by_id;
  for (const Operation* op : selected) {
    std::vector<const ExampleCall*> own;
    for (const ExampleCall& example : ledger_.origin.settings.examples) {
      if (example.c.op == op) own.push_back(&example);
    }
    std::vector<FittedExample> fitted = fit_examples(own, call);
    std::vector<ExampleCall> taken;
    for (size_t i = 0; i < own.size(); ++i) {
      if (fitted[i].answered) taken.emplace_back(*own[i]).c = *fitted[i].answered;
      by_id[own[i]->c.id] = std::move(fitted[i]);
    }
    if (!taken.empty()) subject_.take_examples(*op, std::move(taken));
  }
  // The run cannot repeat these calls, so no state of theirs may remain.
  if (!by_id.empty()) subject_.refresh();
  return by_id;
}

std::vector<Case> Session::with_fitted_examples(const std::vector<Case>& cases,
                                                Operations selected) {
  Fitted fitted = try_examples(selected);
  std::vector<Case> runnable;
  const std::lock_guard lock(ledger_.mutex);
  for (const Case& c : cases) {
    const auto found = fitted.find(c.id);
    if (found == fitted.end()) {
      runnable.push_back(c);
    } else if (found->second.judged) {
      runnable.push_back(std::move(*found->second.judged));
    } else {
      ledger_.tally.add(c, c.op->features(c), Verdict::unsupported(found->second.why_not));
    }
  }
  return runnable;
}

void Session::run_faulting(const Fitted& fitted) {
  std::vector<Case> cases;
  for (const auto& [id, example] : fitted) {
    if (example.faults) cases.push_back(*example.answered);
  }
  Runner(subject_, ledger_, Runner::Mode::kThorough, Runner::Counts::kFailures)
      .run(Queue(std::move(cases)));
}

void Session::count_lacking(const Fitted& fitted) {
  const std::lock_guard lock(ledger_.mutex);
  for (const ExampleCall& example : ledger_.origin.settings.examples) {
    const Operation* const op = example.c.op;
    if (!fitted.contains(example.c.id) || subject_.aim_at(*op).examples ||
        std::ranges::count(ledger_.missing, op) != 0)
      continue;
    ledger_.missing.push_back(op);
    ledger_.tally.add(example.c.bare(), {}, Verdict::unsupported(fitted.at(example.c.id).why_not));
  }
}

void Session::replay_witnesses(Operations selected) {
  ledger_.witnesses =
      Triage(subject_, ledger_, ledger_.origin.settings.triage).replay_known(selected);
  if (!ledger_.known.entries().empty()) subject_.refresh();
}

void Session::conclude(Operations selected, uint64_t seed, double seconds) {
  const TriageOptions& triage = ledger_.origin.settings.triage;
  guard([&] {
    if (!triage.exact) return run_controls(subject_, ledger_);
    record_controls(subject_, ledger_, selected);
    const double factor = triage.timed ? 1 : kCountedSurveyFactor;
    if (triage.shrink)
      survey(subject_, ledger_, seed, factor * std::max(seconds, kLeastSurveySeconds));
    for (Finding& finding : ledger_.findings) {
      if (finding.known) continue;
      for (Witness& witness : finding.witnesses) witness.controls = controls_for(witness, subject_);
    }
  });
  const std::lock_guard lock(ledger_.mutex);
  ledger_.close();
}

Verdict Session::try_case(const Case& c) {
  Verdict verdict = Verdict::unsupported({});
  guard([&] {
    Trial trial = subject_.run(c, {});
    verdict = trial.verdict;
    if (!trial.failed()) return;
    Triage(subject_, ledger_, ledger_.origin.settings.triage).handle(trial, {.counted = false});
  });
  return verdict;
}

void Session::check(const std::vector<Case>& cases, Operations grown,
                    std::span<const Rule* const> rules) {
  if (ledger_.skipped) return;
  const Clock::time_point begin = Clock::now();
  const Progress progress(ledger_);
  std::vector<const Operation*> selected;
  for (const Case& c : cases) {
    if (std::ranges::count(selected, c.op) == 0) selected.push_back(c.op);
  }
  guard([&] {
    std::vector<Case> runnable = with_fitted_examples(cases, selected);
    replay_witnesses(selected);
    Runner runner(subject_, ledger_, Runner::Mode::kThorough);
    runner.run(Queue(std::move(runnable)));
    for (const Operation* op : grown) {
      const auto wanted = rules.empty() ? FeatureSet() : features_about(*op, rules);
      if (wanted)
        runner.run(Queue(op->part<LargeCases>().large_cases({subject_.undeclared(*op), *wanted})));
    }
    runner.finish();
  });
  conclude(selected, 0, seconds_since(begin));
  ledger_.seconds += seconds_since(begin);
}

bool Session::over() const {
  return ledger_.stop || interrupted() || (deadline_ && Clock::now() > *deadline_);
}

Session::Block Session::claim_block(const FuzzPlan& plan) {
  const uint64_t index = next_block_++;
  const auto left = plan.cases.value_or(INT64_MAX) - static_cast<int64_t>(index * kBlockCases);
  return {index, static_cast<size_t>(std::clamp<int64_t>(left, 0, kBlockCases))};
}

void Session::guided_job(Subject& subject, const FuzzPlan& plan) {
  GuidedRunner runner(subject, ledger_, *plan.libfuzzer, plan.operations);
  while (!over()) {
    const Block block = claim_block(plan);
    if (block.size == 0) break;
    runner.run(plan.seed, block.index, block.size, deadline_);
  }
  runner.finish();
}

std::vector<Stream::Source> Session::sources_for(const FuzzPlan& plan) {
  std::vector<Stream::Source> sources;
  for (const Operation* op : plan.operations) {
    const auto wanted = plan.rules.empty() ? FeatureSet() : features_about(*op, plan.rules);
    const bool has_source = !op->spec().from_examples || subject_.aim_at(*op).examples;
    if (wanted && has_source) sources.push_back(subject_.source_of(*op, *wanted));
  }
  std::vector<const Operation*> missing;
  if (!plan.named) guard([&] { missing = missing_operations(sources, plan, subject_, ledger_); });
  // If it lacks them all, the run goes ahead so that it can give the reasons.
  if (missing.size() == sources.size()) missing.clear();
  std::erase_if(sources, [&](auto& source) { return std::ranges::count(missing, source.op); });
  std::ranges::copy(missing, std::back_inserter(ledger_.missing));
  return sources;
}

void Session::fuzz_job(Subject& subject, const FuzzPlan& plan, const Stream& stream) {
  if (plan.libfuzzer) return guided_job(subject, plan);
  Runner runner(subject, ledger_, plan.cases ? Runner::Mode::kCounted : Runner::Mode::kTimed);
  // The next block is generated while the implementation works on this one.
  Queue next;
  const auto prepare = [&] {
    if (!next.cases.empty()) return;
    const Block block = claim_block(plan);
    if (block.size == 0) return;
    const auto source = [&stream, index = block.index] { return stream.block(index); };
    std::vector<Case> cases = source();
    cases.resize(block.size);
    next = Queue(std::move(cases), source);
  };
  for (prepare(); !over() && !next.cases.empty(); prepare()) {
    runner.run(std::exchange(next, {}), deadline_, prepare);
  }
  runner.finish();
}

void Session::fuzz(FuzzPlan plan) {
  ledger_.fuzzed = true;
  if (ledger_.skipped) return;
  const Clock::time_point begin = Clock::now();
  const Progress progress(ledger_);
  const Operations selected = plan.operations;
  Fitted fitted;
  guard([&] {
    fitted = try_examples(selected);
    replay_witnesses(selected);
    run_faulting(fitted);
  });
  const std::vector<Stream::Source> sources = sources_for(plan);
  const Stream stream(sources, plan.seed, plan.shapes);
  if (stream.empty() && fitted.empty() && !ledger_.stop) {
    throw SetupError("no case that " + ledger_.origin.name +
                         " declares support for can be generated for this --rule",
                     "`tensorvet check --rule` runs the suite's cases");
  }
  std::vector<const Operation*> present(sources.size());
  std::ranges::transform(sources, present.begin(), &Stream::Source::op);
  plan.operations = present;
  if (plan.cases) *plan.cases -= ledger_.tally.cases;
  if (plan.seconds) deadline_ = in_seconds(*plan.seconds);
  const auto job = [&](bool first) {
    if (stream.empty()) return;
    guard([&] {
      if (first) return fuzz_job(subject_, plan, stream);
      Subject own(target_, ledger_.origin.settings, interrupted);
      fuzz_job(own, plan, stream);
    });
  };
  std::vector<std::future<void>> others;
  for (unsigned i = 1; i < plan.jobs; ++i)
    others.push_back(std::async(std::launch::async, job, false));
  job(true);
  for (std::future<void>& other : others) other.get();
  deadline_.reset();
  count_lacking(fitted);
  conclude(selected, plan.seed, seconds_since(begin));
  ledger_.seconds += seconds_since(begin);
}

}  // namespace tensorvet
