#include "run/session.hpp"

#include <algorithm>
#include <future>
#include <utility>

#include "core/stream.hpp"
#include "run/guided_runner.hpp"
#include "run/interrupt.hpp"
#include "run/progress.hpp"
#include "run/runner.hpp"

namespace tensorvet {
namespace {

/// Past the end of a timed run, this long is left to prove a hang and to finish shrinking.
constexpr double kGraceSeconds = 2;

Clock::time_point in_seconds(double seconds) {
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

}  // namespace

Session::Session(const Settings& settings, Target target)
    : target_(std::move(target)),
      ledger_(settings, target_),
      subject_(target_, settings, [this] { return cancelled(); }) {
  const Hello& hello = subject_.hello();
  ledger_.origin.name = hello.name.empty() ? target_.launch.spec : hello.name;
  ledger_.origin.version = hello.version;
  if (hello.state == Hello::State::kNoDevice) ledger_.skipped = hello.message;
}

bool Session::cancelled() const { return interrupted() || (cutoff_ && Clock::now() > *cutoff_); }

void Session::check(const std::vector<Case>& cases) {
  if (ledger_.skipped) return;
  const Clock::time_point begin = Clock::now();
  const Progress progress(ledger_);
  try {
    Runner(subject_, ledger_, Runner::Mode::kThorough).run(cases);
  } catch (const Cancelled&) {
    ledger_.stop = true;
  }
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
  GuidedRunner runner(subject, ledger_, *plan.libfuzzer, plan.operations,
                      [this] { return cancelled(); });
  while (!over()) {
    const Block block = claim_block(plan);
    if (block.size == 0) return;
    runner.run(plan.seed, block.index, block.size);
  }
}

void Session::fuzz_job(Subject& subject, const FuzzPlan& plan) {
  if (plan.libfuzzer) return guided_job(subject, plan);
  Runner runner(subject, ledger_, plan.cases ? Runner::Mode::kCounted : Runner::Mode::kTimed);
  // The next block is generated while the implementation works on this one.
  std::vector<Case> next;
  const auto prepare = [&] {
    if (!next.empty()) return;
    const Block block = claim_block(plan);
    if (block.size == 0) return;
    next = generate_block(plan.operations, plan.seed, block.index);
    next.resize(block.size);
  };
  for (prepare(); !next.empty() && !over(); prepare()) {
    runner.run(std::exchange(next, {}), deadline_, prepare);
  }
}

void Session::fuzz(const FuzzPlan& plan) {
  ledger_.fuzzed = true;
  if (ledger_.skipped) return;
  const Clock::time_point begin = Clock::now();
  const Settings& settings = ledger_.origin.settings;
  if (plan.seconds) {
    deadline_ = in_seconds(*plan.seconds);
    cutoff_ = in_seconds(std::max(*plan.seconds, std::min(settings.timeout, 4.0)) + kGraceSeconds);
  }
  const Progress progress(ledger_);
  const auto job = [&](bool first) {
    try {
      if (first) return fuzz_job(subject_, plan);
      Subject own(target_, settings, [this] { return cancelled(); });
      fuzz_job(own, plan);
    } catch (const Cancelled&) {
      ledger_.stop = true;
    } catch (...) {
      ledger_.stop = true;
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (unsigned i = 1; i < plan.jobs; ++i)
    others.push_back(std::async(std::launch::async, job, false));
  job(true);
  for (std::future<void>& other : others) other.get();
  deadline_ = cutoff_ = std::nullopt;
  ledger_.seconds += seconds_since(begin);
}

}  // namespace tensorvet
