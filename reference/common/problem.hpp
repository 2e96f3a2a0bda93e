#pragma once

#include <tensorvet/reference/grid_sample.hpp>

#include <cstdint>

#include "common/scalar.hpp"
#include "common/strides.hpp"

namespace tensorvet::reference {

// A validated GridSample call, as the kernels see it. Both layouts are just strides here. Strides
// count scalars, and that of an input axis of extent 1 is 0. Spatial axes are listed innermost
// first, like the grid's coordinates.
struct Problem {
  GridSampleAttributes attributes;
  // If any of these three is 0 there is nothing to do, and the rest is not filled in.
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t points = 0;  // for each image of the batch
  int rank = 0;

  const void* x = nullptr;
  Scalar scalar = Scalar::kFloat32;
  int components = 1;  // 2 for a complex type
  int64_t x_batch_stride = 0;
  int64_t x_channel_stride = 0;
  int64_t extent[kMaxSpatialRank] = {};
  int64_t x_stride[kMaxSpatialRank] = {};

  const void* grid = nullptr;
  Scalar grid_scalar = Scalar::kFloat32;
  int64_t grid_batch_stride = 0;
  int64_t grid_coordinate_stride = 0;
  Walk<kMaxSpatialRank> grid_points;

  void* output = nullptr;
  int64_t output_batch_stride = 0;
  int64_t output_channel_stride = 0;
  int64_t output_point_stride = 0;

  bool empty() const { return batch == 0 || channels == 0 || points == 0; }
};

// A validated call of the backward pass. The output of `forward` is not set.
struct Gradients {
  Problem forward;

  const void* upstream = nullptr;  // grad_output
  int64_t upstream_batch_stride = 0;
  int64_t upstream_channel_stride = 0;
  Walk<kMaxSpatialRank> upstream_points;

  // These four are filled in even if `forward` is empty. Both gradients are then 0.
  void* grad_x = nullptr;
  void* grad_grid = nullptr;
  int64_t grad_x_bytes = 0;
  int64_t grad_grid_bytes = 0;
  // The pixels of one channel, and the strides of grad_x between channels and between pixels.
  int64_t plane = 0;
  int64_t channel_stride = 0;
  int64_t pixel_stride = 0;

  // Where the terms of grad_x are added up, in its layout: in double for float64, and otherwise in
  // float. That is grad_x itself unless it has 16 bits.
  void* sums = nullptr;

  int64_t grad_x_count() const { return forward.batch * forward.channels * plane; }
  bool needs_own_sums() const {
    return forward.scalar == Scalar::kFloat16 || forward.scalar == Scalar::kBfloat16;
  }
};

// What the tuned kernels take: 2 or 3 spatial axes of real pixels, with a grid and extents that
// float holds exactly.
bool suits_float_kernel(const Problem& problem);

Status make_problem(const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
                    const DLTensor& output, DLDeviceType device, Problem& problem);
Status make_gradients(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                      const GridSampleAttributes& attributes, const DLTensor& grad_x,
                      const DLTensor& grad_grid, DLDeviceType device, Gradients& gradients);

}  // namespace tensorvet::reference
