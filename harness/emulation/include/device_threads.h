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

namespace tensorvet::emulation {

template <class To, class From>
To with_bits_of(const From& from) {
  To to{};
  std::memcpy(static_cast<void*>(&to), &from,
              sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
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
  const Lanes lanes = gather(mask, value);
  const unsigned others = lanes.present & ~(1U << lane());
  for (int i = 0; i < warpSize; ++i) {
    if (others >> i & 1U) value = combine(value, with_bits_of<T>(lanes.values[i]));
  }
  return value;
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
TENSORVET_REDUCE(add, a + b)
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
