// The element types, and their conversions to and from the type that does the arithmetic.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

#include "common/portable.hpp"

namespace tensorvet::reference {

// A complex element is two scalars.
enum class Scalar {
  kBool,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64
};

// Not `bool`: a producer may store any non-zero byte for true.
struct Bool {
  uint8_t byte;
};

// A 16-bit binary floating-point number with this many stored fraction bits.
template <int kFraction>
struct Float16Bits {
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kFraction;
  uint16_t bits;
};
using Float16 = Float16Bits<10>;
using Bfloat16 = Float16Bits<7>;

// Calls `visitor` with a value of the C++ type that stands for `scalar`.
#ifdef __NVCC__
#pragma nv_exec_check_disable
#endif
template <typename Visitor>
TENSORVET_PORTABLE auto visit_scalar(Scalar scalar, const Visitor& visitor) {
  // clang-format off
  switch (scalar) {
    case Scalar::kBool: return visitor(Bool{});
    case Scalar::kInt8: return visitor(int8_t{});
    case Scalar::kInt16: return visitor(int16_t{});
    case Scalar::kInt32: return visitor(int32_t{});
    case Scalar::kInt64: return visitor(int64_t{});
    case Scalar::kUint8: return visitor(uint8_t{});
    case Scalar::kUint16: return visitor(uint16_t{});
    case Scalar::kUint32: return visitor(uint32_t{});
    case Scalar::kUint64: return visitor(uint64_t{});
    case Scalar::kFloat16: return visitor(Float16{});
    case Scalar::kBfloat16: return visitor(Bfloat16{});
    case Scalar::kFloat32: return visitor(float{});
    default: return visitor(double{});
  }
  // clang-format on
}

template <typename Real, typename T>
TENSORVET_PORTABLE Real widen(T value) {
  return static_cast<Real>(value);
}

template <typename Real>
TENSORVET_PORTABLE Real widen(Bool value) {
  return value.byte != 0 ? 1 : 0;
}

template <typename Real>
TENSORVET_PORTABLE Real widen(Bfloat16 value) {
  const uint32_t bits = uint32_t{value.bits} << 16;
  float result;
  memcpy(&result, &bits, sizeof result);
  return result;
}

template <typename Real>
TENSORVET_PORTABLE Real widen(Float16 value) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(value.bits));
#else
  const int exponent = (value.bits >> 10) & 31;
  const int fraction = value.bits & 1023;
  float magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) {
    magnitude = static_cast<float>(fraction) * 0x1p-24f;
  } else if (exponent < 31) {
    magnitude = static_cast<float>(int64_t{1024 + fraction} << exponent) * 0x1p-25f;
  }
  return (value.bits & 0x8000) != 0 ? -magnitude : magnitude;
#endif
}

// Rounds once, to nearest even. Going through float would round twice.
template <typename T>
TENSORVET_PORTABLE T round_to_16_bits(double value) {
  constexpr int kFraction = std::is_same_v<T, Float16> ? 10 : 7;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  const int sign = static_cast<int>(bits >> 48) & 0x8000;
  const int exponent = larger((static_cast<int>(bits >> 52) & 0x7ff) - 1023, 1 - T::kBias);
  if (exponent > T::kBias) {
    const int quiet = std::isnan(value) ? 1 << (kFraction - 1) : 0;
    return {static_cast<uint16_t>(sign | T::kInfinity | quiet)};
  }
  // The leading 1 of `digits`, and any carry from rounding, add to the exponent field.
  const int digits = static_cast<int>(std::rint(ldexp(std::fabs(value), kFraction - exponent)));
  return {static_cast<uint16_t>(sign | (((exponent + T::kBias - 1) << kFraction) + digits))};
}

// Truncates toward zero and saturates. NaN gives the lowest value.
template <typename T, typename Real>
TENSORVET_PORTABLE T saturate(Real value) {
  constexpr int kDigits = 8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0);
  constexpr T kMax = static_cast<T>(~uint64_t{0} >> (64 - kDigits));
  constexpr T kMin = static_cast<T>(~kMax);
  if (value >= static_cast<Real>(kMax)) return kMax;
  return value > static_cast<Real>(kMin) ? static_cast<T>(value) : kMin;
}

template <typename T, typename Real>
TENSORVET_PORTABLE T narrow(Real value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(value);
  } else if constexpr (std::is_integral_v<T>) {
    return saturate<T>(value);
  } else if constexpr (std::is_same_v<T, Bool>) {
    return {static_cast<uint8_t>(value != 0)};
#ifdef __CUDA_ARCH__
  } else if constexpr (std::is_same_v<Real, float> && std::is_same_v<T, Float16>) {
    return {__half_as_ushort(__float2half_rn(value))};
  } else if constexpr (std::is_same_v<Real, float>) {
    return {__bfloat16_as_ushort(__float2bfloat16_rn(value))};
#endif
  } else {
    return round_to_16_bits<T>(value);
  }
}

// Element `index` of a tensor whose type is one of the four floats.
template <typename Real, typename Index>
TENSORVET_PORTABLE Real load_float(Scalar scalar, const void* data, Index index) {
  if (scalar == Scalar::kFloat32) return static_cast<const float*>(data)[index];
  if (scalar == Scalar::kFloat16) return widen<Real>(static_cast<const Float16*>(data)[index]);
  if (scalar == Scalar::kBfloat16) return widen<Real>(static_cast<const Bfloat16*>(data)[index]);
  return widen<Real>(static_cast<const double*>(data)[index]);
}

template <typename Real>
TENSORVET_PORTABLE void store_float(Scalar scalar, void* data, int64_t index, Real value) {
  if (scalar == Scalar::kFloat32) {
    static_cast<float*>(data)[index] = static_cast<float>(value);
  } else if (scalar == Scalar::kFloat16) {
    static_cast<Float16*>(data)[index] = narrow<Float16>(value);
  } else if (scalar == Scalar::kBfloat16) {
    static_cast<Bfloat16*>(data)[index] = narrow<Bfloat16>(value);
  } else {
    static_cast<double*>(data)[index] = value;
  }
}

}  // namespace tensorvet::reference
