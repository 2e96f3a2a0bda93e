#pragma once

#include <algorithm>
#include <cstdint>

namespace tensorvet {

/// Tells a leak from a cache that levels off, by repeating one call in rounds. The heap must grow
/// in every round until the repeats are enough for proof.
class Growth {
 public:
  enum class Result : uint8_t { kOpen, kLevels, kLeaks, kTooSlow };

  /// More than the entries of a cache that would keep something of every call, equal ones too.
  static constexpr int64_t kCalls = 5000;
  /// What suffices where those would take more than kSeconds.
  static constexpr int64_t kSlowCalls = 1000;
  static constexpr double kSeconds = 5;
  /// What kSlowCalls may take.
  static constexpr double kMaxSeconds = 20;
  /// So much growth is proof too, before it exhausts the machine.
  static constexpr int64_t kBytes = int64_t{1} << 30;

  /// One round is enough where the same allocation has been shown to leak before.
  Growth(int64_t bytes_per_call, bool is_proven)
      : needed_(is_proven ? 1 : std::min(kCalls, kBytes / std::max<int64_t>(bytes_per_call, 1))) {}

  /// The calls of the next round.
  int64_t round() const { return std::clamp<int64_t>(calls_, 8, 256); }

  /// Takes the blocks that a round has added, and the time that all rounds have taken.
  Result add_round(int64_t blocks, double seconds) {
    // Half, since another thread may free some meanwhile.
    if (2 * blocks < round()) return Result::kLevels;
    calls_ += round();
    if (calls_ >= needed_ || (calls_ >= kSlowCalls && seconds > kSeconds)) return Result::kLeaks;
    const auto share =
        static_cast<double>(calls_) / static_cast<double>(std::min(kSlowCalls, needed_));
    return seconds > 1 && seconds > share * kMaxSeconds ? Result::kTooSlow : Result::kOpen;
  }

 private:
  int64_t needed_;
  int64_t calls_ = 0;
};

}  // namespace tensorvet
