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

struct TV_RAW { unsigned short x; };

struct TV_ONE {
  TV_ONE() = default;
  constexpr TV_ONE(TV_RAW raw) : bits(raw.x) {}
  TV_ONE(double value, tensorvet::emulation::Rounding rounding = {})
      : bits(tensorvet::emulation::to_16_bits(value, TENSORVET_PRECISION, rounding)) {}
  operator float() const { return tensorvet::emulation::from_16_bits(bits, TENSORVET_PRECISION); }
  constexpr operator TV_RAW() const { return {bits}; }

  unsigned short bits;
};

struct alignas(4) TV_TWO {
  TV_TWO() = default;
  constexpr TV_TWO(TV_ONE low, TV_ONE high) : x(low), y(high) {}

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
#define TENSORVET_BINARY(one, two, result)                                                \
  inline TV_ONE one(TV_ONE p, TV_ONE q) { const double a = p, b = q; return result; }     \
  inline TV_TWO two(TV_TWO p, TV_TWO q) { return {one(p.x, q.x), one(p.y, q.y)}; }
#define TENSORVET_OPERATOR(sign, name)                                                    \
  TENSORVET_BINARY(operator sign, operator sign, a sign b)                                \
  TENSORVET_BINARY(__h##name, __h##name##2, a sign b)                                     \
  TENSORVET_BINARY(__h##name##_rn, __h##name##2_rn, a sign b)                             \
  TENSORVET_BINARY(__h##name##_sat, __h##name##2_sat, min(max(a sign b, 0.0), 1.0))       \
  inline TV_ONE& operator sign##=(TV_ONE& a, TV_ONE b) { return a = a sign b; }           \
  inline TV_TWO& operator sign##=(TV_TWO& a, TV_TWO b) { return a = a sign b; }
TENSORVET_OPERATOR(+, add)
TENSORVET_OPERATOR(-, sub)
TENSORVET_OPERATOR(*, mul)
TENSORVET_OPERATOR(/, div)
TENSORVET_BINARY(__hmin, __hmin2, min(a, b))
TENSORVET_BINARY(__hmax, __hmax2, max(a, b))
inline TV_TWO __h2div(TV_TWO a, TV_TWO b) { return a / b; }
inline TV_ONE __hfma(TV_ONE a, TV_ONE b, TV_ONE c) { return std::fma(double{a}, double{b}, double{c}); }
inline TV_TWO __hfma2(TV_TWO a, TV_TWO b, TV_TWO c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
#undef TENSORVET_OPERATOR
#undef TENSORVET_BINARY

#define TENSORVET_UNARY(one, two, result)                               \
  inline TV_ONE one(TV_ONE p) { const double a = p; return result; }    \
  inline TV_TWO two(TV_TWO p) { return {one(p.x), one(p.y)}; }
#define TENSORVET_FUNCTION(name) TENSORVET_UNARY(h##name, h2##name, ::name(a))
TENSORVET_UNARY(operator+, operator+, a)
TENSORVET_UNARY(operator-, operator-, -a)
TENSORVET_UNARY(__hneg, __hneg2, -a)
TENSORVET_UNARY(__habs, __habs2, std::fabs(a))
TENSORVET_UNARY(hrcp, h2rcp, 1 / a)
TENSORVET_FUNCTION(floor) TENSORVET_FUNCTION(ceil) TENSORVET_FUNCTION(trunc) TENSORVET_FUNCTION(rint)
TENSORVET_FUNCTION(sqrt) TENSORVET_FUNCTION(rsqrt) TENSORVET_FUNCTION(exp) TENSORVET_FUNCTION(exp2)
TENSORVET_FUNCTION(log) TENSORVET_FUNCTION(log2) TENSORVET_FUNCTION(sin) TENSORVET_FUNCTION(cos)
#undef TENSORVET_FUNCTION
#undef TENSORVET_UNARY

// Comparisons.
#define TENSORVET_COMPARISON(sign, name)                                                        \
  inline bool operator sign(TV_ONE a, TV_ONE b) { return float{a} sign float{b}; }              \
  inline bool __h##name##u(TV_ONE a, TV_ONE b) { return a sign b || __hisnan(a) || __hisnan(b); } \
  inline bool __h##name(TV_ONE a, TV_ONE b) { return a sign b && !__hisnan(a) && !__hisnan(b); } \
  inline bool __hb##name##2(TV_TWO a, TV_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
  inline TV_TWO __h##name##2(TV_TWO a, TV_TWO b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; }
inline bool __hisnan(TV_ONE a) { return std::isnan(float{a}); }
inline int __hisinf(TV_ONE a) { return !std::isinf(float{a}) ? 0 : float{a} < 0 ? -1 : 1; }
TENSORVET_COMPARISON(==, eq) TENSORVET_COMPARISON(!=, ne) TENSORVET_COMPARISON(<, lt)
TENSORVET_COMPARISON(<=, le) TENSORVET_COMPARISON(>, gt) TENSORVET_COMPARISON(>=, ge)
#undef TENSORVET_COMPARISON

#undef TV_RAW
#undef TV_TWO
#undef TV_ONE
#undef TENSORVET_PRECISION
#undef TENSORVET_NAME
#undef TENSORVET_TYPE
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
