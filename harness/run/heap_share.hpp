#pragma once

#include <functional>

#include "core/verdicts/probe.hpp"

namespace tensorvet {

/// Which generated cases run with the heap guarded. A guarded block costs as much as a small call
/// does, so most small cases go without. Only counts decide, so a seed gives the same choice on any
/// machine.
class HeapShare {
 public:
  /// A run begins with all of its cases, and thins them out to one in so many.
  static constexpr size_t kSparsest = 64;
  /// One in so many of those has all of its small blocks guarded too.
  static constexpr size_t kWholeOdds = 16;
  /// A case with an input of so many elements takes long enough to be worth guarding always.
  static constexpr int64_t kLargeElements = 1 << 14;

  void begin_block() { ++blocks_; }
  /// From now on, every case is guarded if this shows that the implementation damages its heap.
  void note(const Observation& seen) {
    damaged_ |= seen.misuses_heap_block() || seen.shows_damaged_heap();
  }
  /// `index` is the case's place in its block.
  void choose(const Case& c, size_t index, Placement& placement) const;

  /// A call that was not guarded may damage the heap, and a later one die of it. If a death does
  /// not recur, this puts the latest of the calls before it that misuses a block in its place.
  void blame_earlier_call(Trial& failure, Probe& probe,
                          const std::function<std::vector<Case>()>& earlier);

 private:
  size_t blocks_ = 0;
  bool damaged_ = false;
  /// The deaths that have been looked into.
  std::vector<Stack> examined_;
};

}  // namespace tensorvet
