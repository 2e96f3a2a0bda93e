#pragma once

#include <tensorvet/plugin.h>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mutants {

using Extents = std::vector<int64_t>;

// Wraps rather than overflows: beside an extent of 0, the others can be anything.
inline int64_t times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}

inline int64_t product(const Extents& extents) {
  int64_t count = 1;
  for (const int64_t extent : extents) count = times(count, extent);
  return count;
}

inline bool has_zero(const Extents& extents) {
  return std::find(extents.begin(), extents.end(), 0) != extents.end();
}

inline Extents dense_strides(const Extents& shape) {
  Extents strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = times(strides[axis], shape[axis]);
  return strides;
}

// The offset of the element that comes `position`-th in row-major order.
inline int64_t offset_of(int64_t position, const Extents& shape, const Extents& strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    offset += position % shape[axis] * strides[axis];
    position /= shape[axis];
  }
  return offset;
}

// A DLTensor with its strides spelled out and its offset applied.
struct View {
  explicit View(const DLTensor& tensor)
      : first(
            reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset)),
        dtype(tensor.dtype),
        shape(tensor.shape, tensor.shape + tensor.ndim),
        strides(tensor.strides != nullptr ? Extents(tensor.strides, tensor.strides + tensor.ndim)
                                          : dense_strides(shape)) {}
  // A dense one.
  View(char* data, DLDataType type, const Extents& extents)
      : first(data), dtype(type), shape(extents), strides(dense_strides(extents)) {}

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t element_size() const { return dtype.bits / 8; }
  char* at(int64_t offset) const { return first + offset * element_size(); }

  char* first;
  DLDataType dtype;
  Extents shape;
  Extents strides;
};

}  // namespace mutants
