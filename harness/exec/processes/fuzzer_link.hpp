#pragma once

// What passes between `fuzz --engine libfuzzer` and a libFuzzer target that it has started.
//
// The target runs as a Process. It puts each input in the shared memory, sends Signal::kReady and
// waits for Signal::kBatch. So the engine always knows the input at hand, whatever kills the
// target, and can hold the target still or steer it away from a fault that is already found.

#include <stdexcept>

#include "core/verdicts/probe.hpp"
#include "exec/processes/wire.hpp"

namespace tensorvet {

/// libFuzzer ignores flags that start with two dashes.
namespace fuzzer_flag {
inline constexpr std::string_view kLinked = "--linked";
/// Do not fuzz: be a worker, so that failures which only sanitizers show can be shrunk.
inline constexpr std::string_view kWorker = "--worker";
inline constexpr std::string_view kPlugin = "--plugin=";
inline constexpr std::string_view kOption = "--option=";
inline constexpr std::string_view kLike = "--like=";
inline constexpr std::string_view kPrecision = "--precision=";
inline constexpr std::string_view kOperation = "--op=";
}  // namespace fuzzer_flag

/// Next to no case takes more choices than this many bytes hold.
inline constexpr size_t kUsefulInputBytes = 256;

struct FuzzerLink {
  static constexpr size_t kMaxInputBytes = 4096;

  static FuzzerLink& in(Shared& shared) {
    return *reinterpret_cast<FuzzerLink*>(shared.reply_area);
  }

  /// The next input.
  size_t size;
  uint8_t input[kMaxInputBytes];
  /// The engine's answer: leave this one out.
  bool skip;

  /// Whether the input that the engine last let run has a verdict, which the rest then holds.
  std::atomic<bool> judged;
  bool passed;
  bool gave_result;
  int64_t elements_judged;
  int64_t elements_free;
  /// Of a failure: which of the input's calls it was, counted from the last, and where.
  bool earlier_call;
  Placement placement;
  /// For each of the operation's rules, one bit for each reading that was shown.
  uint8_t readings[FeatureSet().size()];

  /// What a call did that did not pass, encoded.
  std::byte observation[size_t{1} << 28];

  void put(const Case& c, const Trial& trial) {
    const Operation& op = *c.op;
    const Verdict& verdict = trial.verdict;
    passed = verdict.kind == Kind::kPassed;
    gave_result = verdict.gave_result;
    elements_judged = verdict.elements_judged;
    elements_free = verdict.elements_free;
    earlier_call = trial.failed() && trial.c.after.size() != c.after.size();
    placement = trial.placement;
    std::span<std::byte> area(observation);
    if (trial.failed()) write(area, trial.observation);
    if (verdict.kind == Kind::kUnsupported) {
      const bool refused = verdict.excuse.type == Excuse::Type::kLacksOptional;
      Observation seen{.ending = refused ? Ending::kRejected : Ending::kUnsupported,
                       .message = verdict.excuse.subject,
                       .by_harness = true};
      if (refused && seen.message == kCapsuleKey) seen.events = {Event::kRefusesKind};
      write(area, seen);
    }
    for (size_t i = 0; i < op.spec().rules.size(); ++i) {
      readings[i] = 0;
      for (const ReadingRef& reading : verdict.readings) {
        if (reading.rule == op.spec().rules[i]) readings[i] |= 1U << reading.index;
      }
    }
    judged = true;
  }

  /// A stray write in the target can land here, so nothing is taken on trust.
  Trial get(const Case& c, const Policy& policy) {
    Trial trial{earlier_call && !c.after.empty() ? c.after.back() : c, placement};
    if (!passed) {
      std::span<std::byte> area(observation);
      try {
        read(area, trial.observation);
      } catch (const std::length_error&) {
        trial.observation = Observation::of({Fault::Type::kOverwritesHarness});
      }
      trial.verdict = judge(trial.c, trial.observation, policy);
      return trial;
    }
    const Operation& op = *c.op;
    Verdict& verdict = trial.verdict;
    verdict.gave_result = gave_result;
    verdict.elements_judged = elements_judged;
    verdict.elements_free = elements_free;
    for (size_t i = 0; i < op.spec().rules.size(); ++i) {
      const Rule* const rule = op.spec().rules[i];
      for (size_t index = 0; index < rule->readings.size(); ++index) {
        if (readings[i] >> index & 1) verdict.readings.push_back({rule, index});
      }
    }
    return trial;
  }
};

}  // namespace tensorvet
