#pragma once

#include "exec/processes/fuzzer_link.hpp"
#include "exec/processes/worker.hpp"

namespace tensorvet {

/// The command's handle on one running libFuzzer target. It reads the target's inputs one by one,
/// while the target may be further on. Each function that waits may throw Cancelled.
class Fuzzer {
 public:
  /// Throws SetupError if the target ends before it has an input.
  Fuzzer(const Launch& launch, bool emulated, std::function<bool()> cancelled);

  /// False once the target's death or hang has been returned.
  bool alive() const { return process_.has_value(); }
  const FuzzerInput& input() const { return input_; }
  /// Whether the target waits for resume() before it runs input().
  bool waits() const { return waits_; }

  /// Has the target run `input`, if there is one, in place of its own. It then runs up to `more`
  /// further inputs, but none with a call that has all the features of one of the `risks`.
  void resume(const FuzzerInput* input, size_t more, std::span<const FeatureSet> risks);
  /// Has the target wait at its next input.
  void pause() { process_->shared().stop = true; }
  /// Returns what the `calls` of the input at hand did, and moves on to the next input. If the
  /// target dies, or a call takes `timeout` seconds, that is the last observation. A death after
  /// the last call is one observation more than there are calls.
  std::vector<Observation> observe(size_t calls, double timeout);

 private:
  enum class State : uint8_t { kRuns, kWaits, kDead, kHangs };

  bool await_record(double timeout);
  bool next_input();
  Observation ending(double timeout) const;

  bool emulated_;
  std::function<bool()> cancelled_;
  std::optional<Process> process_;
  /// Of the target itself, which may be past the input at hand.
  State state_ = State::kRuns;
  std::span<std::byte> unread_;
  uint32_t records_read_ = 0;
  FuzzerInput input_;
  bool waits_ = false;
};

}  // namespace tensorvet
