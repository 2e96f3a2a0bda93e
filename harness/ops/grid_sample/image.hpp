#pragma once

// Reading the pixels of x around a point.

#include "ops/grid_sample/axis.hpp"

namespace tensorvet::grid_sample {

using Box = std::array<Window, kMaxSpatialRank>;
template <class Real>
using Stencil = std::array<Taps<Real>, kMaxSpatialRank>;

/// Borrows x. An `image` is the storage index of the first pixel of one channel.
template <class Real>
class Images {
 public:
  explicit Images(const Problem& problem) : x_(problem.x), rank_(problem.spatial_rank) {
    for (size_t axis = 0; axis < rank_; ++axis) strides_[axis] = x_.strides[problem.x_axis(axis)];
    // Casting a seeded value to another type than float32 is slow, so each level is cast once.
    if (x_.storage != Tensor::Storage::kRandom || x_.dtype == DType::kFloat32 ||
        is_complex(x_.dtype)) {
      return;
    }
    for (int level = 0; level < 256; ++level) {
      levels_.push_back(narrowed<Real>(x_.dtype, x_.random.value_of(level)));
    }
  }

  /// Visits each value in a box of the padded image.
  template <class Visit>
  void scan(const Box& box, int64_t image, Visit visit) const {
    const auto padded = [](const Window& window) { return window.zeros; };
    if (std::any_of(box.begin(), box.begin() + rank_, padded)) visit(0);
    if (rank_ == 1) return scan_row(box, image, visit);
    scan_from(box, 0, image, visit);
  }

  Real blend(const Stencil<Real>& stencil, int64_t image, size_t axis = 0) const {
    const auto row = [&](int64_t first) {
      return weighed(stencil, rank_ - 1, first, [&](int64_t at) { return pixel(at); });
    };
    if (rank_ == 1) return row(image);
    if (axis + 2 == rank_) return weighed(stencil, axis, image, row);
    return weighed(stencil, axis, image, [&](int64_t at) { return blend(stencil, at, axis + 1); });
  }

  /// The part of a complex pixel that is read.
  int component = 0;

 private:
  [[gnu::always_inline]] Real pixel(int64_t at) const {
    return levels_.empty() ? x_.at<Real>(at, component) : levels_[x_.random.level(at)];
  }

  template <class ValueAt>
  Real weighed(const Stencil<Real>& stencil, size_t axis, int64_t at, ValueAt value_at) const {
    const Taps<Real>& taps = stencil[axis];
    Real sum = 0;
    for (int i = 0; i < taps.count; ++i) {
      if (taps.index[i] >= 0) sum += taps.weight[i] * value_at(at + taps.index[i] * strides_[axis]);
    }
    return sum;
  }

  template <class Visit>
  void scan_row(const Box& box, int64_t at, Visit& visit) const {
    const Window& window = box[rank_ - 1];
    for (int64_t i = window.low; i <= window.high; ++i) visit(pixel(at + i * strides_[rank_ - 1]));
  }

  template <class Visit>
  void scan_from(const Box& box, size_t axis, int64_t at, Visit& visit) const {
    for (int64_t i = box[axis].low; i <= box[axis].high; ++i) {
      if (axis + 2 == rank_) {
        scan_row(box, at + i * strides_[axis], visit);
      } else {
        scan_from(box, axis + 1, at + i * strides_[axis], visit);
      }
    }
  }

  const Tensor& x_;
  size_t rank_;
  std::vector<Real> levels_;
  std::array<int64_t, kMaxSpatialRank> strides_{};
};

}  // namespace tensorvet::grid_sample
