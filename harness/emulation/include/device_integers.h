// The intrinsics for integers: bits, wide products, and the bytes or halves of a word.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <limits>

#include "vector_types.h"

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
inline unsigned __usad(unsigned a, unsigned b, unsigned c) { return (a < b ? b - a : a - b) + c; }
inline unsigned long long __brevll(unsigned long long a) {
  return uint64_t{__brev(static_cast<unsigned>(a))} << 32 | __brev(static_cast<unsigned>(a >> 32));
}
inline int __hadd(int a, int b) { return static_cast<int>((int64_t{a} + b) >> 1); }
inline int __rhadd(int a, int b) { return static_cast<int>((int64_t{a} + b + 1) >> 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (uint64_t{a} + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (uint64_t{a} + b + 1) >> 1; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> (selectors >> 4 * i & 7) * 8 & 0xFF) << 8 * i;
  return result;
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t{high} << 32 | low) << std::min(shift, 32U) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((uint64_t{high} << 32 | low) >> std::min(shift, 32U));
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

/// The position of the set bit that is the `offset`th from `base` on, upwards or downwards.
inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) != 0 && (offset -= step) == 0) return bit;
  }
  return ~0U;
}

namespace tensorvet::emulation {

template <class Part>
int64_t part_of(unsigned word, unsigned index) {
  return static_cast<Part>(word >> 8 * sizeof(Part) * index);
}

template <class Part>
int64_t saturated(int64_t value) {
  using Limits = std::numeric_limits<Part>;
  return std::clamp<int64_t>(value, Limits::min(), Limits::max());
}

template <class Part, class Operation>
unsigned by_parts(unsigned a, unsigned b, Operation operation) {
  constexpr unsigned kBits = 8 * sizeof(Part);
  unsigned result = 0;
  for (unsigned i = 0; i < 32 / kBits; ++i) {
    const auto part = static_cast<unsigned>(operation(part_of<Part>(a, i), part_of<Part>(b, i)));
    result |= (part & ((1U << kBits) - 1)) << kBits * i;
  }
  return result;
}

/// Adds the products of a's parts with the bytes of b from `first` on.
template <class Part, class Byte>
unsigned dot(unsigned a, unsigned b, unsigned first, unsigned sum) {
  for (unsigned i = 0; i < 4 / sizeof(Part); ++i)
    sum += static_cast<unsigned>(part_of<Part>(a, i) * part_of<Byte>(b, first + i));
  return sum;
}

}  // namespace tensorvet::emulation

// NOLINTBEGIN(bugprone-macro-parentheses): the macros take types and names.
#define TENSORVET_DOTS(Word, Bytes, sign)                                            \
  inline Word __dp4a(Word a, Word b, Word c) {                                       \
    return tensorvet::emulation::dot<sign char, sign char>(a, b, 0, c);              \
  }                                                                                  \
  inline Word __dp4a(Bytes a, Bytes b, Word c) {                                     \
    return static_cast<unsigned>(a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w) + c; \
  }                                                                                  \
  inline Word __dp2a_lo(Word a, Word b, Word c) {                                    \
    return tensorvet::emulation::dot<sign short, sign char>(a, b, 0, c);             \
  }                                                                                  \
  inline Word __dp2a_hi(Word a, Word b, Word c) {                                    \
    return tensorvet::emulation::dot<sign short, sign char>(a, b, 2, c);             \
  }
TENSORVET_DOTS(int, char4, signed)
TENSORVET_DOTS(unsigned, uchar4, unsigned)
#undef TENSORVET_DOTS

#define TENSORVET_PARTS_AS(name, Type, result)                                                 \
  inline unsigned name(unsigned p, unsigned q = 0) {                                           \
    using namespace tensorvet::emulation;                                                      \
    using Part = Type;                                                                         \
    return by_parts<Part>(p, q, [](int64_t a, [[maybe_unused]] int64_t b) { return result; }); \
  }
/// Defines __vNAME2 for halves, and __vNAME4 for bytes.
#define TENSORVET_PARTS(name, sign, result)            \
  TENSORVET_PARTS_AS(__v##name##2, sign short, result) \
  TENSORVET_PARTS_AS(__v##name##4, sign char, result)
#define TENSORVET_BOTH_SIGNS(name, result) \
  TENSORVET_PARTS(name##s, signed, result) TENSORVET_PARTS(name##u, unsigned, result)
#define TENSORVET_ORDER(name, sign) \
  TENSORVET_BOTH_SIGNS(cmp##name, -(a sign b)) TENSORVET_BOTH_SIGNS(set##name, a sign b)
// clang-format off
TENSORVET_PARTS(add, unsigned, a + b) TENSORVET_PARTS(sub, unsigned, a - b)
TENSORVET_PARTS(addss, signed, saturated<Part>(a + b)) TENSORVET_PARTS(addus, unsigned, saturated<Part>(a + b))
TENSORVET_PARTS(subss, signed, saturated<Part>(a - b)) TENSORVET_PARTS(subus, unsigned, saturated<Part>(a - b))
TENSORVET_PARTS(neg, signed, -a) TENSORVET_PARTS(negss, signed, saturated<Part>(-a))
TENSORVET_PARTS(abs, signed, std::abs(a)) TENSORVET_PARTS(absss, signed, saturated<Part>(std::abs(a)))
TENSORVET_PARTS(haddu, unsigned, (a + b) / 2) TENSORVET_BOTH_SIGNS(avg, (a + b + (a + b < 0 ? -1 : 1)) / 2)
TENSORVET_PARTS(cmpeq, unsigned, -(a == b)) TENSORVET_PARTS(seteq, unsigned, a == b)
TENSORVET_PARTS(cmpne, unsigned, -(a != b)) TENSORVET_PARTS(setne, unsigned, a != b)
TENSORVET_ORDER(lt, <) TENSORVET_ORDER(le, <=) TENSORVET_ORDER(gt, >) TENSORVET_ORDER(ge, >=)
TENSORVET_BOTH_SIGNS(min, std::min(a, b)) TENSORVET_BOTH_SIGNS(max, std::max(a, b))
TENSORVET_BOTH_SIGNS(absdiff, std::abs(a - b))
#undef TENSORVET_ORDER
#undef TENSORVET_BOTH_SIGNS
#undef TENSORVET_PARTS
#undef TENSORVET_PARTS_AS

inline unsigned __vsadu4(unsigned a, unsigned b) { return __dp4a(__vabsdiffu4(a, b), 0x01010101U, 0U); }
inline unsigned __vsads4(unsigned a, unsigned b) { return __dp4a(__vabsdiffs4(a, b), 0x01010101U, 0U); }
inline unsigned __vsadu2(unsigned a, unsigned b) { return __dp2a_lo(__vabsdiffu2(a, b), 0x0101U, 0U); }
inline unsigned __vsads2(unsigned a, unsigned b) { return __dp2a_lo(__vabsdiffs2(a, b), 0x0101U, 0U); }
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)
