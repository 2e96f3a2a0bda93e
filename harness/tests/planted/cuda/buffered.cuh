// A style with much to do on the host: a second stream, pinned memory, and more shared memory than
// a kernel gets without asking.
#pragma once

#include "common.cuh"

/// Copies floats four at a time where it can, and tells the host how many points there are.
__global__ void copy_grid(const float* from, float* to, int64_t count, int64_t* points) {
  const int64_t first = 4 * (int64_t(blockIdx.x) * blockDim.x + threadIdx.x);
  if (first == 0) *points = count / 2;
  const bool whole = first + (device_fault == vector_copy_past_end ? 1 : 4) <= count;
  if (whole && reinterpret_cast<uintptr_t>(from) % sizeof(float4) == 0) {
    reinterpret_cast<float4*>(to)[first / 4] = reinterpret_cast<const float4*>(from)[first / 4];
  } else {
    for (int64_t i = first; i < min(first + 4, count); ++i) to[i] = from[i];
  }
}

constexpr int kBufferFloats = 8192;

/// Its static memory is a function's, and counts all the same.
__device__ __noinline__ float* static_buffer() {
  __shared__ __align__(8) float buffer[kBufferFloats];
  return buffer;
}

/// A point passes through static and then dynamic shared memory.
template <bool kLaunched>
__global__ void buffered_kernel(Problem p, const float* x, const float* grid, float* y) {
  extern __shared__ float2 points[];
  const int64_t point = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (!kLaunched || point >= int64_t{p.batch} * p.points()) return;
  float* const own = static_buffer() + 2 * threadIdx.x + (device_fault == shared_load_misaligned);
  own[0] = grid[2 * point];
  own[1] = grid[2 * point + 1];
  __syncthreads();
  points[threadIdx.x] = *reinterpret_cast<const float2*>(own);
  const Taps taps = Taps::of(p, points[threadIdx.x]);
  for (int64_t plane = point / p.points() * p.channels, c = 0; c < p.channels; ++c, ++plane) {
    y[plane * p.points() + point % p.points()] = taps.sample(p, plane_of(p, x, plane));
  }
}

inline void buffered(const Forward<>& f) {
  constexpr int kDynamicBytes = kBufferFloats * sizeof(float);
  static int64_t* const counted = [] {
    int64_t* pinned;
    require(cudaMallocHost(&pinned, sizeof *pinned));
    return pinned;
  }();
  if (host_fault != shared_sum_past_limit) {
    require(cudaFuncSetAttribute(
        host_fault == opt_in_for_other_kernel ? buffered_kernel<false> : buffered_kernel<true>,
        cudaFuncAttributeMaxDynamicSharedMemorySize, kDynamicBytes));
  }
  const int64_t count = 2 * int64_t{f.p.batch} * f.p.points();
  float* copy;
  require(cudaMallocAsync(&copy, count * sizeof(float), side_stream()));
  *counted = 0;
  copy_grid<<<blocks_for(count, 4 * 32), 32, 0, side_stream()>>>(f.grid, copy, count, counted);
  if (host_fault != host_wait_missing && host_fault != stream_wait_missing)
    require(cudaStreamSynchronize(side_stream()));
  const int64_t points = host_fault == stream_wait_missing ? count / 2 : *counted;
  if (points > 0) {
    buffered_kernel<true>
        <<<blocks_for(points, 32), 32, kDynamicBytes, f.stream>>>(f.p, f.x, copy, f.y);
  }
  require(cudaFree(copy));
}
