// The backward pass for one point, on the host and in kernels.
#pragma once

#include "common/axis.hpp"
#include "common/problem.hpp"

namespace tensorvet::reference {

// With kRank and kTaps its loops unroll, and the taps stay in registers. With 0 for both it takes
// them from the problem.
template <typename Real, int kRank = 0, int kTaps = 0>
class PointGradients {
 public:
  TENSORVET_PORTABLE PointGradients(const Gradients& gradients, int64_t image, int64_t point)
      : gradients_(gradients),
        image_(image),
        point_(point),
        upstream_(image * gradients.upstream_batch_stride +
                  gradients.upstream_points.offset(point)) {
    const Problem& problem = gradients.forward;
    const int64_t at = image * problem.grid_batch_stride + problem.grid_points.offset(point);
    TENSORVET_UNROLL
    for (int axis = 0; axis < rank(); ++axis) {
      const auto coordinate = load_float<Real>(problem.grid_scalar, problem.grid,
                                               at + axis * problem.grid_coordinate_stride);
      axes_[axis] = axis_taps(taps(), coordinate, problem.extent[axis], problem.attributes);
    }
  }

  // Calls add(index, term) for each term of grad_x in the channels from `first` up to `end`.
  template <typename Add>
  TENSORVET_PORTABLE void scatter(int64_t first, int64_t end, const Add& add) const {
    const Problem& problem = gradients_.forward;
    const int64_t origin = image_ * problem.channels * gradients_.plane;
    TENSORVET_NO_UNROLL
    for (int64_t channel = first; channel < end; ++channel) {
      const Real factor = upstream(channel);
      TENSORVET_UNROLL
      for (int tap = 0; tap < tap_count(); ++tap) {
        int64_t pixel = 0;
        Real term = factor;
        bool inside = true;
        TENSORVET_UNROLL
        for (int axis = rank() - 1; axis >= 0; --axis) {
          inside &= axes_[axis].pixel[choice(tap, axis)] != kOutside;
          pixel = pixel * problem.extent[axis] + axes_[axis].pixel[choice(tap, axis)];
          term *= axes_[axis].weight[choice(tap, axis)];
        }
        if (inside) {
          add(origin + channel * gradients_.channel_stride + pixel * gradients_.pixel_stride, term);
        }
      }
    }
  }

  // Writes the point's grad_grid.
  TENSORVET_PORTABLE void gather() const {
    const Problem& problem = gradients_.forward;
    Real sums[kCapacity] = {};
    TENSORVET_NO_UNROLL
    for (int64_t channel = 0; channel < problem.channels && taps() > 1; ++channel) {
      const Real factor = upstream(channel);
      TENSORVET_UNROLL
      for (int tap = 0; tap < tap_count(); ++tap) add_slopes(channel, tap, factor, sums);
    }
    const int64_t first = (image_ * problem.points + point_) * rank();
    TENSORVET_UNROLL
    for (int axis = 0; axis < rank(); ++axis) {
      store_float(problem.grid_scalar, gradients_.grad_grid, first + axis, sums[axis]);
    }
  }

 private:
  static constexpr int kCapacity = kRank != 0 ? kRank : kMaxSpatialRank;

  TENSORVET_PORTABLE int rank() const { return kRank != 0 ? kRank : gradients_.forward.rank; }
  TENSORVET_PORTABLE int taps() const {
    return kTaps != 0 ? kTaps : taps_per_axis(gradients_.forward.attributes.mode);
  }
  // A tap's number holds its choice on each axis, in taps() / 2 bits.
  TENSORVET_PORTABLE int tap_count() const { return 1 << (rank() * (taps() / 2)); }
  TENSORVET_PORTABLE int choice(int tap, int axis) const {
    return tap >> (axis * (taps() / 2)) & (taps() - 1);
  }

  TENSORVET_PORTABLE Real upstream(int64_t channel) const {
    return load_float<Real>(gradients_.forward.scalar, gradients_.upstream,
                            upstream_ + channel * gradients_.upstream_channel_stride);
  }

  TENSORVET_PORTABLE void add_slopes(int64_t channel, int tap, Real factor, Real* sums) const {
    const Problem& problem = gradients_.forward;
    int64_t at = image_ * problem.x_batch_stride + channel * problem.x_channel_stride;
    TENSORVET_UNROLL
    for (int axis = 0; axis < rank(); ++axis) {
      const int64_t pixel = axes_[axis].pixel[choice(tap, axis)];
      if (pixel == kOutside) return;
      at += pixel * problem.x_stride[axis];
    }
    const Real value = factor * load_float<Real>(problem.scalar, problem.x, at);
    TENSORVET_UNROLL
    for (int along = 0; along < rank(); ++along) {
      Real term = value;
      TENSORVET_UNROLL
      for (int axis = 0; axis < rank(); ++axis) {
        const int k = choice(tap, axis);
        term *= axis == along ? axes_[axis].slope[k] : axes_[axis].weight[k];
      }
      sums[along] += term;
    }
  }

  const Gradients& gradients_;
  int64_t image_;
  int64_t point_;
  int64_t upstream_;
  AxisTaps<Real, int64_t> axes_[kCapacity];
};

}  // namespace tensorvet::reference
