#pragma once

#include <cstdint>

#include "common/axis.hpp"
#include "common/problem.hpp"

namespace tensorvet::reference {

template <typename Real>
struct Tap {
  int64_t offset;  // from the image's first pixel
  Real weight;
};

// Writes the taps of one point that are not in the zero padding, and returns their number.
template <typename Real>
int list_taps(const Problem& problem, int64_t image, int64_t point, Tap<Real>* taps) {
  const int per_axis = taps_per_axis(problem.attributes.mode);
  const int64_t at = image * problem.grid_batch_stride + problem.grid_points.offset(point);
  int count = 1;
  taps[0] = {0, 1};
  for (int axis = 0; axis < problem.rank; ++axis) {
    const auto coordinate = load_coordinate<Real>(problem.grid_scalar, problem.grid,
                                                  at + axis * problem.grid_coordinate_stride);
    const auto along = axis_taps(per_axis, coordinate, problem.extent[axis], problem.attributes);
    Tap<Real> inside[kMaxTaps];
    int kept = 0;
    for (int k = 0; k < per_axis; ++k) {
      if (along.pixel[k] == kOutside) continue;
      inside[kept++] = {along.pixel[k] * problem.x_stride[axis], along.weight[k]};
    }
    // Backwards, so that the list so far is overwritten last.
    for (int k = kept - 1; k >= 0; --k) {
      for (int i = 0; i < count; ++i) {
        taps[k * count + i] = {taps[i].offset + inside[k].offset,
                               taps[i].weight * inside[k].weight};
      }
    }
    count *= kept;
  }
  return count;
}

}  // namespace tensorvet::reference
