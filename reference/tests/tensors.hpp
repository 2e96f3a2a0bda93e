// Tensors that own their memory, for the tests of the typed functions.
#pragma once

#include <tensorvet/reference/grid_sample.hpp>

#include <cstdint>
#include <type_traits>
#include <vector>

namespace tensorvet::reference {

template <typename T>
constexpr DLDataType dtype_of() {
  const DLDataTypeCode code = std::is_floating_point_v<T> ? kDLFloat
                              : std::is_signed_v<T>       ? kDLInt
                                                          : kDLUInt;
  return {static_cast<uint8_t>(code), 8 * sizeof(T), 1};
}

inline int64_t product(const std::vector<int64_t>& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

template <typename T = float>
struct Tensor {
  std::vector<int64_t> shape;
  std::vector<T> data;
  std::vector<int64_t> strides;  // NULL if empty
  uint64_t byte_offset = 0;
  DLDataType dtype = dtype_of<T>();

  // Valid as long as this is. An empty tensor has NULL data.
  operator DLTensor() const {
    return {.data = data.empty() ? nullptr : const_cast<T*>(data.data()),
            .device = {kDLCUDAManaged, 0},  // Both references take that.
            .ndim = static_cast<int32_t>(shape.size()),
            .dtype = dtype,
            .shape = const_cast<int64_t*>(shape.data()),
            .strides = strides.empty() ? nullptr : const_cast<int64_t*>(strides.data()),
            .byte_offset = byte_offset};
  }
};

template <typename T = float>
Tensor<T> filled(const std::vector<int64_t>& shape, T value) {
  return {shape, std::vector<T>(product(shape), value)};
}

}  // namespace tensorvet::reference
