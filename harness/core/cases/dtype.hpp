#pragma once

#include <dlpack/dlpack.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tensorvet {

/// Holds every value of every dtype exactly, 64-bit integers included.
using Number = long double;

// clang-format off
enum class DType : uint8_t {
  kBool, kInt8, kInt16, kInt32, kInt64, kUInt8, kUInt16, kUInt32, kUInt64,
  kFloat16, kBFloat16, kFloat32, kFloat64, kComplex64, kComplex128,
  // These appear only in descriptors without data.
  kInt4, kUInt4, kFloat8E4M3, kFloat8E5M2, kFloat4E2M1
};
// clang-format on
inline constexpr int kValueDTypes = 15;
inline constexpr int kAllDTypes = 20;

std::string_view name_of(DType dtype);
DLDataType dlpack_type_of(DType dtype);
std::optional<DType> dtype_of(DLDataType dtype);

/// Bytes in one element, rounded up.
constexpr size_t size_of(DType dtype) {
  constexpr uint8_t kSizes[kAllDTypes] = {1, 1, 2, 4, 8,  1, 2, 4, 8, 2,
                                          2, 4, 8, 8, 16, 1, 1, 1, 1, 1};
  return kSizes[static_cast<size_t>(dtype)];
}

constexpr bool has_values(DType t) { return t <= DType::kComplex128; }
constexpr bool is_integer(DType t) { return t >= DType::kInt8 && t <= DType::kUInt64; }
constexpr bool is_float(DType t) { return t >= DType::kFloat16 && t <= DType::kFloat64; }
constexpr bool is_half(DType t) { return t == DType::kFloat16 || t == DType::kBFloat16; }
constexpr bool is_complex(DType t) { return t == DType::kComplex64 || t == DType::kComplex128; }

/// A complex element is two components of a float type; any other element is its one component.
constexpr int components_of(DType t) { return is_complex(t) ? 2 : 1; }
constexpr DType component_of(DType t) {
  if (!is_complex(t)) return t;
  return t == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

/// The finite range of a component.
Number lowest_of(DType dtype);
Number highest_of(DType dtype);

/// Significand bits of a float component, the implicit one included.
int precision_of(DType dtype);

// `Real` is Number, or else double, which is much faster and rounds only 64-bit integers.

/// Reads component `index` of an array of `dtype`.
template <class Real = Number>
Real load(DType dtype, const std::byte* array, int64_t index);

/// Writes component `index`. Floats round to nearest; integers truncate and saturate.
template <class Real>
void store(DType dtype, std::byte* array, int64_t index, Real value);

/// `value` as a component of `dtype` would hold it.
template <class Real>
Real narrowed(DType dtype, Real value);

}  // namespace tensorvet
