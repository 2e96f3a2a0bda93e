// What all styles share: linear sampling of images, with zeros or border.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <tensorvet/plugin.hpp>

// faults.txt says in which style each lives, and how it is found.
// clang-format off
#define FAULTS(X) \
  X(tail_unguarded) X(blocks_rounded_down) X(tap_past_edge) X(dropped_read) X(empty_launch) \
  X(offset_in_int32) X(shape_read_in_kernel) X(data_read_on_host) X(batch_in_grid_z) \
  X(width_as_block) X(rows_unguarded) X(barrier_missing) X(return_before_barrier) \
  X(barrier_in_each_branch) X(shared_overrun) X(reuse_barrier_missing) \
  X(shared_size_in_elements) X(shared_past_limit) X(shuffle_from_ended_lane) \
  X(shuffle_mask_too_narrow) X(vector_tail) X(workspace_too_small) X(workspace_freed_early) \
  X(past_launch_bounds) X(atomic_missing) X(atomic_missing_between_blocks) X(memset_in_elements) \
  X(reduction_barrier_missing) X(tap_overflows) X(pixel_in_int16) X(launch_error_unread) \
  X(host_pointer_in_kernel) X(side_stream_not_joined) X(grid_load_misaligned) \
  X(shared_load_misaligned) X(vector_copy_past_end) X(shared_sum_past_limit) \
  X(opt_in_for_other_kernel) X(stream_wait_missing) X(host_wait_missing) \
  X(memset_on_default_stream) X(block_size_of_other_kernel)
// clang-format on
#define ENUMERATOR(name) name,
enum Fault { no_fault, FAULTS(ENUMERATOR) };

__constant__ Fault device_fault;
inline Fault host_fault = no_fault;

/// Offsets count elements of x. The grid and the outputs are dense.
struct Problem {
  int batch, channels, height, width, rows, columns;
  int64_t batch_step, channel_step, row_step, column_step;
  bool align, border;

  __host__ __device__ int points() const { return rows * columns; }
  __host__ __device__ int64_t outputs() const { return int64_t{batch} * channels * points(); }
  __host__ __device__ float scale(int extent) const { return 0.5f * (extent - align); }
};

/// The four pixels around a point. Bit 0 of a tap's number picks the column, and bit 1 the row.
struct Taps {
  int left, top;
  float right_share, bottom_share;

  static __device__ float position(const Problem& p, float g, int extent) {
    const float at = fmaf(g, p.scale(extent), 0.5f * (extent - 1));
    // Under zeros, a far point relies on the casts below to saturate.
    return p.border ? min(max(at, -1.0f), float(extent)) : at;
  }

  __device__ static Taps of(const Problem& p, float2 point) {
    const float x = position(p, point.x, p.width), y = position(p, point.y, p.height);
    const bool narrow = device_fault == pixel_in_int16 && p.width < 32767;
    const int left = narrow ? short(floorf(x)) : int(floorf(x));
    return {left, __float2int_rd(y), x - floorf(x), y - floorf(y)};
  }

  __device__ float column_weight(int tap) const { return tap & 1 ? right_share : 1 - right_share; }
  __device__ float row_weight(int tap) const { return tap & 2 ? bottom_share : 1 - bottom_share; }
  __device__ float weight(int tap) const { return column_weight(tap) * row_weight(tap); }

  /// False in the zero padding.
  __device__ bool locate(const Problem& p, int tap, int& row, int& column) const {
    column = device_fault == tap_overflows ? left + (tap & 1) : int(unsigned(left) + (tap & 1));
    row = unsigned(top) + (tap >> 1);
    if (p.border) {
      column = max(min(column, p.width - 1), 0);
      row = max(min(row, p.height - 1), 0);
    }
    const int end = p.height + (device_fault == tap_past_edge);
    return column >= 0 && column < p.width && row >= 0 && row < end;
  }

  template <class T>
  __device__ float term(const Problem& p, const T* plane, int tap) const {
    int row, column;
    if (locate(p, tap, row, column)) {
      const int64_t at = row * p.row_step + column * p.column_step;
      return weight(tap) * float(plane[device_fault == offset_in_int32 ? int(at) : at]);
    }
    if (device_fault == dropped_read && row == p.height && column == 0) {
      [[maybe_unused]] const char unused = *(const volatile char*)&plane[row * p.row_step];
    }
    return 0;
  }

  template <class T>
  __device__ float sample(const Problem& p, const T* plane) const {
    float sum = 0;
#pragma unroll
    for (int tap = 0; tap < 4; ++tap) sum += term(p, plane, tap);
    return sum;
  }
};

template <class T>
__device__ __forceinline__ Taps taps_at(const Problem& p, const T* grid, int64_t point) {
  return Taps::of(p, make_float2(float(grid[2 * point]), float(grid[2 * point + 1])));
}

/// `plane` counts the channels of all batch entries.
template <class T>
__device__ const T* plane_of(const Problem& p, const T* x, int64_t plane) {
  return x + plane / p.channels * p.batch_step + plane % p.channels * p.channel_step;
}

inline unsigned blocks_for(int64_t items, int threads) {
  return unsigned((items + threads - 1) / threads);
}

inline void require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

inline cudaStream_t side_stream() {
  static cudaStream_t stream = nullptr;
  if (!stream) require(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

/// One call of the forward operation.
template <class T = float>
struct Forward {
  Problem p;
  const T *x, *grid;
  T* y;
  cudaStream_t stream;
};
