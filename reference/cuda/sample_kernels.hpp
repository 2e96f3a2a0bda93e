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
    float coordinate[kRank];
    TENSORVET_UNROLL
    for (int axis = 0; axis < kRank; ++axis) {
      coordinate[axis] =
          load_float<float>(problem.grid_scalar, problem.grid,
                            grid + axis * static_cast<Index>(problem.grid_coordinate_stride));
    }
    TENSORVET_UNROLL
    for (int axis = 0; axis < kRank; ++axis) {
      const auto along = axis_taps(kTaps, coordinate[axis],
                                   static_cast<Index>(problem.extent[axis]), problem.attributes);
      TENSORVET_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        inside[axis][k] = along.pixel[k] != kOutside;
        offset[axis][k] =
            inside[axis][k] ? along.pixel[k] * static_cast<Index>(problem.x_stride[axis]) : 0;
        weight[axis][k] = along.weight[k];
      }
    }
  }

  // A tap in the zero padding loads pixel 0 of its axis and then drops the value. Loads under a
  // condition would take their address arithmetic with them, into the loop over channels.
  template <typename T>
  __device__ __forceinline__ T sample(const T* x, Index at) const {
    if constexpr (kTaps == 1) {
      bool keep = true;
      TENSORVET_UNROLL
      for (int axis = 0; axis < kRank; ++axis) {
        at += offset[axis][0];
        keep &= inside[axis][0];
      }
      const T value = load_read_only(x + at);
      return keep ? value : T{};
    } else {
      return narrow<T>(interpolate<kRank - 1>(x, at));
    }
  }

  template <int kAxis, typename T>
  __device__ __forceinline__ float interpolate(const T* x, Index at) const {
    if constexpr (kAxis < 0) {
      return widen<float>(load_read_only(x + at));
    } else {
      float sum = 0;
      TENSORVET_UNROLL
      for (int k = 0; k < kTaps; ++k) {
        const float value = interpolate<kAxis - 1>(x, at + offset[kAxis][k]);
        sum += weight[kAxis][k] * (inside[kAxis][k] ? value : 0);
      }
      return sum;
    }
  }
};

// Samples kCount channels at a time, for as long as the item has that many left. Every load comes
// before every store, so that their latencies overlap.
template <int kCount, typename T, typename Index, typename Taps>
__device__ __forceinline__ void sample_rounds(const Problem& problem, const Taps& taps,
                                              Item<Index>& item) {
  TENSORVET_NO_UNROLL
  while (item.first_channel + (kCount - 1) * item.channel_step < item.end_channel) {
    T values[kCount];
    TENSORVET_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const Index channel = item.first_channel + i * item.channel_step;
      values[i] = taps.sample(static_cast<const T*>(problem.x),
                              item.x + channel * static_cast<Index>(problem.x_channel_stride));
    }
    TENSORVET_UNROLL
    for (int i = 0; i < kCount; ++i) {
      const Index at =
          item.output + item.first_channel * static_cast<Index>(problem.output_channel_stride);
      static_cast<T*>(problem.output)[at] = values[i];
      item.first_channel += item.channel_step;
    }
  }
}

// For float32, float16 and bfloat16 with 2 or 3 spatial axes, in float arithmetic. Asking for only
// four resident blocks gives a thread 64 registers. With 32, ptxas recomputes the taps' addresses
// for every channel, and waits for some loads before it issues the rest.
template <typename T, typename Index, int kRank, int kTaps>
__global__ void __launch_bounds__(kBlockThreads, 4)
    sample_tuned_kernel(const __grid_constant__ Work work) {
  constexpr int kPointTaps = kTaps * kTaps * (kRank == 3 ? kTaps : 1);
  for_each_item<Index>(work.items, [&](auto number) {
    Item<Index> item = decode_item(work, number);
    const FixedTaps<Index, kRank, kTaps> taps(work.problem, item.grid);
    // Up to 16 loads in a round. Three channels are a colour image.
    if constexpr (kPointTaps <= 4) {
      sample_rounds<kChannelUnroll, T>(work.problem, taps, item);
      sample_rounds<3, T>(work.problem, taps, item);
    } else if constexpr (kPointTaps <= 8) {
      sample_rounds<2, T>(work.problem, taps, item);
    }
    sample_rounds<1, T>(work.problem, taps, item);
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
static __global__ void __launch_bounds__(kBlockThreads, 4)
    sample_general_kernel(const __grid_constant__ Work work) {
  const Problem& problem = work.problem;
  for_each_item<int64_t>(work.items, [&](uint64_t number) {
    const Item<int64_t> item = decode_item(work, number);
    GeneralTaps taps;
    for (int axis = 0; axis < problem.rank; ++axis) {
      const auto coordinate = load_float<double>(problem.grid_scalar, problem.grid,
                                                 item.grid + axis * problem.grid_coordinate_stride);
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
