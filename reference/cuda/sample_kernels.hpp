// The GridSample kernels. Each thread finds the taps of its point once, then runs over channels.
#pragma once

#include "common/axis.hpp"
#include "common/scalar.hpp"
#include "cuda/work.hpp"

namespace tensorvet::reference::cuda {

// The taps of one point, with rank and mode fixed so that they stay in registers.
template <typename Index, int kRank, int kTaps>
struct FixedTaps {
  Index offset[kRank][kTaps];
  float weight[kRank][kTaps];
  bool inside[kRank][kTaps];

  __device__ __forceinline__ FixedTaps(const Problem& problem, Index grid) {
    TENSORVET_UNROLL
    for (int axis = 0; axis < kRank; ++axis) {
      const auto coordinate =
          load_coordinate<float>(problem.grid_scalar, problem.grid,
                                 grid + axis * static_cast<Index>(problem.grid_coordinate_stride));
      const auto along = axis_taps(kTaps, coordinate, static_cast<Index>(problem.extent[axis]),
                                   problem.attributes);
      TENSORVET_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        inside[axis][k] = along.pixel[k] != kOutside;
        offset[axis][k] =
            inside[axis][k] ? along.pixel[k] * static_cast<Index>(problem.x_stride[axis]) : 0;
        weight[axis][k] = along.weight[k];
      }
    }
  }

  // Loads nothing unless `live`.
  template <typename T>
  __device__ __forceinline__ T sample(const T* x, Index at, bool live) const {
    if constexpr (kTaps == 1) {
      TENSORVET_UNROLL
      for (int axis = 0; axis < kRank; ++axis) {
        at += offset[axis][0];
        live &= inside[axis][0];
      }
      return live ? load_read_only(x + at) : T{};
    } else {
      return narrow<T>(interpolate<kRank - 1>(x, at, live));
    }
  }

  template <int kAxis, typename T>
  __device__ __forceinline__ float interpolate(const T* x, Index at, bool live) const {
    if constexpr (kAxis < 0) {
      return widen<float>(live ? load_read_only(x + at) : T{});
    } else {
      float sum = 0;
      TENSORVET_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        sum += weight[kAxis][k] *
               interpolate<kAxis - 1>(x, at + offset[kAxis][k], live && inside[kAxis][k]);
      }
      return sum;
    }
  }
};

// For float32, float16 and bfloat16 with 2 or 3 spatial axes, in float arithmetic.
template <typename T, typename Index, int kRank, int kTaps>
__global__ void __launch_bounds__(kBlockThreads)
    sample_tuned_kernel(const __grid_constant__ Work work) {
  // About 16 loads are issued before the first store has to wait for one.
  constexpr int kPointTaps = kTaps * kTaps * (kRank == 3 ? kTaps : 1);
  constexpr int kUnroll = kPointTaps <= 4 ? kChannelUnroll : kPointTaps <= 8 ? 2 : 1;
  const Problem& problem = work.problem;
  const T* x = static_cast<const T*>(problem.x);
  T* output = static_cast<T*>(problem.output);
  const Index x_channel = problem.x_channel_stride;
  const Index output_channel = problem.output_channel_stride;

  for_each_item<Index>(work.items, [&](auto number) {
    const Item<Index> item = decode_item(work, number);
    const FixedTaps<Index, kRank, kTaps> taps(problem, item.grid);
    for (Index first = item.first_channel; first < item.end_channel;
         first += kUnroll * item.channel_step) {
      T values[kUnroll];
      TENSORVET_UNROLL
      for (int i = 0; i < kUnroll; ++i) {
        const Index channel = first + i * item.channel_step;
        const bool live = channel < item.end_channel;
        values[i] = taps.sample(x, item.x + (live ? channel : 0) * x_channel, live);
      }
      TENSORVET_UNROLL
      for (int i = 0; i < kUnroll; ++i) {
        const Index channel = first + i * item.channel_step;
        if (channel < item.end_channel) output[item.output + channel * output_channel] = values[i];
      }
    }
  });
}

using GeneralTaps = AxisTaps<double, int64_t>[kMaxSpatialRank];

// Moves `at` to the pixel that `choice` picks on every axis. False if that is in the zero padding.
__device__ __forceinline__ bool locate(const Problem& problem, const GeneralTaps& taps,
                                       const int* choice, int64_t& at) {
  for (int axis = 0; axis < problem.rank; ++axis) {
    const int64_t pixel = taps[axis].pixel[choice[axis]];
    if (pixel == kOutside) return false;
    at += pixel * problem.x_stride[axis];
  }
  return true;
}

// Interpolates along one axis after another. `choice` counts through the taps like an odometer,
// and a sum that is complete carries into that of the next axis.
__device__ __forceinline__ double interpolate(const Problem& problem, const GeneralTaps& taps,
                                              int64_t origin) {
  const int per_axis = taps_per_axis(problem.attributes.mode);
  int choice[kMaxSpatialRank] = {};
  double sums[kMaxSpatialRank] = {};
  while (true) {
    int64_t at = origin;
    double value = 0;
    if (locate(problem, taps, choice, at)) {
      value = visit_scalar(problem.scalar, [&](auto type) {
        return widen<double>(static_cast<const decltype(type)*>(problem.x)[at]);
      });
    }
    for (int axis = 0;; ++axis) {
      if (axis == problem.rank) return value;
      sums[axis] += taps[axis].weight[choice[axis]] * value;
      if (++choice[axis] < per_axis) break;
      value = sums[axis];
      sums[axis] = 0;
      choice[axis] = 0;
    }
  }
}

__device__ __forceinline__ void sample_scalar(const Problem& problem, const GeneralTaps& taps,
                                              int64_t from, int64_t to) {
  const int first_tap[kMaxSpatialRank] = {};
  const bool nearest = problem.attributes.mode == Mode::kNearest;
  const bool copy = nearest && locate(problem, taps, first_tap, from);
  const double value = nearest ? 0 : interpolate(problem, taps, from);
  visit_scalar(problem.scalar, [&](auto type) {
    using T = decltype(type);
    static_cast<T*>(problem.output)[to] =
        copy ? static_cast<const T*>(problem.x)[from] : narrow<T>(value);
  });
}

// For every dtype and rank, in double arithmetic with 64-bit indices.
static __global__ void __launch_bounds__(kBlockThreads)
    sample_general_kernel(const __grid_constant__ Work work) {
  const Problem& problem = work.problem;
  for_each_item<int64_t>(work.items, [&](uint64_t number) {
    const Item<int64_t> item = decode_item(work, number);
    GeneralTaps taps;
    for (int axis = 0; axis < problem.rank; ++axis) {
      const auto coordinate = load_coordinate<double>(
          problem.grid_scalar, problem.grid, item.grid + axis * problem.grid_coordinate_stride);
      taps[axis] = axis_taps(taps_per_axis(problem.attributes.mode), coordinate,
                             problem.extent[axis], problem.attributes);
    }
    for (int64_t c = item.first_channel; c < item.end_channel; c += item.channel_step) {
      for (int component = 0; component < problem.components; ++component) {
        sample_scalar(problem, taps, item.x + c * problem.x_channel_stride + component,
                      item.output + c * problem.output_channel_stride + component);
      }
    }
  });
}

}  // namespace tensorvet::reference::cuda
