#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace tensorvet {

/// Keeps the calls of this process from taking much more memory than it had before them, and notes
/// when an allocation fails for that.
class MemoryBound {
 public:
  static constexpr uint64_t kHeadroomBytes = uint64_t{2} << 30;

  /// `reached` is set by each allocation that fails while the bound is on.
  explicit MemoryBound(std::atomic<bool>& reached);

  void turn(bool on);
  /// Whether the process has kept so much that later calls have little room.
  bool is_crowded() const;

 private:
  /// While the bound is on: the limit before that, and the bytes that the process had then.
  std::optional<uint64_t> old_limit_;
  uint64_t base_ = 0;
};

}  // namespace tensorvet
