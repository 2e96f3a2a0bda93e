// Styles whose threads wait for each other.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "common.cuh"

/// Each thread loads two coordinates of the tile, and uses two that others have loaded.
template <int kThreads>
__global__ void staged_kernel(Problem p, const float* x, const float* grid, float* y) {
  __shared__ float tile[2 * kThreads], spare[1];
  const int64_t points = int64_t{p.batch} * p.points();
  const int64_t first = int64_t(blockIdx.x) * kThreads, point = first + threadIdx.x;
  if (device_fault == return_before_barrier && point >= points) return;
  const int end =
      min(2 * (points - first), int64_t{2 * kThreads + (device_fault == shared_overrun)});
  for (int i = threadIdx.x; i < end; i += kThreads) tile[i] = grid[2 * first + i];
  if (device_fault == barrier_in_each_branch && point >= points) {
    __syncthreads();
    spare[0] = 0;
  } else if (device_fault != barrier_missing) {
    __syncthreads();
  }
  if (point >= points) return;
  const Taps taps = taps_at(p, tile, threadIdx.x);
  for (int64_t plane = point / p.points() * p.channels, c = 0; c < p.channels; ++c, ++plane) {
    y[plane * p.points() + point % p.points()] = taps.sample(p, plane_of(p, x, plane));
  }
}

inline void staged(const Forward<>& f) {
  constexpr int kThreads = 256;
  const int64_t points = int64_t{f.p.batch} * f.p.points();
  staged_kernel<(kThreads >> 0)>
      <<<blocks_for(points, kThreads), kThreads, 0, f.stream>>>(f.p, f.x, f.grid, f.y);
}

/// A block takes a batch entry, and copies one plane after another to dynamic shared memory.
__global__ void cached_kernel(Problem p, const float* x, const float* grid, float* y) {
  extern __shared__ __align__(16) unsigned char memory[];
  float* const copy = reinterpret_cast<float*>(memory);
  Problem dense = p;
  dense.row_step = p.width, dense.column_step = 1;
  for (int64_t plane = int64_t(blockIdx.x) * p.channels, c = 0; c < p.channels; ++c, ++plane) {
    for (int i = threadIdx.x; i < p.height * p.width; i += blockDim.x) {
      copy[i] = plane_of(p, x, plane)[i / p.width * p.row_step + i % p.width * p.column_step];
    }
    __syncthreads();
    for (int i = threadIdx.x; i < p.points(); i += blockDim.x) {
      y[plane * p.points() + i] =
          taps_at(p, grid, int64_t(blockIdx.x) * p.points() + i).sample(dense, copy);
    }
    if (device_fault != reuse_barrier_missing) __syncthreads();
  }
}

/// False if a plane does not fit.
inline bool cached(const Forward<>& f) {
  cudaDeviceProp device;
  require(cudaGetDeviceProperties(&device, 0));
  const size_t count = size_t(f.p.height) * f.p.width;
  if (count * sizeof(float) > device.sharedMemPerBlock && host_fault != shared_past_limit)
    return false;
  const size_t bytes = host_fault == shared_size_in_elements ? count : count * sizeof(float);
  cached_kernel<<<f.p.batch, device.warpSize, bytes, f.stream>>>(f.p, f.x, f.grid, f.y);
  return true;
}

/// Four lanes share an output, and each takes one tap.
__global__ void quad_kernel(Problem p, const float* x, const float* grid, float* y) {
  const int64_t at = (int64_t(blockIdx.x) * blockDim.x + threadIdx.x) / 4;
  const int tap = threadIdx.x % 4;
  unsigned mask = __ballot_sync(0xffffffff, at < p.outputs());
  if (at >= p.outputs()) return;
  const int64_t plane = at / p.points();
  const Taps taps = taps_at(p, grid, plane / p.channels * p.points() + at % p.points());
  int row, column;
  if (device_fault == shuffle_from_ended_lane && tap != 0 && !taps.locate(p, tap, row, column))
    return;
  if (device_fault == shuffle_mask_too_narrow) mask &= 0xffff;
  float sum = taps.term(p, plane_of(p, x, plane), tap);
  sum += __shfl_xor_sync(mask, sum, 1);
  sum += __shfl_down_sync(mask, sum, 2, 4);
  if (tap == 0) y[at] = sum;
}

inline void quads(const Forward<>& f) {
  Forward<> own = f;
  void* arguments[] = {&own.p, &own.x, &own.grid, &own.y};
  require(
      cudaLaunchKernel(quad_kernel, blocks_for(4 * f.p.outputs(), 64), 64, arguments, 0, f.stream));
}

/// The same with a tile of cooperative groups. The tiles past the end exit before the barrier.
__global__ void __launch_bounds__(96)
    grouped_kernel(Problem p, const float* x, const float* grid, float* y) {
  namespace cg = cooperative_groups;
  __shared__ float sums[96 / 4];
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<4> tile = cg::tiled_partition<4>(block);
  const int64_t first = int64_t(block.group_index().x) * tile.meta_group_size();
  const int64_t at = first + tile.meta_group_rank(), plane = at / p.points();
  if (at >= p.outputs()) return;
  const Taps taps = taps_at(p, grid, plane / p.channels * p.points() + at % p.points());
  const float term = taps.term(p, plane_of(p, x, plane), tile.thread_rank());
  const float sum = cg::reduce(tile, term, cg::plus<float>());
  if (tile.thread_rank() == 3) sums[tile.meta_group_rank()] = sum;
  block.sync();
  const unsigned own = block.thread_rank();
  if (own < tile.meta_group_size() && first + own < p.outputs()) y[first + own] = sums[own];
}

inline void groups(const Forward<>& f) {
  int blocks = 0, threads = 0;
  require(cudaOccupancyMaxPotentialBlockSize(
      &blocks, &threads, host_fault == block_size_of_other_kernel ? quad_kernel : grouped_kernel));
  grouped_kernel<<<blocks_for(4 * f.p.outputs(), threads), threads, 0, f.stream>>>(f.p, f.x, f.grid,
                                                                                   f.y);
}
