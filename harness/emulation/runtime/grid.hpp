#pragma once

#include "emulation/runtime/state.hpp"

namespace tensorvet::emulation {

/// The numbers below `count`, in the order that the settings ask for.
class Sequence {
 public:
  explicit Sequence(uint64_t count);

  bool is_done() const { return left_ == 0; }
  uint64_t next() {
    const uint64_t number = at_;
    --left_;
    at_ += step_;
    if (at_ >= count_) at_ -= count_;
    return number;
  }

 private:
  uint64_t count_;
  uint64_t left_;
  uint64_t at_ = 0;
  uint64_t step_ = 1;
};

inline uint64_t volume_of(dim3 size) { return uint64_t{size.x} * size.y * size.z; }

inline uint3 index_of(uint64_t number, dim3 size) {
  if (number < size.x) return {static_cast<unsigned>(number), 0, 0};
  const uint64_t row = number / size.x;
  return {static_cast<unsigned>(number % size.x), static_cast<unsigned>(row % size.y),
          static_cast<unsigned>(row / size.y)};
}

/// One launch.
struct Grid {
  Configuration configuration;
  void (*thread)(void*);
  void* closure;
  Sequence blocks{volume_of(configuration.grid)};
  Sequence threads{volume_of(configuration.block)};
  /// After an atomic function or a fence, one block may be waiting for another.
  bool synchronizes = false;
  unsigned atomics = 0;
  unsigned rereads = 0;

  void run_next_block();
};

/// Null between launches.
inline Grid* running_grid = nullptr;

/// A device gives an unspecified value for an integer divided by 0, where x86-64 raises SIGFPE.
/// This makes such a division in a kernel give all ones. Other processors need nothing.
void tolerate_division_by_zero();

}  // namespace tensorvet::emulation
