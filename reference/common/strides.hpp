// Shape and stride arithmetic that runs on the host and in kernels.
#pragma once

#include <cstdint>

#include "common/portable.hpp"

namespace tensorvet::reference {

// For a shape that passed count_elements(). `strides` may be null.
TENSORVET_PORTABLE bool is_row_major(int rank, const int64_t* shape, const int64_t* strides) {
  if (strides == nullptr) return true;
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0) return true;
  }
  int64_t dense = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != dense) return false;
    dense *= shape[axis];
  }
  return true;
}

// Maps a row-major index over some axes to an offset in memory. Axes that continue one another are
// merged, so dense data costs no division.
template <int kCapacity>
struct Walk {
  // Innermost first. There is always one axis.
  int rank = 1;
  int64_t extent[kCapacity] = {1};
  int64_t stride[kCapacity] = {0};

  void add_outer_axis(int64_t new_extent, int64_t new_stride) {
    if (new_extent == 1) return;
    int last = rank - 1;
    if (extent[last] != 1) {
      if (new_stride == extent[last] * stride[last]) {
        extent[last] *= new_extent;
        return;
      }
      last = rank++;
    }
    extent[last] = new_extent;
    stride[last] = new_stride;
  }

  template <typename Index>
  TENSORVET_PORTABLE Index offset(Index index) const {
    Index result = 0;
    TENSORVET_NO_UNROLL
    for (int axis = 0; axis < rank - 1; ++axis) {
      result += index % static_cast<Index>(extent[axis]) * static_cast<Index>(stride[axis]);
      index /= static_cast<Index>(extent[axis]);
    }
    return result + index * static_cast<Index>(stride[rank - 1]);
  }
};

}  // namespace tensorvet::reference
