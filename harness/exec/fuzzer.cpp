#include "exec/fuzzer.hpp"

#include <cstring>

#include "core/error.hpp"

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
                   process_.ending() + " while starting\n" + process_.output());
}

std::vector<uint8_t> Fuzzer::input() const {
  return {link_.input, link_.input + std::min(link_.size, sizeof link_.input)};
}

/// Waits for the next input, or for the target's end. Returns false if the time runs out first.
bool Fuzzer::advance(std::optional<double> timeout) {
  // Time is counted in ticks, so that a suspended supervisor blames no one when it resumes.
  for (double waited = 0;; waited += kPollMilliseconds / 1000.0) {
    if (const std::optional<Signal> signal = process_.wait(kPollMilliseconds)) {
      alive_ = signal == Signal::kReady;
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

Verdict Fuzzer::run(const Case& c, double timeout) {
  process_.tidy(0);
  link_.skip = link_.judged = false;
  process_.send(Signal::kBatch);
  if (!advance(timeout)) return judge(c, {.status = Status::kTimedOut, .message = "hangs"});
  if (link_.judged) return link_.get(*c.op);
  const Shared& shared = process_.shared();
  const std::string fault(shared.fault, strnlen(shared.fault, sizeof shared.fault));
  if (!fault.empty()) return judge(c, {.status = Status::kMemoryFault, .message = fault});
  return judge(c, {.status = Status::kCrashed, .message = process_.ending()});
}

}  // namespace tensorvet
