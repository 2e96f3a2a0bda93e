// The atomic functions, in each scope.
#pragma once

#include <type_traits>

#include "device_threads.h"

namespace tensorvet::emulation {

template <class T, class Update>
T update_atomically(T* address, Update update) {
  begin_atomic(address, sizeof(T));
  const T old = *address;
  *address = update(old);
  end_atomic();
  return old;
}

inline float2 sum_of(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 sum_of(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

}  // namespace tensorvet::emulation

#define TENSORVET_ATOMIC_IN(name, result, ...)                         \
  template <class T>                                                   \
  T name(T* address, __VA_ARGS__) {                                    \
    return tensorvet::emulation::update_atomically(                    \
        address, [&]([[maybe_unused]] T old) -> T { return result; }); \
  }
#define TENSORVET_ATOMIC(name, ...)              \
  TENSORVET_ATOMIC_IN(name, __VA_ARGS__)         \
  TENSORVET_ATOMIC_IN(name##_block, __VA_ARGS__) \
  TENSORVET_ATOMIC_IN(name##_system, __VA_ARGS__)
#define TENSORVET_VALUE std::common_type_t<T> value

TENSORVET_ATOMIC(atomicAdd, tensorvet::emulation::sum_of(old, value), TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicSub, tensorvet::emulation::difference_of(old, value), TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicExch, value, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicMin, value < old ? value : old, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicMax, old < value ? value : old, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicAnd, old& value, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicOr, old | value, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicXor, old ^ value, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicInc, old >= value ? 0 : old + 1, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1, TENSORVET_VALUE)
TENSORVET_ATOMIC(atomicCAS, old == expected ? value : old, std::common_type_t<T> expected,
                 TENSORVET_VALUE)

#undef TENSORVET_ATOMIC
