// Two styles for the gradients.
#pragma once

#include "common.cuh"

struct Backward {
  Problem p;
  const float *x, *grid, *grad_output;
  float *grad_x, *grad_grid;

  /// Adds one channel's terms to grad_x, and returns its part of the point's slopes.
  __device__ float2 scatter(const Taps& taps, int64_t point, int channel, bool atomically) const {
    const int64_t plane = point / p.points() * p.channels + channel;
    const float given = grad_output[plane * p.points() + point % p.points()];
    float2 slopes{0, 0};
    for (int tap = 0, row, column; tap < 4; ++tap) {
      if (!taps.locate(p, tap, row, column)) continue;
      float* const sum = &grad_x[(plane * p.height + row) * p.width + column];
      if (atomically) {
        atomicAdd(sum, taps.weight(tap) * given);
      } else {
        *sum += taps.weight(tap) * given;
      }
      const float value = given * plane_of(p, x, plane)[row * p.row_step + column * p.column_step];
      slopes.x += (tap & 1 ? value : -value) * taps.row_weight(tap);
      slopes.y += (tap & 2 ? value : -value) * taps.column_weight(tap);
    }
    return slopes;
  }

  __device__ void finish(int64_t point, float by_x, float by_y) const {
    grad_grid[2 * point] = by_x * p.scale(p.width);
    grad_grid[2 * point + 1] = by_y * p.scale(p.height);
  }
};

/// A thread for each point.
__global__ void scatter_kernel(Backward b, int64_t points) {
  for (int64_t point = blockIdx.x * blockDim.x + threadIdx.x; point < points;
       point += gridDim.x * blockDim.x) {
    const Taps taps = taps_at(b.p, b.grid, point);
    float2 sum{0, 0};
    for (int c = 0; c < b.p.channels; ++c) {
      const float2 slopes = b.scatter(taps, point, c, device_fault != atomic_missing);
      sum.x += slopes.x, sum.y += slopes.y;
    }
    b.finish(point, sum.x, sum.y);
  }
}

/// A block for each point, whose threads take the channels and add their slopes up in a tree.
__global__ void tree_kernel(Backward b) {
  static __shared__ float2 sums[8];
  const Taps taps = taps_at(b.p, b.grid, blockIdx.x);
  float2& own = sums[threadIdx.x] = make_float2(0, 0);
  for (int c = threadIdx.x; c < b.p.channels; c += blockDim.x) {
    const float2 slopes =
        b.scatter(taps, blockIdx.x, c, device_fault != atomic_missing_between_blocks);
    own.x += slopes.x, own.y += slopes.y;
  }
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half)
      own.x += sums[threadIdx.x + half].x, own.y += sums[threadIdx.x + half].y;
    if (device_fault != reduction_barrier_missing) __syncthreads();
  }
  if (threadIdx.x == 0) b.finish(blockIdx.x, own.x, own.y);
}

inline void backward(const Backward& b, bool by_tree, cudaStream_t stream) {
  const int64_t points = int64_t{b.p.batch} * b.p.points();
  const size_t count = size_t(b.p.batch) * b.p.channels * b.p.height * b.p.width;
  require(cudaMemsetAsync(b.grad_x, 0,
                          host_fault == memset_in_elements ? count : count * sizeof(float),
                          host_fault == memset_on_default_stream ? nullptr : stream));
  int processors = 0;
  require(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
  if (points == 0) return;
  by_tree ? tree_kernel<<<points, 8, 0, stream>>>(b)
          : scatter_kernel<<<processors, 64, 0, stream>>>(b, points);
}
