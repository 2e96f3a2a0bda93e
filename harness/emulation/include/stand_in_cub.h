// Stands in for the headers of CUB. It has the reductions and scans of a warp and of a block. As in
// CUB, only the first thread gets a reduction, and storage needs a barrier before it is used again.
#pragma once

#include "stand_in.h"
#include "stand_in_std.h"

#define CUB_VERSION 300000

#ifdef __CUDACC__
namespace cub {

using Sum = std::plus<>;
using Max = cuda::maximum<>;
using Min = cuda::minimum<>;

template <class K, class V>
struct KeyValuePair {
  using Key = K;
  using Value = V;
  KeyValuePair() = default;
  KeyValuePair(const K& k, const V& v) : key(k), value(v) {}
  K key;
  V value;
};

struct ArgMax {
  template <class Pair>
  Pair operator()(const Pair& a, const Pair& b) const {
    return b.value > a.value || (a.value == b.value && b.key < a.key) ? b : a;
  }
};

struct ArgMin {
  template <class Pair>
  Pair operator()(const Pair& a, const Pair& b) const {
    return b.value < a.value || (a.value == b.value && b.key < a.key) ? b : a;
  }
};

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS
};
enum BlockScanAlgorithm { BLOCK_SCAN_RAKING, BLOCK_SCAN_RAKING_MEMOIZE, BLOCK_SCAN_WARP_SCANS };

namespace detail {

using tensorvet::emulation::lane;
using tensorvet::emulation::LaneValues;
using tensorvet::emulation::rank_in_block;

/// So many lanes, from the first of the caller's group of `width` on.
inline unsigned lanes_of(int width, int count) {
  return (count >= warpSize ? ~0U : (1U << count) - 1) << lane() / width * width;
}

/// Combines the caller's value with those of the later lanes of its group, up to lane `count`.
template <class T, class Combine>
T reduce(T value, Combine combine, int width, int count) {
  const LaneValues<T> values(lanes_of(width, width), value);
  const unsigned later = lanes_of(width, std::clamp(count, 0, width)) & ~0U << lane();
  // Only the first lane's result is specified, and the others' would take time.
  return later == 0 || lane() % width != 0 ? value : values.folded(later, combine);
}

template <class T, class Combine>
T scan(T value, Combine combine, int width) {
  return LaneValues<T>(lanes_of(width, width), value)
      .folded(lanes_of(width, lane() % width + 1), combine);
}

/// A value for each warp of a block.
template <class T, int kThreads>
struct Partials {
  static constexpr int kWarps = (kThreads + warpSize - 1) / warpSize;
  T& operator[](int warp) { return reinterpret_cast<T*>(bytes)[warp]; }
  alignas(T) unsigned char bytes[kWarps * sizeof(T)];
};

/// For a collective that is given no storage.
template <class Storage>
Storage& own_storage() {
  __shared__ Storage storage;
  return storage;
}

}  // namespace detail

template <class T, int kWidth = warpSize, int...>
struct WarpReduce {
  struct TempStorage {};
  explicit WarpReduce(TempStorage&) {}

  template <class Combine>
  T Reduce(T value, Combine combine, int count = kWidth) {
    return detail::reduce(value, combine, kWidth, count);
  }
  T Sum(T value, int count = kWidth) { return Reduce(value, cub::Sum(), count); }
  T Max(T value, int count = kWidth) { return Reduce(value, cub::Max(), count); }
  T Min(T value, int count = kWidth) { return Reduce(value, cub::Min(), count); }
};

template <class T, int kWidth = warpSize, int...>
struct WarpScan {
  struct TempStorage {};
  explicit WarpScan(TempStorage&) {}

  template <class Combine>
  void InclusiveScan(T value, T& result, Combine combine) {
    result = detail::scan(value, combine, kWidth);
  }
  void InclusiveSum(T value, T& result) { InclusiveScan(value, result, Sum()); }
  void InclusiveSum(T value, T& result, T& total) {
    InclusiveSum(value, result);
    total = Broadcast(result, kWidth - 1);
  }
  void ExclusiveSum(T value, T& result, T& total) {
    InclusiveSum(value, value, total);
    const unsigned rank = detail::lane() % kWidth;
    const T before = Broadcast(value, rank == 0 ? 0 : rank - 1);
    result = rank == 0 ? T{} : before;
  }
  void ExclusiveSum(T value, T& result) {
    T total;
    ExclusiveSum(value, result, total);
  }
  T Broadcast(T value, unsigned rank) {
    const detail::LaneValues<T> values(detail::lanes_of(kWidth, kWidth), value);
    return values[detail::lane() / kWidth * kWidth + rank];
  }
};

template <class T, int kX, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int kY = 1,
          int kZ = 1, int...>
class BlockReduce {
  static constexpr int kThreads = kX * kY * kZ;

 public:
  using TempStorage = detail::Partials<T, kThreads>;
  BlockReduce() : partials_(detail::own_storage<TempStorage>()) {}
  explicit BlockReduce(TempStorage& storage) : partials_(storage) {}

  template <class Combine>
  T Reduce(T value, Combine combine, int count = kThreads) {
    const int rank = detail::rank_in_block();
    count = std::min(count, kThreads);
    value = detail::reduce(value, combine, warpSize, count - rank / warpSize * warpSize);
    if (rank % warpSize == 0) partials_[rank / warpSize] = value;
    __syncthreads();
    for (int warp = 1; rank == 0 && warp * warpSize < count; ++warp)
      value = combine(value, partials_[warp]);
    return value;
  }
  template <int kItems, class Combine>
  T Reduce(T (&values)[kItems], Combine combine) {
    T value = values[0];
    for (int i = 1; i < kItems; ++i) value = combine(value, values[i]);
    return Reduce(value, combine);
  }
  T Sum(T value, int count = kThreads) { return Reduce(value, cub::Sum(), count); }
  template <int kItems>
  T Sum(T (&values)[kItems]) {
    return Reduce(values, cub::Sum());
  }

 private:
  TempStorage& partials_;
};

template <class T, int kX, BlockScanAlgorithm = BLOCK_SCAN_RAKING, int kY = 1, int kZ = 1, int...>
class BlockScan {
  static constexpr int kThreads = kX * kY * kZ;

 public:
  using TempStorage = detail::Partials<T, kThreads>;
  BlockScan() : partials_(detail::own_storage<TempStorage>()) {}
  explicit BlockScan(TempStorage& storage) : partials_(storage) {}

  template <class Combine>
  void InclusiveScan(T value, T& result, Combine combine, T& total) {
    const std::optional<T> before = sum_before(value, combine, total);
    result = before ? combine(*before, value) : value;
  }
  template <class Combine>
  void ExclusiveScan(T value, T& result, T initial, Combine combine, T& total) {
    const std::optional<T> before = sum_before(value, combine, total);
    result = before ? combine(initial, *before) : initial;
  }
  template <class Combine>
  void InclusiveScan(T value, T& result, Combine combine) {
    InclusiveScan(value, result, combine, total_);
  }
  template <class Combine>
  void ExclusiveScan(T value, T& result, T initial, Combine combine) {
    ExclusiveScan(value, result, initial, combine, total_);
  }
  void InclusiveSum(T value, T& result, T& total) { InclusiveScan(value, result, Sum(), total); }
  void ExclusiveSum(T value, T& result, T& total) {
    ExclusiveScan(value, result, {}, Sum(), total);
  }
  void InclusiveSum(T value, T& result) { InclusiveSum(value, result, total_); }
  void ExclusiveSum(T value, T& result) { ExclusiveSum(value, result, total_); }

 private:
  /// Of the threads before the caller, if there are any.
  template <class Combine>
  std::optional<T> sum_before(T value, Combine combine, T& total) {
    const int rank = detail::rank_in_block(), own = rank / warpSize;
    const detail::LaneValues<T> values(~0U, value);
    if (rank % warpSize == 0) {
      const int count = std::min(kThreads - rank, warpSize);
      partials_[own] = values.folded(detail::lanes_of(warpSize, count), combine);
    }
    __syncthreads();
    std::optional<T> before;
    total = partials_[0];
    for (int warp = 1; warp < TempStorage::kWarps; ++warp) {
      if (warp == own) before = total;
      total = combine(total, partials_[warp]);
    }
    if (rank % warpSize == 0) return before;
    const T in_warp = values.folded(detail::lanes_of(warpSize, rank % warpSize), combine);
    return before ? combine(*before, in_warp) : in_warp;
  }

  TempStorage& partials_;
  T total_;
};

}  // namespace cub
#endif
