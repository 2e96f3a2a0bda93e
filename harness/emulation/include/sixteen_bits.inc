// One 16-bit float type, its pair and their functions. Each operation is done in double and rounded
// once. The including header defines TENSORVET_TYPE, TENSORVET_NAME and TENSORVET_PRECISION.

#include "cuda_runtime.h"
#include "device_maths.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the macros take types and operators.
// clang-format off
#define TENSORVET_JOIN_NOW(a, b, c) a##b##c
#define TENSORVET_JOIN(a, b, c) TENSORVET_JOIN_NOW(a, b, c)
/// TENSORVET_NAMED(__float2, _rn) is __float2half_rn or __float2bfloat16_rn.
#define TENSORVET_NAMED(before, after) TENSORVET_JOIN(before, TENSORVET_NAME, after)
#define TENSORVET_ROUNDED_NOW(...) TENSORVET_ROUNDED(__VA_ARGS__)
#define TV_ONE TENSORVET_TYPE
#define TV_TWO TENSORVET_JOIN(TENSORVET_TYPE, 2, )
#define TV_RAW TENSORVET_JOIN(TENSORVET_TYPE, _raw, )

#define TV_RAW_TWO TENSORVET_JOIN(TENSORVET_TYPE, 2_raw, )
/// An operator is a template, so that it gives way to the source's own and to those for float.
/// PyTorch builds without these operators, and its types convert to both.
#define TV_WEAK template <class = void>

struct TV_RAW { unsigned short x; };
struct alignas(4) TV_RAW_TWO { unsigned short x, y; };

struct TV_ONE {
  TV_ONE() = default;
  constexpr TV_ONE(TV_RAW raw) : bits(raw.x) {}
  template <class T, std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int> = 0>
  TV_ONE(T value, tensorvet::emulation::Rounding rounding = {})
      : bits(tensorvet::emulation::to_16_bits(static_cast<double>(value), TENSORVET_PRECISION, rounding)) {}
  /// From the other 16-bit type.
  template <class T, std::enable_if_t<T::kPrecision != TENSORVET_PRECISION, long> = 0>
  explicit TV_ONE(const T& value) : TV_ONE(static_cast<float>(value)) {}
  /// Unlike a cast from float, this saturates at every width.
  template <class T, std::enable_if_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int> = 0>
  explicit operator T() const {
    return tensorvet::emulation::to_integer<T>(operator float(), tensorvet::emulation::Rounding::kZero);
  }
  operator float() const { return tensorvet::emulation::from_16_bits(bits, TENSORVET_PRECISION); }
  constexpr operator TV_RAW() const { return {bits}; }

  static constexpr int kPrecision = TENSORVET_PRECISION;
  unsigned short bits;
};

struct alignas(4) TV_TWO {
  TV_TWO() = default;
  constexpr TV_TWO(TV_ONE low, TV_ONE high) : x(low), y(high) {}
  constexpr TV_TWO(TV_RAW_TWO raw) : x(TV_RAW{raw.x}), y(TV_RAW{raw.y}) {}
  constexpr operator TV_RAW_TWO() const { return {x.bits, y.bits}; }

  TV_ONE x, y;
};

// Conversions.
inline float TENSORVET_NAMED(__, 2float)(TV_ONE a) { return a; }
inline TV_ONE TENSORVET_NAMED(__float2, )(float a) { return a; }
inline TV_ONE TENSORVET_NAMED(__double2, )(double a) { return a; }
TENSORVET_ROUNDED_NOW(TENSORVET_NAMED(__float2, ), TV_ONE, (float a), {a, rounding})
#define TENSORVET_CASTS(name, Integer)                                                                       \
  TENSORVET_ROUNDED_NOW(TENSORVET_NAMED(__, 2##name), Integer, (TV_ONE a), to_integer<Integer>(float{a}, rounding)) \
  TENSORVET_ROUNDED_NOW(TENSORVET_NAMED(__##name##2, ), TV_ONE, (Integer a), {static_cast<double>(a), rounding})
TENSORVET_CASTS(short, short)
TENSORVET_CASTS(ushort, unsigned short)
TENSORVET_CASTS(int, int)
TENSORVET_CASTS(uint, unsigned)
TENSORVET_CASTS(ll, long long)
TENSORVET_CASTS(ull, unsigned long long)
#undef TENSORVET_CASTS
inline signed char TENSORVET_NAMED(__, 2char_rz)(TV_ONE a) { return static_cast<signed char>(a); }
inline unsigned char TENSORVET_NAMED(__, 2uchar_rz)(TV_ONE a) { return static_cast<unsigned char>(a); }
inline unsigned short TENSORVET_NAMED(__, _as_ushort)(TV_ONE a) { return a.bits; }
inline short TENSORVET_NAMED(__, _as_short)(TV_ONE a) { return static_cast<short>(a.bits); }
inline TV_ONE TENSORVET_NAMED(__ushort_as_, )(unsigned short a) { return TV_RAW{a}; }
inline TV_ONE TENSORVET_NAMED(__short_as_, )(short a) { return TV_RAW{static_cast<unsigned short>(a)}; }

// Making pairs, and taking them apart.
inline TV_TWO TENSORVET_NAMED(make_, 2)(TV_ONE a, TV_ONE b) { return {a, b}; }
inline TV_TWO TENSORVET_NAMED(__halves2, 2)(TV_ONE a, TV_ONE b) { return {a, b}; }
inline TV_TWO TENSORVET_NAMED(__floats2, 2_rn)(float a, float b) { return {a, b}; }
inline TV_TWO TENSORVET_NAMED(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
inline TV_TWO TENSORVET_NAMED(__float2, 2_rn)(float a) { return {a, a}; }
inline TV_TWO TENSORVET_JOIN(TENSORVET_NAMED(__, 2), TENSORVET_NAME, 2)(TV_ONE a) { return {a, a}; }
inline TV_TWO TENSORVET_NAMED(__low2, 2)(TV_TWO a) { return {a.x, a.x}; }
inline TV_TWO TENSORVET_NAMED(__high2, 2)(TV_TWO a) { return {a.y, a.y}; }
inline TV_TWO TENSORVET_NAMED(__lows2, 2)(TV_TWO a, TV_TWO b) { return {a.x, b.x}; }
inline TV_TWO TENSORVET_NAMED(__highs2, 2)(TV_TWO a, TV_TWO b) { return {a.y, b.y}; }
inline TV_TWO __lowhigh2highlow(TV_TWO a) { return {a.y, a.x}; }
inline float2 TENSORVET_NAMED(__, 22float2)(TV_TWO a) { return {a.x, a.y}; }
inline TV_ONE TENSORVET_NAMED(__low2, )(TV_TWO a) { return a.x; }
inline TV_ONE TENSORVET_NAMED(__high2, )(TV_TWO a) { return a.y; }
inline float __low2float(TV_TWO a) { return a.x; }
inline float __high2float(TV_TWO a) { return a.y; }

// Arithmetic.
#define TENSORVET_BINARY(how, one, two, result)                                           \
  how TV_ONE one(TV_ONE p, TV_ONE q) { const double a = p, b = q; return result; }        \
  how TV_TWO two(TV_TWO p, TV_TWO q) { return {one(p.x, q.x), one(p.y, q.y)}; }
#define TENSORVET_OPERATOR(sign, name)                                                    \
  TENSORVET_BINARY(TV_WEAK, operator sign, operator sign, a sign b)                       \
  TENSORVET_BINARY(inline, __h##name, __h##name##2, a sign b)                             \
  TENSORVET_BINARY(inline, __h##name##_rn, __h##name##2_rn, a sign b)                     \
  TENSORVET_BINARY(inline, __h##name##_sat, __h##name##2_sat, min(max(a sign b, 0.0), 1.0)) \
  TV_WEAK TV_ONE& operator sign##=(TV_ONE& a, TV_ONE b) { return a = a sign b; }          \
  TV_WEAK TV_TWO& operator sign##=(TV_TWO& a, TV_TWO b) { return a = a sign b; }
TENSORVET_OPERATOR(+, add)
TENSORVET_OPERATOR(-, sub)
TENSORVET_OPERATOR(*, mul)
TENSORVET_OPERATOR(/, div)
TENSORVET_BINARY(inline, __hmin, __hmin2, min(a, b))
TENSORVET_BINARY(inline, __hmax, __hmax2, max(a, b))
TENSORVET_BINARY(inline, __hmin_nan, __hmin2_nan, std::isunordered(a, b) ? NAN : min(a, b))
TENSORVET_BINARY(inline, __hmax_nan, __hmax2_nan, std::isunordered(a, b) ? NAN : max(a, b))
inline TV_TWO __h2div(TV_TWO a, TV_TWO b) { return a / b; }
#undef TENSORVET_OPERATOR
#undef TENSORVET_BINARY

#define TENSORVET_STEP(sign, name)                                                        \
  TV_WEAK TV_ONE& operator sign(TV_ONE& a) { return a = __h##name(a, TV_ONE(1)); }        \
  TV_WEAK TV_TWO& operator sign(TV_TWO& a) { return a = __h##name##2(a, TV_TWO(1, 1)); }  \
  TV_WEAK TV_ONE operator sign(TV_ONE& a, int) { const TV_ONE old = a; sign a; return old; } \
  TV_WEAK TV_TWO operator sign(TV_TWO& a, int) { const TV_TWO old = a; sign a; return old; }
TENSORVET_STEP(++, add)
TENSORVET_STEP(--, sub)
#undef TENSORVET_STEP

#define TENSORVET_FUSED(suffix, result)                                                   \
  inline TV_ONE __hfma##suffix(TV_ONE p, TV_ONE q, TV_ONE r) {                            \
    const double a = std::fma(double{p}, double{q}, double{r});                           \
    return result;                                                                        \
  }                                                                                       \
  inline TV_TWO __hfma2##suffix(TV_TWO a, TV_TWO b, TV_TWO c) {                           \
    return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                \
  }
TENSORVET_FUSED(, a)
TENSORVET_FUSED(_sat, min(max(a, 0.0), 1.0))
TENSORVET_FUSED(_relu, a < 0 ? 0 : a)
#undef TENSORVET_FUSED
inline TV_TWO __hcmadd(TV_TWO a, TV_TWO b, TV_TWO c) {
  return {__hfma(-float{a.y}, b.y, __hfma(a.x, b.x, c.x)), __hfma(a.x, b.y, __hfma(a.y, b.x, c.y))};
}

#define TENSORVET_UNARY(how, one, two, result)                        \
  how TV_ONE one(TV_ONE p) { const double a = p; return result; }     \
  how TV_TWO two(TV_TWO p) { return {one(p.x), one(p.y)}; }
#define TENSORVET_FUNCTION(name) TENSORVET_UNARY(inline, h##name, h2##name, ::name(a))
TENSORVET_UNARY(TV_WEAK, operator+, operator+, a)
TENSORVET_UNARY(TV_WEAK, operator-, operator-, -a)
TENSORVET_UNARY(inline, __hneg, __hneg2, -a)
TENSORVET_UNARY(inline, __habs, __habs2, std::fabs(a))
TENSORVET_UNARY(inline, hrcp, h2rcp, 1 / a)
TENSORVET_UNARY(inline, htanh_approx, h2tanh_approx, std::tanh(a))
TENSORVET_FUNCTION(floor) TENSORVET_FUNCTION(ceil) TENSORVET_FUNCTION(trunc) TENSORVET_FUNCTION(rint)
TENSORVET_FUNCTION(sqrt) TENSORVET_FUNCTION(rsqrt) TENSORVET_FUNCTION(exp) TENSORVET_FUNCTION(exp2)
TENSORVET_FUNCTION(log) TENSORVET_FUNCTION(log2) TENSORVET_FUNCTION(sin) TENSORVET_FUNCTION(cos)
TENSORVET_FUNCTION(exp10) TENSORVET_FUNCTION(log10) TENSORVET_FUNCTION(tanh)
#undef TENSORVET_FUNCTION
#undef TENSORVET_UNARY

// Comparisons. A name with a u holds for a NaN.
inline bool __hisnan(TV_ONE a) { return std::isnan(float{a}); }
inline TV_TWO __hisnan2(TV_TWO a) { return {__hisnan(a.x), __hisnan(a.y)}; }
inline int __hisinf(TV_ONE a) { return !std::isinf(float{a}) ? 0 : float{a} < 0 ? -1 : 1; }
#define TENSORVET_TEST(name, sign, if_nan)                                                      \
  inline bool __h##name(TV_ONE a, TV_ONE b) { return __hisnan(a) || __hisnan(b) ? if_nan : a sign b; } \
  inline bool __hb##name##2(TV_TWO a, TV_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  inline TV_TWO __h##name##2(TV_TWO a, TV_TWO b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
  inline unsigned __h##name##2_mask(TV_TWO a, TV_TWO b) { return __h##name(a.x, b.x) * 0xFFFFU | __h##name(a.y, b.y) * 0xFFFF0000U; }
#define TENSORVET_COMPARISON(sign, name)                                                        \
  TV_WEAK bool operator sign(TV_ONE a, TV_ONE b) { return float{a} sign float{b}; }             \
  TV_WEAK bool operator sign(TV_TWO a, TV_TWO b) { return a.x sign b.x && a.y sign b.y; }       \
  TENSORVET_TEST(name, sign, false) TENSORVET_TEST(name##u, sign, true)
TENSORVET_COMPARISON(==, eq) TENSORVET_COMPARISON(!=, ne) TENSORVET_COMPARISON(<, lt)
TENSORVET_COMPARISON(<=, le) TENSORVET_COMPARISON(>, gt) TENSORVET_COMPARISON(>=, ge)
#undef TENSORVET_COMPARISON
#undef TENSORVET_TEST

#undef TV_WEAK
#undef TV_RAW_TWO
#undef TV_RAW
#undef TV_TWO
#undef TV_ONE
#undef TENSORVET_PRECISION
#undef TENSORVET_NAME
#undef TENSORVET_TYPE
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
