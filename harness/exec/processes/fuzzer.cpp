#include "exec/processes/fuzzer.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr int kPollMilliseconds = 10;

}  // namespace

Fuzzer::Fuzzer(const Launch& launch, std::function<bool()> cancelled)
    : cancelled_(std::move(cancelled)),
      process_(launch.command, launch.show_output),
      link_(FuzzerLink::in(process_.shared())) {
  advance(std::nullopt);
  if (alive_) return;
  throw SetupError("cannot fuzz " + launch.spec + ": " + launch.command[0] + " " +
                   death_text(process_.death().fault) + " while starting\n" + process_.output());
}

std::vector<uint8_t> Fuzzer::input() const {
  return {link_.input, link_.input + std::min(link_.size, sizeof link_.input)};
}

void Fuzzer::replace_input(std::span<const uint8_t> bytes) {
  link_.size = bytes.size();
  std::copy(bytes.begin(), bytes.end(), link_.input);
}

/// Waits for the next input, or for the target's end. Returns false if the time runs out first.
bool Fuzzer::advance(std::optional<double> timeout) {
  // Time is counted in ticks, so that a suspended supervisor blames no one when it resumes.
  for (double waited = 0;; waited += kPollMilliseconds / 1000.0) {
    if (const std::optional<Signal> signal = process_.wait(kPollMilliseconds)) {
      alive_ = signal == Signal::kReady;
      if (!alive_ && (process_.pass_on_outside_signal() || cancelled_())) throw Cancelled{};
      return true;
    }
    if (cancelled_()) throw Cancelled{};
    if (timeout && waited > *timeout && !link_.judged) return alive_ = false;
  }
}

void Fuzzer::skip() {
  link_.skip = true;
  process_.send(Signal::kBatch);
  advance(std::nullopt);
}

Trial Fuzzer::run(const Case& c, const Policy& policy, double timeout) {
  process_.tidy(0);
  link_.skip = link_.judged = false;
  process_.send(Signal::kBatch);
  const bool answered = advance(timeout);
  if (link_.judged && alive_) return link_.get(c, policy);
  Trial trial{c};
  trial.observation = answered ? process_.death()
                               : Observation::of({.type = Fault::Type::kHang, .seconds = timeout});
  trial.verdict = judge(c, trial.observation, policy);
  return trial;
}

}  // namespace tensorvet
