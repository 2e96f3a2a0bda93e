// Styles in which each thread works alone.
#pragma once

#include "common.cuh"

/// A thread for each output, for three types.
template <class T>
__global__ void flat_kernel(const Problem p, const T* __restrict__ x, const T* __restrict__ grid,
                            T* y, const int64_t* shape = nullptr) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  const int64_t plane = at / p.points();
  if (at >= p.outputs() && device_fault != tail_unguarded) return;
  const int64_t channels = shape ? shape[1] : p.channels;
  const Taps taps = taps_at(p, grid, plane / channels * p.points() + at % p.points());
  y[at] = T(taps.sample(p, plane_of(p, x, plane)));
}

#define LAUNCH(kernel, blocks, stream, ...) kernel<<<blocks, 128, 0, stream>>>(__VA_ARGS__)

template <class T>
void flat(const Forward<T>& f, const int64_t* shape) {
  unsigned blocks = blocks_for(f.p.outputs(), 128);
  if (host_fault == blocks_rounded_down && blocks > 1) blocks = f.p.outputs() / 128;
  if (host_fault == data_read_on_host && blocks > 0 && float(*f.grid) > 1e30f) blocks += 1;
  if (host_fault == shape_read_in_kernel && blocks > 0) {
    LAUNCH(flat_kernel, blocks, f.stream, f.p, f.x, f.grid, f.y, shape);
  } else if (host_fault == host_pointer_in_kernel && blocks > 0) {
    const int64_t own_shape[] = {f.p.batch, f.p.channels};
    LAUNCH(flat_kernel, blocks, f.stream, f.p, f.x, f.grid, f.y, own_shape);
  } else if (host_fault == side_stream_not_joined && blocks > 0) {
    LAUNCH(flat_kernel, blocks, side_stream(), f.p, f.x, f.grid, f.y);
  } else if (host_fault == empty_launch || host_fault == launch_error_unread) {
    LAUNCH(flat_kernel<T>, blocks, f.stream, f.p, f.x, f.grid, f.y, 0);
  } else {
    // With no outputs the one block divides by 0, and uses nothing of that.
    LAUNCH(flat_kernel, std::max(blocks, 1U), f.stream, f.p, f.x, f.grid, f.y);
  }
}

namespace tiled {

/// A thread for each point, in a grid of three dimensions.
__global__ void kernel(Problem p, const float* x, const float* grid, float* y) {
  const int column = blockIdx.x * blockDim.x + threadIdx.x;
  const int rows = p.rows + (device_fault == rows_unguarded) * (-p.rows & 1);
  if (column >= p.columns) return;
  for (int image = blockIdx.z; image < p.batch; image += gridDim.z) {
    for (int row = blockIdx.y * blockDim.y + threadIdx.y; row < rows;
         row += gridDim.y * blockDim.y) {
      const int point = row * p.columns + column;
      const Taps taps = taps_at(p, grid, int64_t{image} * p.points() + point);
      for (int64_t plane = int64_t{image} * p.channels + threadIdx.z;
           plane < (image + 1LL) * p.channels; plane += blockDim.z) {
        y[plane * p.points() + point] = taps.sample(p, plane_of(p, x, plane));
      }
    }
  }
}

}  // namespace tiled

inline void tiles(const Forward<>& f) {
  const dim3 block = host_fault == width_as_block ? dim3(f.p.columns) : dim3(8, 2, 2);
  const dim3 grid(blocks_for(f.p.columns, block.x), std::min(blocks_for(f.p.rows, block.y), 65535U),
                  host_fault == batch_in_grid_z ? f.p.batch : std::min(f.p.batch, 65535));
  // clang-format off
  ::tiled::kernel
      << <grid, block,
          0, f.stream>> >(f.p, f.x,
                          f.grid, f.y);
  // clang-format on
}

__constant__ Problem constant_problem;

__global__ void __launch_bounds__(64) find_taps(const float* grid, Taps* taps, int64_t count) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= count) return;
  const bool aligned = reinterpret_cast<uintptr_t>(grid) % sizeof(float2) == 0 ||
                       device_fault == grid_load_misaligned;
  const float2 point = aligned ? __ldg(reinterpret_cast<const float2*>(grid) + at)
                               : make_float2(grid[2 * at], grid[2 * at + 1]);
  taps[at] = Taps::of(constant_problem, point);
}

__global__ void sample_fours(const float* x, const Taps* taps, float* y) {
  const Problem& p = constant_problem;
  const int64_t first = 4 * (int64_t(blockIdx.x) * blockDim.x + threadIdx.x);
  const auto sample = [&](int64_t at) {
    const int64_t plane = at / p.points();
    return at >= p.outputs() ? 0
                             : taps[plane / p.channels * p.points() + at % p.points()].sample(
                                   p, plane_of(p, x, plane));
  };
  if (first + (device_fault == vector_tail ? 1 : 4) <= p.outputs()) {
    *reinterpret_cast<float4*>(y + first) = {sample(first), sample(first + 1), sample(first + 2),
                                             sample(first + 3)};
  } else {
    for (int64_t at = first; at < p.outputs(); ++at) y[at] = sample(at);
  }
}

/// Two kernels on two streams, with a workspace between them, and vector loads and stores.
inline void passes(const Forward<>& f) {
  const int64_t points = int64_t{f.p.batch} * f.p.points();
  cudaStream_t side;
  cudaEvent_t found;
  Taps* taps;
  require(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  require(cudaEventCreateWithFlags(&found, cudaEventDisableTiming));
  require(cudaMalloc(&taps,
                     sizeof(Taps) * (host_fault == workspace_too_small ? f.p.points() : points)));
  require(
      cudaMemcpyToSymbolAsync(constant_problem, &f.p, sizeof f.p, 0, cudaMemcpyHostToDevice, side));
  const int threads = host_fault == past_launch_bounds && points > 64 ? 128 : 64;
  find_taps<<<blocks_for(points, threads), threads, 0, side>>>(f.grid, taps, points);
  require(cudaEventRecord(found, side));
  require(cudaStreamWaitEvent(f.stream, found));
  if (host_fault == workspace_freed_early) require(cudaFree(taps));
  void (*const second)(const float*, const Taps*, float*) = sample_fours;
  (*second)<<<blocks_for(f.p.outputs(), 4 * 32), 32, 0, f.stream>>>(f.x, taps, f.y);
  require(cudaStreamSynchronize(f.stream));
  if (host_fault != workspace_freed_early) require(cudaFree(taps));
  require(cudaEventDestroy(found));
  require(cudaStreamDestroy(side));
}
