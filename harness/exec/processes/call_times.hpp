#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

namespace tensorvet {

/// How long an implementation's small calls take. The few slowest are left out: a loop that hangs
/// on one input takes seconds on the next, and must not pass for the library's own pace.
class CallTimes {
 public:
  /// Notes `calls` that finished, of which one took `seconds` and the others next to nothing.
  void add(int64_t calls, double seconds) {
    calls_ += calls;
    if (seconds < kUnit) return;
    ++slow_[std::min(static_cast<size_t>(std::ilogb(seconds / kUnit)), slow_.size() - 1)];
  }

  /// Notes one of an operation's first calls, which every new process may have to repeat.
  void add_warm_up(double seconds) { warm_up_ = std::max(warm_up_, seconds); }
  double warm_up() const { return warm_up_; }

  /// Seconds within which nearly all calls have finished.
  double usual() const {
    int64_t outliers = 2 + calls_ / 100;
    for (size_t i = slow_.size(); i-- > 0;) {
      outliers -= slow_[i];
      if (outliers < 0) return std::ldexp(2 * kUnit, static_cast<int>(i));
    }
    return 0;
  }

 private:
  static constexpr double kUnit = 0.015;

  int64_t calls_ = 0;
  double warm_up_ = 0;
  /// Entry i counts the calls that took from 2^i to 2^(i+1) units.
  std::array<int64_t, 16> slow_{};
};

}  // namespace tensorvet
