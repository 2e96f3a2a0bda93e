// The maths that CUDA adds to that of C++. A fast approximation gives the exact value here.
#pragma once

// With these two spellings, the overloads for float are in the global namespace, as in CUDA.
#include <math.h>
#include <stdlib.h>

#include <cfloat>
#include <climits>
#include <cmath>
#include <limits>

#include "device_threads.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the macros take types and names.
#define TENSORVET_EXTREMES(Result, A, B)                                                          \
  inline Result min(A a, B b) { return static_cast<Result>(b) < static_cast<Result>(a) ? b : a; } \
  inline Result max(A a, B b) { return static_cast<Result>(a) < static_cast<Result>(b) ? b : a; }
#define TENSORVET_INTEGER_EXTREMES(T)                    \
  TENSORVET_EXTREMES(T, T, T)                            \
  TENSORVET_EXTREMES(unsigned T, unsigned T, unsigned T) \
  TENSORVET_EXTREMES(unsigned T, T, unsigned T)          \
  TENSORVET_EXTREMES(unsigned T, unsigned T, T)
TENSORVET_INTEGER_EXTREMES(int)
TENSORVET_INTEGER_EXTREMES(long)
TENSORVET_INTEGER_EXTREMES(long long)
#undef TENSORVET_INTEGER_EXTREMES
#undef TENSORVET_EXTREMES

// As on a device, these ignore a NaN.
#define TENSORVET_EXTREMES(Result, A, B)                  \
  inline Result min(A a, B b) { return std::fmin(a, b); } \
  inline Result max(A a, B b) { return std::fmax(a, b); }
TENSORVET_EXTREMES(float, float, float)
TENSORVET_EXTREMES(double, double, double)
TENSORVET_EXTREMES(double, float, double)
TENSORVET_EXTREMES(double, double, float)
#undef TENSORVET_EXTREMES

inline unsigned umin(unsigned a, unsigned b) { return min(a, b); }
inline unsigned umax(unsigned a, unsigned b) { return max(a, b); }
inline long long llmin(long long a, long long b) { return min(a, b); }
inline long long llmax(long long a, long long b) { return max(a, b); }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return min(a, b); }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return max(a, b); }

namespace tensorvet::emulation {

template <class Real>
Real to_whole(Real value, Rounding rounding) {
  if (rounding == Rounding::kNearest) return std::nearbyint(value);
  if (rounding == Rounding::kZero) return std::trunc(value);
  return rounding == Rounding::kUp ? std::ceil(value) : std::floor(value);
}

/// As PTX's cvt: it saturates, and a NaN gives 0, or the top bit alone if either type has 64 bits.
template <class Integer, class Real>
Integer to_integer(Real value, Rounding rounding) {
  using Limits = std::numeric_limits<Integer>;
  if (std::isnan(value)) {
    const bool wide = sizeof(Integer) == 8 || sizeof(Real) == 8;
    return wide ? static_cast<Integer>(uint64_t{1} << (8 * sizeof(Integer) - 1)) : 0;
  }
  value = to_whole(value, rounding);
  if (value >= static_cast<Real>(Limits::max())) return Limits::max();
  return value <= static_cast<Real>(Limits::min()) ? Limits::min() : static_cast<Integer>(value);
}

/// `exact` has more bits than Real.
template <class Real>
Real to_real(long double exact, Rounding rounding) {
  const auto nearest = static_cast<Real>(exact);
  const bool down = rounding == Rounding::kDown || (rounding == Rounding::kZero && exact > 0);
  if (rounding == Rounding::kNearest || !(down ? nearest > exact : nearest < exact)) return nearest;
  return std::nextafter(nearest, static_cast<Real>(down ? -INFINITY : INFINITY));
}

}  // namespace tensorvet::emulation

/// Defines name_rn, name_rz, name_ru and name_rd. Their `result` can use `rounding`.
#define TENSORVET_ROUNDED_AS(name, how, Result, parameters, ...) \
  inline Result name parameters {                                \
    using namespace tensorvet::emulation;                        \
    constexpr Rounding rounding = Rounding::how;                 \
    return __VA_ARGS__;                                          \
  }
#define TENSORVET_ROUNDED(name, ...)                     \
  TENSORVET_ROUNDED_AS(name##_rn, kNearest, __VA_ARGS__) \
  TENSORVET_ROUNDED_AS(name##_rz, kZero, __VA_ARGS__)    \
  TENSORVET_ROUNDED_AS(name##_ru, kUp, __VA_ARGS__)      \
  TENSORVET_ROUNDED_AS(name##_rd, kDown, __VA_ARGS__)

#define TENSORVET_CASTS(Real, name, Integer)                                                \
  TENSORVET_ROUNDED(__##Real##2##name, Integer, (Real a), to_integer<Integer>(a, rounding)) \
  TENSORVET_ROUNDED(__##name##2##Real, Real, (Integer a), to_real<Real>(a, rounding))
#define TENSORVET_OPERATION(name, Real, parameters, nearest, exact) \
  TENSORVET_ROUNDED(name, Real, parameters,                         \
                    rounding == Rounding::kNearest ? nearest : to_real<Real>(exact, rounding))
#define TENSORVET_REAL(Real, letter, fused)                                                \
  TENSORVET_CASTS(Real, int, int)                                                          \
  TENSORVET_CASTS(Real, uint, unsigned)                                                    \
  TENSORVET_CASTS(Real, ll, long long)                                                     \
  TENSORVET_CASTS(Real, ull, unsigned long long)                                           \
  TENSORVET_OPERATION(__##letter##add, Real, (Real a, Real b), a + b, 1.0L * a + b)        \
  TENSORVET_OPERATION(__##letter##sub, Real, (Real a, Real b), a - b, 1.0L * a - b)        \
  TENSORVET_OPERATION(__##letter##mul, Real, (Real a, Real b), a* b, 1.0L * a * b)         \
  TENSORVET_OPERATION(__##letter##div, Real, (Real a, Real b), a / b, 1.0L * a / b)        \
  TENSORVET_OPERATION(__##letter##rcp, Real, (Real a), 1 / a, 1.0L / a)                    \
  TENSORVET_OPERATION(__##letter##sqrt, Real, (Real a), std::sqrt(a), std::sqrt(1.0L * a)) \
  TENSORVET_OPERATION(fused, Real, (Real a, Real b, Real c), std::fma(a, b, c), 1.0L * a * b + c)
TENSORVET_REAL(float, f, __fmaf)
TENSORVET_REAL(double, d, __fma)
TENSORVET_ROUNDED(__double2float, float, (double a), to_real<float>(a, rounding))
#undef TENSORVET_REAL
#undef TENSORVET_OPERATION
#undef TENSORVET_CASTS

#define TENSORVET_BITS(name, To, From) \
  inline To name(From a) { return tensorvet::emulation::with_bits_of<To>(a); }
TENSORVET_BITS(__float_as_int, int, float)
TENSORVET_BITS(__float_as_uint, unsigned, float)
TENSORVET_BITS(__int_as_float, float, int)
TENSORVET_BITS(__uint_as_float, float, unsigned)
TENSORVET_BITS(__double_as_longlong, long long, double)
TENSORVET_BITS(__longlong_as_double, double, long long)
TENSORVET_BITS(__double2loint, int, double)
#undef TENSORVET_BITS
// NOLINTEND(bugprone-macro-parentheses)

inline int __double2hiint(double a) { return static_cast<int>(__double_as_longlong(a) >> 32); }
inline double __hiloint2double(int high, int low) {
  return tensorvet::emulation::with_bits_of<double>(int2{low, high});
}

// A device's lrint() and its kin saturate too.
#define TENSORVET_SATURATING(name, Integer, whole) \
  inline Integer tensorvet_##name(double a) { return __double2ll_rz(std::whole(a)); }
TENSORVET_SATURATING(lrint, long, nearbyint)
TENSORVET_SATURATING(llrint, long long, nearbyint)
TENSORVET_SATURATING(lround, long, round)
TENSORVET_SATURATING(llround, long long, round)
#undef TENSORVET_SATURATING
namespace std {  // NOLINT(cert-dcl58-cpp): translated source calls them by these names.
using ::tensorvet_llrint, ::tensorvet_llround, ::tensorvet_lrint, ::tensorvet_lround;
}

// The C library declares these names for itself, and does not export them.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#if !__GLIBC_PREREQ(2, 42)
inline float rsqrtf(float a) { return 1 / std::sqrt(a); }
inline double rsqrt(double a) { return 1 / std::sqrt(a); }
#endif
#if !__GLIBC_PREREQ(2, 41)
inline double sinpi(double a) { return std::sin(M_PI * std::remainder(a, 2)); }
inline double cospi(double a) { return std::cos(M_PI * std::remainder(a, 2)); }
inline float sinpif(float a) { return static_cast<float>(sinpi(a)); }
inline float cospif(float a) { return static_cast<float>(cospi(a)); }
#endif
inline float rsqrt(float a) { return rsqrtf(a); }
inline float __frsqrt_rn(float a) { return rsqrtf(a); }
inline float fdividef(float a, float b) { return a / b; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float a) { return a > 0 ? min(a, 1.0F) : 0; }
inline float norm3df(float a, float b, float c) { return std::hypot(a, b, c); }

inline int __popc(unsigned a) { return __builtin_popcount(a); }
inline int __popcll(unsigned long long a) { return __builtin_popcountll(a); }
inline int __ffs(int a) { return __builtin_ffs(a); }
inline int __ffsll(long long a) { return __builtin_ffsll(a); }
inline int __clz(int a) { return a == 0 ? 32 : __builtin_clz(a); }
inline int __clzll(long long a) { return a == 0 ? 64 : __builtin_clzll(a); }
inline unsigned __brev(unsigned a) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (a >> bit & 1U) << (31 - bit);
  return reversed;
}
inline int __mulhi(int a, int b) { return static_cast<int>(int64_t{a} * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(uint64_t{a} * b >> 32);
}
inline long long __mul64hi(long long a, long long b) {
  return static_cast<long long>(__int128_t{a} * b >> 64);
}
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned long long>(__uint128_t{a} * b >> 64);
}
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
inline int __mul24(int a, int b) {
  const auto low = [](int n) { return int64_t{(n & 0xFFFFFF) ^ 0x800000} - 0x800000; };
  return static_cast<int>(low(a) * low(b));
}
inline unsigned __sad(int a, int b, unsigned c) {
  return static_cast<unsigned>(std::abs(int64_t{a} - b)) + c;
}
