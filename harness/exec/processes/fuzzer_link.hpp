#pragma once

// What passes between `fuzz --engine libfuzzer` and a libFuzzer target that it has started.
//
// The target runs as a Process, and judges nothing. It appends each input to the reply area, and
// then what each call of that input did. Shared::done counts those records. The command judges them
// as they come, and knows the input at hand if the target dies.
//
// The target waits for the command only at the end of a batch, and before an input that may kill
// it. It then sends Signal::kReady, and Signal::kBatch lets it go on.

#include <algorithm>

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
inline constexpr std::string_view kDefine = "--define=";
}  // namespace fuzzer_flag

/// Next to no case takes more choices than this many bytes hold.
inline constexpr size_t kUsefulInputBytes = 256;

struct FuzzerInput {
  static FuzzerInput of(std::span<const uint8_t> given) {
    FuzzerInput input{std::min(given.size(), kUsefulInputBytes)};
    std::copy_n(given.begin(), input.size, input.data.begin());
    return input;
  }
  /// A stray write in the target may have changed the size.
  std::span<const uint8_t> bytes() const { return {data.data(), std::min(size, data.size())}; }
  auto operator<=>(const FuzzerInput&) const = default;

  size_t size = 0;
  std::array<uint8_t, kUsefulInputBytes> data{};
};

/// What the command tells a target that waits. It lies in the request area.
struct FuzzerLink {
  static FuzzerLink& in(Shared& shared) {
    return *reinterpret_cast<FuzzerLink*>(shared.request_area);
  }

  /// The input at which the target waits. The command may replace it, or have it skipped.
  FuzzerInput input;
  bool skip;
  /// How many inputs the target may run after that one.
  size_t more;
  /// It waits before any call that has all the features of one of these.
  size_t risk_count;
  std::array<FeatureSet, 64> risks;
};

struct FuzzerCall {
  const Case* c;
  Placement placement;
};

/// The calls that a target makes for the case of one input, in order.
inline std::vector<FuzzerCall> calls_for(const Case& c) {
  std::vector<FuzzerCall> calls;
  for (const bool front : {false, true}) {
    for (const Case& earlier : c.after) calls.push_back({&earlier, {front}});
    calls.push_back({&c, {front}});
  }
  return calls;
}

}  // namespace tensorvet
