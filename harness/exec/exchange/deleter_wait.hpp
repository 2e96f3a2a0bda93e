#pragma once

#include <algorithm>
#include <cstdint>

namespace tensorvet {

/// How long to wait for a deleter. A consumer may run one at a later call, after a collection of
/// garbage or from another thread, and it leaks only if it never does.
///
/// A wait is a number of steps. The first ones repeat the call, and the later ones pause as well.
/// Counting steps and not seconds keeps a process that was suspended from seeming to leak.
class DeleterWait {
 public:
  static constexpr int64_t kCalls = 1100;
  static constexpr double kPauseSeconds = 0.005;

  /// The steps after which a deleter counts as lost. Once one is, the run is red already, and the
  /// others get little more than any has needed.
  int64_t steps(bool has_threads) const {
    const int64_t full = kCalls + (has_threads ? 200 : 30);
    return leaks_ ? std::min(full, 2 * longest_ + 8) : full;
  }

  /// Whether a call with Placement::samples_checks should wait. Waits may take up half of the run.
  bool can_afford(double seconds_run) const { return longest_ == 0 || 2 * spent_ <= seconds_run; }
  bool has_leaked() const { return leaks_; }

  void note_release(int64_t steps, double seconds) {
    longest_ = std::max(longest_, steps + 1);
    spent_ += seconds;
  }
  void note_leak() { leaks_ = true; }

 private:
  int64_t longest_ = 0;
  double spent_ = 0;
  bool leaks_ = false;
};

}  // namespace tensorvet
