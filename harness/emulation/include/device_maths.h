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
  if (rounding != Rounding::kZero) value = to_whole(value, rounding);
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
inline double fdivide(double a, double b) { return a / b; }
inline float pow(float a, int b) { return std::pow(a, static_cast<float>(b)); }
inline void sincos(float a, float* sine, float* cosine) { sincosf(a, sine, cosine); }
inline void sincospi(double a, double* sine, double* cosine) {
  *sine = sinpi(a), *cosine = cospi(a);
}
inline void sincospif(float a, float* sine, float* cosine) {
  *sine = sinpif(a), *cosine = cospif(a);
}
#define __fmaf_ieee_rn __fmaf_rn
#define __fmaf_ieee_rz __fmaf_rz
#define __fmaf_ieee_ru __fmaf_ru
#define __fmaf_ieee_rd __fmaf_rd

namespace tensorvet::emulation {

/// The x from 0 on at which `is_below(x)` stops holding, by bisection of the doubles.
template <class Test>
double threshold_of(Test is_below) {
  long long low = 0, high = __double_as_longlong(INFINITY);
  while (low < high) {
    const long long middle = low + (high - low) / 2;
    is_below(__longlong_as_double(middle)) ? low = middle + 1 : high = middle;
  }
  return __longlong_as_double(low);
}

inline double inverse_erfc(double y) {
  if (!(y >= 0 && y <= 2)) return NAN;
  if (y > 1) return -inverse_erfc(2 - y);
  if (y > 0.5) return threshold_of([&](double x) { return std::erf(x) < 1 - y; });
  return y == 0 ? INFINITY : threshold_of([&](double x) { return std::erfc(x) > y; });
}

inline double inverse_erf(double y) {
  const double size = std::fabs(y);
  const auto is_below = [&](double x) { return std::erf(x) < size; };
  return std::copysign(size < 0.5 ? threshold_of(is_below) : inverse_erfc(1 - size), y);
}

inline double scaled_erfc(long double x) {
  // Further out, exp() overflows, and four terms of the asymptotic series are enough.
  const long double u = 1 / (2 * x * x);
  if (x > 100) return static_cast<double>((1 - u * (1 - 3 * u * (1 - 5 * u))) / (x * sqrtl(M_PI)));
  return static_cast<double>(std::exp(x * x) * std::erfc(x));
}

}  // namespace tensorvet::emulation

// NOLINTBEGIN(bugprone-macro-parentheses): the macros take names.
/// Defines the function for double, and for float with and without its suffix.
#define TENSORVET_SPECIAL(name, result)                                         \
  inline double name(double a) { return result; }                               \
  inline float name##f(float a) { return static_cast<float>(name(double{a})); } \
  inline float name(float a) { return name##f(a); }
TENSORVET_SPECIAL(rcbrt, 1 / std::cbrt(a))
TENSORVET_SPECIAL(erfinv, tensorvet::emulation::inverse_erf(a))
TENSORVET_SPECIAL(erfcinv, tensorvet::emulation::inverse_erfc(a))
TENSORVET_SPECIAL(erfcx, tensorvet::emulation::scaled_erfc(a))
TENSORVET_SPECIAL(normcdf, std::erfc(-a* M_SQRT1_2) / 2)
TENSORVET_SPECIAL(normcdfinv, -M_SQRT2* erfcinv(2 * a))
#undef TENSORVET_SPECIAL

#define TENSORVET_NORMS(Real, f)                                                            \
  inline Real rhypot##f(Real a, Real b) { return 1 / std::hypot(a, b); }                    \
  inline Real norm3d##f(Real a, Real b, Real c) { return std::hypot(std::hypot(a, b), c); } \
  inline Real norm4d##f(Real a, Real b, Real c, Real d) {                                   \
    return std::hypot(norm3d##f(a, b, c), d);                                               \
  }                                                                                         \
  inline Real rnorm3d##f(Real a, Real b, Real c) { return 1 / norm3d##f(a, b, c); }         \
  inline Real rnorm4d##f(Real a, Real b, Real c, Real d) { return 1 / norm4d##f(a, b, c, d); }
TENSORVET_NORMS(float, f)
TENSORVET_NORMS(double, )
#undef TENSORVET_NORMS
// NOLINTEND(bugprone-macro-parentheses)
