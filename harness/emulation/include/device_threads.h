// Barriers, the functions of a warp, and loads and stores with hints.
#pragma once

#include <cstdlib>
#include <cstring>
#include <type_traits>

#include "runtime_calls.h"

#define TENSORVET_HERE \
  tensorvet::emulation::Site site = tensorvet::emulation::Site(__builtin_FILE(), __builtin_LINE())
inline void __syncthreads(TENSORVET_HERE) { tensorvet::emulation::wait_for_block(false, site); }
inline int __syncthreads_count(int vote, TENSORVET_HERE) {
  return static_cast<int>(tensorvet::emulation::wait_for_block(vote != 0, site));
}
inline int __syncthreads_or(int vote, TENSORVET_HERE) {
  return __syncthreads_count(vote, site) != 0;
}
inline int __syncthreads_and(int vote, TENSORVET_HERE) {
  return __syncthreads_count(!vote, site) == 0;
}
inline unsigned __activemask(TENSORVET_HERE) { return tensorvet::emulation::converge(site); }
#undef TENSORVET_HERE

inline void __threadfence() { tensorvet::emulation::give_way(); }
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned) { __threadfence(); }
[[noreturn]] inline void __trap() { std::abort(); }
[[noreturn]] inline void __brkpt() { std::abort(); }
/// It only counts its calls, so that a wait for it ends.
inline long long clock64() {
  static long long now = 0;
  return __atomic_add_fetch(&now, 1000, __ATOMIC_RELAXED);
}

namespace tensorvet::emulation {

template <class To, class From>
To with_bits_of(const From& from) {
  To to{};
  std::memcpy(static_cast<void*>(&to), &from,
              sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// The hardware does these for an atomic function or a reduction, so they wrap.
template <class T>
T sum_of(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}
template <class T>
T difference_of(T a, T b) {
  return static_cast<T>(static_cast<uint64_t>(a) - static_cast<uint64_t>(b));
}

template <class T>
Lanes gather(unsigned mask, T value) {
  static_assert(sizeof(T) <= sizeof(uint64_t));
  Lanes lanes;
  exchange(mask, with_bits_of<uint64_t>(value), lanes);
  return lanes;
}

template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
  const Lanes lanes = gather(mask, value);
  if ((lanes.present >> source % warpSize & 1U) == 0) note_absent_lane();
  return with_bits_of<T>(lanes.values[source % warpSize]);
}

/// The value of each lane, for a type of any size. That of a lane that is not present is poison.
template <class T>
class LaneValues {
 public:
  LaneValues(unsigned mask, const T& value) {
    uint64_t words[kWords]{};
    std::memcpy(words, &value, sizeof value);
    for (size_t i = 0; i < kWords; ++i) exchange(mask, words[i], lanes_[i]);
  }

  unsigned present() const { return lanes_[0].present; }
  T operator[](unsigned lane) const {
    alignas(T) alignas(uint64_t) uint64_t words[kWords];
    for (size_t i = 0; i < kWords; ++i) words[i] = lanes_[i].values[lane % warpSize];
    return *reinterpret_cast<const T*>(words);
  }
  /// Combines the values of those lanes in their order, as a tree. There must be one at least.
  template <class Combine>
  T folded(unsigned lanes, Combine combine) const {
    const int first = __builtin_ctz(lanes), last = 31 - __builtin_clz(lanes);
    if (first == last) return (*this)[first];
    const unsigned low = (2U << (first + last) / 2) - 1;
    return combine(folded(lanes & low, combine), folded(lanes & ~low, combine));
  }

 private:
  static constexpr size_t kWords = (sizeof(T) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
  Lanes lanes_[kWords];
};

inline unsigned rank_in_block() {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

/// The lanes of `mask` that have that value.
template <class T>
unsigned lanes_with(const Lanes& lanes, T value) {
  unsigned found = 0;
  for (int i = 0; i < warpSize; ++i)
    found |= unsigned{lanes.values[i] == with_bits_of<uint64_t>(value)} << i;
  return found & lanes.present;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  const LaneValues<T> values(mask, value);
  return values.folded(values.present(), combine);
}

}  // namespace tensorvet::emulation

inline void __syncwarp(unsigned mask = ~0U) { tensorvet::emulation::gather(mask, 0); }

// A warp falls into groups of `width` lanes. A lane that would read past its group keeps its value.

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  const unsigned own = tensorvet::emulation::lane();
  return tensorvet::emulation::shuffle(mask, value, (own & -width) | (source & (width - 1)));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned own = tensorvet::emulation::lane();
  delta %= warpSize;
  return tensorvet::emulation::shuffle(mask, value, own % width >= delta ? own - delta : own);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  const unsigned own = tensorvet::emulation::lane();
  delta %= warpSize;
  const bool inside = own % width + delta < static_cast<unsigned>(width);
  return tensorvet::emulation::shuffle(mask, value, inside ? own + delta : own);
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits, int width = warpSize) {
  const unsigned own = tensorvet::emulation::lane();
  const unsigned other = (own ^ bits) % warpSize;
  return tensorvet::emulation::shuffle(mask, value, other <= (own | (width - 1)) ? other : own);
}

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return tensorvet::emulation::lanes_with(tensorvet::emulation::gather(mask, vote != 0), true);
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  return tensorvet::emulation::lanes_with(tensorvet::emulation::gather(mask, value), value);
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all) {
  const tensorvet::emulation::Lanes lanes = tensorvet::emulation::gather(mask, value);
  *all = tensorvet::emulation::lanes_with(lanes, value) == lanes.present;
  return *all ? mask : 0;
}

inline int __uni_sync(unsigned mask, int vote) {
  int all = 0;
  __match_all_sync(mask, vote != 0, &all);
  return all;
}

#define TENSORVET_REDUCE(name, result)                                                 \
  template <class T>                                                                   \
  T __reduce_##name##_sync(unsigned mask, T value) {                                   \
    return tensorvet::emulation::reduce(mask, value, [](T a, T b) { return result; }); \
  }
TENSORVET_REDUCE(add, tensorvet::emulation::sum_of(a, b))
TENSORVET_REDUCE(min, b < a ? b : a)
TENSORVET_REDUCE(max, a < b ? b : a)
TENSORVET_REDUCE(and, a& b)
TENSORVET_REDUCE(or, a | b)
TENSORVET_REDUCE(xor, a ^ b)
#undef TENSORVET_REDUCE

#define TENSORVET_HINTED(load, store)                   \
  template <class T>                                    \
  T load(const T* address) {                            \
    return *address;                                    \
  }                                                     \
  template <class T>                                    \
  void store(T* address, std::common_type_t<T> value) { \
    *address = value;                                   \
  }
TENSORVET_HINTED(__ldca, __stwb)
TENSORVET_HINTED(__ldcg, __stcg)
TENSORVET_HINTED(__ldcs, __stcs)
TENSORVET_HINTED(__ldcv, __stwt)
#undef TENSORVET_HINTED

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldlu(const T* address) {
  return *address;
}
