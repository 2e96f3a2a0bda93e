// Cooperative groups: the block, its tiles up to a warp, and the lanes that run together.
#pragma once

#include "cuda_runtime.h"

#ifdef __CUDACC__
#define TENSORVET_HERE \
  tensorvet::emulation::Site site = tensorvet::emulation::Site(__builtin_FILE(), __builtin_LINE())

namespace cooperative_groups {

class thread_group {
 public:
  /// The caller's whole block, or those lanes of its warp.
  thread_group() = default;
  explicit thread_group(unsigned lanes) : mask(lanes) {}

  void sync(TENSORVET_HERE) const { mask != 0 ? __syncwarp(mask) : __syncthreads(site); }
  unsigned long long num_threads() const {
    return mask != 0 ? __popc(mask) : blockDim.x * blockDim.y * blockDim.z;
  }
  unsigned long long size() const { return num_threads(); }
  unsigned long long thread_rank() const {
    const unsigned rank = tensorvet::emulation::rank_in_block();
    return mask != 0 ? __popc(mask & ((1U << rank % warpSize) - 1)) : rank;
  }

  /// 0 for the block.
  unsigned mask = 0;
};

class thread_block : public thread_group {
 public:
  static void sync(TENSORVET_HERE) { __syncthreads(site); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static unsigned thread_rank() { return tensorvet::emulation::rank_in_block(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

class grid_group {
 public:
  template <class Never = void>
  void sync() const {
    static_assert(!std::is_void_v<Never>,
                  "the CUDA emulation does not cover a barrier of the grid");
  }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long block_rank() {
    return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long num_threads() { return num_blocks() * thread_block::size(); }
  static unsigned long long size() { return num_threads(); }
  static unsigned long long thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
};

/// Any lanes of one warp. Its functions count them by their ranks.
class coalesced_group : public thread_group {
 public:
  explicit coalesced_group(unsigned lanes, unsigned rank = 0, unsigned count = 1)
      : thread_group(lanes), meta_rank_(rank), meta_size_(count) {}

  unsigned num_threads() const { return __popc(mask); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const { return static_cast<unsigned>(thread_group::thread_rank()); }
  unsigned meta_group_rank() const { return meta_rank_; }
  unsigned meta_group_size() const { return meta_size_; }

  template <class T>
  T shfl(T value, unsigned rank) const {
    const tensorvet::emulation::LaneValues<T> values(mask, value);
    const unsigned source = __fns(mask, 0, static_cast<int>(rank % size()) + 1);
    if ((values.present() >> source & 1) == 0) tensorvet::emulation::note_absent_lane();
    return values[source];
  }
  template <class T>
  T shfl_down(T value, unsigned delta) const {
    return shfl(value, thread_rank() + (delta < size() - thread_rank() ? delta : 0));
  }
  template <class T>
  T shfl_up(T value, unsigned delta) const {
    return shfl(value, thread_rank() - (delta <= thread_rank() ? delta : 0));
  }
  int any(int vote) const { return __any_sync(mask, vote); }
  int all(int vote) const { return __all_sync(mask, vote); }
  unsigned ballot(int vote) const { return by_rank(__ballot_sync(mask, vote)); }
  template <class T>
  unsigned match_any(T value) const {
    return by_rank(__match_any_sync(mask, value));
  }
  template <class T>
  unsigned match_all(T value, int& same) const {
    return by_rank(__match_all_sync(mask, value, &same));
  }

 private:
  unsigned by_rank(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned left = mask, rank = 0; left != 0; left &= left - 1, ++rank)
      ranks |= unsigned{(lanes & left & -left) != 0} << rank;
    return ranks;
  }

  unsigned meta_rank_;
  unsigned meta_size_;
};

inline coalesced_group tiled_partition(const thread_group& parent, unsigned size) {
  const auto rank = static_cast<unsigned>(parent.thread_rank());
  unsigned lanes = parent.mask != 0 ? parent.mask : ~0U;
  unsigned tile = 0;
  for (unsigned i = 0; i < (rank % warpSize / size + 1) * size; ++i, lanes &= lanes - 1) {
    if (i >= rank % warpSize / size * size) tile |= lanes & -lanes;
  }
  return coalesced_group(tile, rank / size, static_cast<unsigned>(parent.size() + size - 1) / size);
}

template <unsigned kSize, class Parent = void>
class thread_block_tile : public coalesced_group {
  static_assert(kSize <= warpSize, "the CUDA emulation does not cover a tile of several warps");

 public:
  explicit thread_block_tile(const coalesced_group& lanes) : coalesced_group(lanes) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<kSize, Other>& tile) : coalesced_group(tile) {}

  static constexpr unsigned num_threads() { return kSize; }
  static constexpr unsigned size() { return kSize; }
  static unsigned thread_rank() { return tensorvet::emulation::rank_in_block() % kSize; }
  template <class T>
  T shfl_xor(T value, unsigned bits) const {
    return shfl(value, thread_rank() ^ bits);
  }
};

template <unsigned kSize, class Parent>
thread_block_tile<kSize, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<kSize, Parent>(tiled_partition(parent, kSize));
}

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }
inline coalesced_group coalesced_threads(TENSORVET_HERE) {
  return coalesced_group(__activemask(site));
}
template <class Label>
coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  return coalesced_group(__match_any_sync(parent.mask, label));
}
inline coalesced_group binary_partition(const coalesced_group& parent, bool side) {
  return coalesced_group(__match_any_sync(parent.mask, side), side, 2);
}

inline void sync(const thread_group& group, TENSORVET_HERE) { group.sync(site); }
inline void synchronize(const thread_group& group, TENSORVET_HERE) { group.sync(site); }
template <class Group>
auto thread_rank(const Group& group) {
  return group.thread_rank();
}
template <class Group>
auto group_size(const Group& group) {
  return group.size();
}

// NOLINTBEGIN(bugprone-macro-parentheses): the macro takes a name.
#define TENSORVET_FUNCTOR(name, result)             \
  template <class T>                                \
  struct name {                                     \
    T operator()(T a, T b) const { return result; } \
  };
TENSORVET_FUNCTOR(plus, tensorvet::emulation::sum_of(a, b))
TENSORVET_FUNCTOR(less, b < a ? b : a)
TENSORVET_FUNCTOR(greater, a < b ? b : a)
TENSORVET_FUNCTOR(bit_and, a& b)
TENSORVET_FUNCTOR(bit_or, a | b)
TENSORVET_FUNCTOR(bit_xor, a ^ b)
#undef TENSORVET_FUNCTOR
// NOLINTEND(bugprone-macro-parentheses)

template <class T, class Combine>
T reduce(const coalesced_group& group, T value, Combine combine) {
  return tensorvet::emulation::LaneValues<T>(group.mask, value).folded(group.mask, combine);
}

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const unsigned so_far = group.mask & ~0U >> (warpSize - 1 - tensorvet::emulation::lane());
  return tensorvet::emulation::LaneValues<T>(group.mask, value).folded(so_far, combine);
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? T{} : before;
}

template <class Function, class... Arguments>
void invoke_one(const thread_group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(std::forward<Arguments>(arguments)...);
}

/// Each thread copies its share at once, so the others' shares are missing until wait().
inline void memcpy_async(const thread_group& group, void* to, const void* from, size_t bytes) {
  for (size_t at = 4 * group.thread_rank(); at < bytes; at += 4 * group.size()) {
    std::memcpy(static_cast<char*>(to) + at, static_cast<const char*>(from) + at,
                std::min<size_t>(bytes - at, 4));
  }
}
template <class T>
void memcpy_async(const thread_group& group, T* to, size_t room, const T* from, size_t count) {
  memcpy_async(group, to, from, std::min(room, count) * sizeof(T));
}
inline void wait(const thread_group& group, TENSORVET_HERE) { group.sync(site); }
template <unsigned kStages>
void wait_prior(const thread_group& group, TENSORVET_HERE) {
  group.sync(site);
}

}  // namespace cooperative_groups

#undef TENSORVET_HERE
#endif
