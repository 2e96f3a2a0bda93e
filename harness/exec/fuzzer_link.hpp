#pragma once

// What passes between `fuzz --engine libfuzzer` and a libFuzzer target that it has started.
//
// The target runs as a Process. It puts each input in the shared memory, sends Signal::kReady and
// waits for Signal::kBatch. So the engine always knows the input at hand, whatever kills the
// target, and can hold the target still or steer it away from a fault that is already found.

#include <algorithm>

#include "core/verdict.hpp"
#include "exec/wire.hpp"

namespace tensorvet {

/// libFuzzer ignores flags that start with two dashes.
namespace fuzzer_flag {
inline constexpr std::string_view kLinked = "--linked";
/// Do not fuzz: be a worker, so that failures which only sanitizers show can be shrunk.
inline constexpr std::string_view kWorker = "--worker";
inline constexpr std::string_view kPlugin = "--plugin=";
inline constexpr std::string_view kOption = "--option=";
inline constexpr std::string_view kLike = "--like=";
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
  Kind kind;
  int64_t elements_judged;
  int64_t elements_free;
  char summary[256];
  /// For each of the operation's rules, one bit for each reading that was shown.
  uint8_t readings[FeatureSet().size()];

  void put(const Operation& op, const Verdict& verdict) {
    kind = verdict.kind;
    elements_judged = verdict.elements_judged;
    elements_free = verdict.elements_free;
    summary[verdict.summary.copy(summary, sizeof summary - 1)] = '\0';
    for (size_t i = 0; i < op.spec().rules.size(); ++i) {
      readings[i] = 0;
      for (const ReadingRef& reading : verdict.readings) {
        if (reading.rule == op.spec().rules[i]) readings[i] |= 1U << reading.index;
      }
    }
    judged = true;
  }

  /// A stray write in the target can land here, so nothing is taken on trust.
  Verdict get(const Operation& op) const {
    Verdict verdict{.kind = std::min(kind, Kind::kCrash),
                    .summary = {summary, std::find(summary, std::end(summary), '\0')},
                    .elements_judged = elements_judged,
                    .elements_free = elements_free};
    for (size_t i = 0; i < op.spec().rules.size(); ++i) {
      const Rule* const rule = op.spec().rules[i];
      for (size_t index = 0; index < rule->readings.size(); ++index) {
        if (readings[i] >> index & 1) verdict.readings.push_back({rule, index});
      }
    }
    return verdict;
  }
};

}  // namespace tensorvet
