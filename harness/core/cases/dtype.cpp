#include "core/cases/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <limits>

namespace tensorvet {
namespace {

struct Info {
  std::string_view name;
  uint8_t code;
  uint8_t bits;
  int precision = 0;
  Number lowest = 0;
  Number highest = 0;
};

constexpr Number kBFloat16Max = 0x1.FEp127L;

constexpr std::array<Info, kAllDTypes> kInfo{{
    {"bool", kDLBool, 8, 0, 0, 1},
    {"int8", kDLInt, 8, 0, INT8_MIN, INT8_MAX},
    {"int16", kDLInt, 16, 0, INT16_MIN, INT16_MAX},
    {"int32", kDLInt, 32, 0, INT32_MIN, INT32_MAX},
    {"int64", kDLInt, 64, 0, INT64_MIN, INT64_MAX},
    {"uint8", kDLUInt, 8, 0, 0, UINT8_MAX},
    {"uint16", kDLUInt, 16, 0, 0, UINT16_MAX},
    {"uint32", kDLUInt, 32, 0, 0, UINT32_MAX},
    {"uint64", kDLUInt, 64, 0, 0, UINT64_MAX},
    {"float16", kDLFloat, 16, 11, -65504, 65504},
    {"bfloat16", kDLBfloat, 16, 8, -kBFloat16Max, kBFloat16Max},
    {"float32", kDLFloat, 32, 24, -FLT_MAX, FLT_MAX},
    {"float64", kDLFloat, 64, 53, -DBL_MAX, DBL_MAX},
    {"complex64", kDLComplex, 64, 24, -FLT_MAX, FLT_MAX},
    {"complex128", kDLComplex, 128, 53, -DBL_MAX, DBL_MAX},
    {"int4", kDLInt, 4},
    {"uint4", kDLUInt, 4},
    {"float8_e4m3fn", kDLFloat8_e4m3fn, 8},
    {"float8_e5m2", kDLFloat8_e5m2, 8},
    {"float4_e2m1fn", kDLFloat4_e2m1fn, 4},
}};

static_assert([] {
  for (size_t i = 0; i < kInfo.size(); ++i) {
    if (size_of(static_cast<DType>(i)) != (kInfo[i].bits + 7U) / 8) return false;
  }
  return true;
}());
static_assert(std::numeric_limits<Number>::digits >= 64, "long double must hold any int64");

const Info& info(DType dtype) { return kInfo[static_cast<size_t>(dtype)]; }

template <class T>
T get(const std::byte* array, int64_t index) {
  T value;
  std::memcpy(&value, array + index * static_cast<int64_t>(sizeof(T)), sizeof(T));
  return value;
}

template <class T>
void put(std::byte* array, int64_t index, T value) {
  std::memcpy(array + index * static_cast<int64_t>(sizeof(T)), &value, sizeof(T));
}

template <class T, class Real>
void put_integer(std::byte* array, int64_t index, Real value) {
  using Limits = std::numeric_limits<T>;
  if (value >= static_cast<Real>(Limits::max())) return put(array, index, Limits::max());
  if (value <= static_cast<Real>(Limits::min())) return put(array, index, Limits::min());
  put(array, index, std::isnan(value) ? T{0} : static_cast<T>(value));
}

/// The compiler's own conversion is a slow library call on baseline x86-64.
float from_float16(uint32_t bits) {
  const uint32_t magnitude = bits & 0x7FFF;
  const uint32_t exponent_shift = magnitude >= 0x7C00 ? 0xFF - 0x1F : 127 - 15;
  const float value = magnitude < 0x400
                          ? static_cast<float>(magnitude) * 0x1p-24F
                          : std::bit_cast<float>((magnitude << 13) + (exponent_shift << 23));
  return bits == magnitude ? value : -value;
}

/// Rounds to float32 with the last bit set where anything was lost, so that a second rounding to
/// a narrower type gives what one direct rounding would.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || !std::isfinite(nearest)) return nearest;
  const auto bits = std::bit_cast<uint32_t>(nearest);
  const uint32_t toward_zero = std::fabs(nearest) > std::fabs(value) ? bits - 1 : bits;
  return std::bit_cast<float>(toward_zero | 1U);
}

uint16_t to_bfloat16(double value) {
  if (std::isnan(value)) return 0x7FC0;
  const auto bits = std::bit_cast<uint32_t>(round_to_odd(value));
  return static_cast<uint16_t>((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

}  // namespace

std::string_view name_of(DType dtype) { return info(dtype).name; }
DLDataType dlpack_type_of(DType dtype) { return {info(dtype).code, info(dtype).bits, 1}; }
Number lowest_of(DType dtype) { return info(dtype).lowest; }
Number highest_of(DType dtype) { return info(dtype).highest; }
int precision_of(DType dtype) { return info(dtype).precision; }

std::optional<DType> dtype_of(DLDataType dtype) {
  if (dtype.lanes != 1) return std::nullopt;
  for (size_t i = 0; i < kInfo.size(); ++i) {
    if (kInfo[i].code == dtype.code && kInfo[i].bits == dtype.bits) return static_cast<DType>(i);
  }
  return std::nullopt;
}

// clang-format off
template <class Real>
Real load(DType dtype, const std::byte* array, int64_t index) {
  switch (component_of(dtype)) {
    case DType::kBool:     return get<uint8_t>(array, index) != 0 ? 1 : 0;
    case DType::kInt8:     return get<int8_t>(array, index);
    case DType::kInt16:    return get<int16_t>(array, index);
    case DType::kInt32:    return get<int32_t>(array, index);
    case DType::kInt64:    return static_cast<Real>(get<int64_t>(array, index));
    case DType::kUInt16:   return get<uint16_t>(array, index);
    case DType::kUInt32:   return get<uint32_t>(array, index);
    case DType::kUInt64:   return static_cast<Real>(get<uint64_t>(array, index));
    case DType::kFloat16:  return from_float16(get<uint16_t>(array, index));
    case DType::kBFloat16: return std::bit_cast<float>(uint32_t{get<uint16_t>(array, index)} << 16);
    case DType::kFloat32:  return get<float>(array, index);
    case DType::kFloat64:  return get<double>(array, index);
    default:               return get<uint8_t>(array, index);
  }
}

template <class Real>
void store(DType dtype, std::byte* array, int64_t index, Real value) {
  const auto real = static_cast<double>(value);
  switch (component_of(dtype)) {
    case DType::kBool:     return put<uint8_t>(array, index, value != 0 ? 1 : 0);
    case DType::kInt8:     return put_integer<int8_t>(array, index, value);
    case DType::kInt16:    return put_integer<int16_t>(array, index, value);
    case DType::kInt32:    return put_integer<int32_t>(array, index, value);
    case DType::kInt64:    return put_integer<int64_t>(array, index, value);
    case DType::kUInt16:   return put_integer<uint16_t>(array, index, value);
    case DType::kUInt32:   return put_integer<uint32_t>(array, index, value);
    case DType::kUInt64:   return put_integer<uint64_t>(array, index, value);
    case DType::kFloat16:  return put(array, index, static_cast<_Float16>(round_to_odd(real)));
    case DType::kBFloat16: return put(array, index, to_bfloat16(real));
    case DType::kFloat32:  return put(array, index, static_cast<float>(real));
    case DType::kFloat64:  return put(array, index, real);
    default:               return put_integer<uint8_t>(array, index, value);
  }
}
// clang-format on

template <class Real>
Real narrowed(DType dtype, Real value) {
  std::array<std::byte, 8> cell{};
  store(dtype, cell.data(), 0, value);
  return load<Real>(dtype, cell.data(), 0);
}

template Number load(DType, const std::byte*, int64_t);
template double load(DType, const std::byte*, int64_t);
template void store(DType, std::byte*, int64_t, Number);
template void store(DType, std::byte*, int64_t, double);
template Number narrowed(DType, Number);
template double narrowed(DType, double);

}  // namespace tensorvet
