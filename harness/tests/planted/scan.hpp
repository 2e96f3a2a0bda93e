// What the contiguity tests and the import share.
#pragma once

#include "operations.hpp"
#include "switches.hpp"
#include "view.hpp"

namespace mutants {

// The ways in which a scan of the strides can be wrong, for the faults of several operations.
struct Scan {
  bool empty_is_contiguous = true;
  bool stops_at_zero = false;
  bool skips_unit_axes = true;
};

inline bool same_stride(int64_t given, int64_t expected, DLDataType dtype) {
  if (planted("stride-sign-ignored") && times(given, -1) == expected) return true;
  if (planted("product-in-int32")) return given == static_cast<int32_t>(expected);
  if (planted("product-in-double")) return double(given) == double(expected);
  if (planted("strides-in-whole-bytes") && dtype.bits / 8 == 0) return true;
  return given == expected;
}

inline bool is_dense(const View& view, Scan scan) {
  if (scan.empty_is_contiguous && has_zero(view.shape)) return true;
  int64_t expected = planted("lanes-counted-twice") ? view.dtype.lanes : 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = view.shape[axis];
    if (extent == 0 && scan.stops_at_zero) return true;
    const bool compared = planted("inner-unit-stride-compared") && axis == view.rank() - 1;
    if (extent == 1 && scan.skips_unit_axes && !compared) continue;
    if (!same_stride(view.strides[axis], expected, view.dtype)) return false;
    expected = times(expected, extent);
  }
  return true;
}

inline void check_extents(const Extents& shape) {
  for (const int64_t extent : shape) {
    if (extent < 0) reject(TENSORVET_ERROR_SHAPE, "an extent is negative");
  }
  if (has_zero(shape)) return;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      reject(TENSORVET_ERROR_OVERFLOW, "the element count does not fit in 64 bits");
    }
  }
}

}  // namespace mutants
