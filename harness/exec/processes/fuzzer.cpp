#include "exec/processes/fuzzer.hpp"

#include <cmath>
#include <cstring>
#include <stdexcept>

#include "core/error.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr int kPollMilliseconds = 2;
/// A sanitizer may take this long to name the frames of its report.
constexpr double kReportSeconds = 30;

}  // namespace

Fuzzer::Fuzzer(const Launch& launch, bool emulated, std::function<bool()> cancelled)
    : emulated_(emulated),
      cancelled_(std::move(cancelled)),
      process_(std::in_place, launch.command, launch.show_output) {
  if (next_input()) return;
  throw SetupError("cannot fuzz " + launch.spec + ": " + launch.command[0] + " " +
                   death_text(process_->death().fault) + " while starting\n" + process_->output());
}

/// False if the target waits, dies or hangs before it has written another record.
bool Fuzzer::await_record(double timeout) {
  const Shared& shared = process_->shared();
  // Time is counted in polls, so that suspending the command does not look like a hang.
  for (double waited = 0; shared.done <= records_read_; waited += kPollMilliseconds / 1000.0) {
    if (state_ != State::kRuns) return false;
    if (const std::optional<Signal> signal = process_->wait(kPollMilliseconds)) {
      state_ = signal == Signal::kReady ? State::kWaits : State::kDead;
    } else if (waited > timeout + (shared.trace.taken ? kReportSeconds : 0) &&
               shared.done <= records_read_) {
      state_ = State::kHangs;
    }
    if ((state_ == State::kDead && process_->pass_on_outside_signal()) || cancelled_()) {
      throw Cancelled{};
    }
  }
  ++records_read_;
  return true;
}

/// False if the target has died. Between two inputs only libFuzzer runs, so there is no time limit.
bool Fuzzer::next_input() {
  waits_ = !await_record(INFINITY);
  if (waits_) {
    input_ = FuzzerLink::in(process_->shared()).input;
    return state_ == State::kWaits;
  }
  if (unread_.size() < sizeof input_) throw std::length_error("no input");
  std::memcpy(&input_, unread_.data(), sizeof input_);
  unread_ = unread_.subspan(sizeof input_);
  return true;
}

void Fuzzer::resume(const FuzzerInput* input, size_t more, std::span<const FeatureSet> risks) {
  Shared& shared = process_->shared();
  FuzzerLink& link = FuzzerLink::in(shared);
  if (input) link.input = *input;
  link.skip = !input;
  link.more = risks.size() <= link.risks.size() ? more : 0;
  link.risk_count = std::min(risks.size(), link.risks.size());
  std::copy_n(risks.begin(), link.risk_count, link.risks.begin());
  shared.done = records_read_ = 0;
  shared.stop = false;
  unread_ = shared.reply_area;
  state_ = State::kRuns;
  process_->tidy(0);
  process_->send(Signal::kBatch);
}

Observation Fuzzer::ending(double timeout) const {
  // A target that waits in the middle of an input has lost count of its records.
  if (state_ == State::kWaits) return Observation::of({Fault::Type::kOverwritesHarness});
  if (state_ == State::kHangs) {
    return Observation::of({.type = Fault::Type::kHang, .seconds = timeout});
  }
  Observation seen = process_->death();
  if (emulated_) seen.kernel = std::make_shared<KernelReport>(process_->shared().kernel);
  return seen;
}

std::vector<Observation> Fuzzer::observe(size_t calls, double timeout) {
  std::vector<Observation> all;
  std::optional<Observation> last;
  try {
    for (Observation seen; all.size() < calls && await_record(timeout); seen = {}) {
      read(unread_, seen);
      all.push_back(std::move(seen));
    }
    if (all.size() < calls || !next_input()) last = ending(timeout);
  } catch (const std::length_error&) {
    last = Observation::of({Fault::Type::kOverwritesHarness});
  }
  if (last) {
    all.push_back(std::move(*last));
    process_.reset();
  }
  return all;
}

}  // namespace tensorvet
