#pragma once

#include <algorithm>
#include <bit>

#include "core/observation.hpp"

namespace tensorvet {

/// Which generated cases run with the heap guarded. A guarded block costs as much as a small call
/// does, so most small cases go without. Only counts decide, so a seed gives the same choice on any
/// machine.
class HeapShare {
 public:
  /// A run begins with all of its cases, and thins them out to one in so many.
  static constexpr size_t kSparsest = 64;
  /// A case with an input of so many elements takes long enough to be worth guarding always.
  static constexpr int64_t kLargeElements = 1 << 14;

  void begin_block() { ++blocks_; }
  /// From now on, every case is guarded if this shows that the implementation damages its heap.
  void note(const Observation& seen) {
    damaged_ |= seen.misuses_heap_block() || seen.shows_damaged_heap();
  }

  /// `index` is the case's place in its block.
  bool guards(const Case& c, size_t index) const {
    const size_t stride = std::bit_floor(std::clamp<size_t>(blocks_ * blocks_ / 2, 1, kSparsest));
    const auto is_large = [](const Tensor& t) { return storage_size(t) >= kLargeElements; };
    // The offset moves, since a case's place decides its operation and its side.
    return damaged_ || (index + blocks_) % stride == 0 || std::ranges::any_of(c.inputs, is_large);
  }

 private:
  size_t blocks_ = 0;
  bool damaged_ = false;
};

}  // namespace tensorvet
