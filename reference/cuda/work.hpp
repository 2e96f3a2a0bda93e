// How work is dealt to threads. Every launch is one-dimensional and every kernel loops over its
// items, so no launch dimension limits a shape.
#pragma once

#include <tensorvet/reference/cuda.hpp>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <type_traits>

#include "common/problem.hpp"
#include "cuda/runtime.hpp"

namespace tensorvet::reference::cuda {

inline constexpr int kBlockThreads = 256;
// The most channels that a thread has in flight at once.
inline constexpr int kChannelUnroll = 4;

inline unsigned block_count(int64_t items, const LaunchOptions& options) {
  const int64_t limit = std::clamp<int64_t>(options.max_blocks, 1, kMaxBlocks);
  return static_cast<unsigned>(std::min(divide_up<int64_t>(items, kBlockThreads), limit));
}

// The counter is unsigned, and both `items` and the step fit Index, so it cannot wrap.
template <typename Index, typename Body>
__device__ __forceinline__ void for_each_item(int64_t items, const Body& body) {
  using Counter = std::make_unsigned_t<Index>;
  const Counter step = Counter{gridDim.x} * blockDim.x;
  for (Counter item = Counter{blockIdx.x} * blockDim.x + threadIdx.x;
       item < static_cast<Counter>(items); item += step) {
    body(item);
  }
}

// An item of GridSample is (image, chunk of channels, point, lane), with the last the fastest.
// Planar output has one lane, so a warp writes consecutive points. Channels-last output has several
// lanes that take turns over the channels, so a warp reads and writes consecutive channels.
struct Work {
  Problem problem;
  int lane_bits = 0;
  int64_t chunk_channels = 0;
  int64_t chunks = 0;
  int64_t items = 0;
};

inline Work plan_work(const Problem& problem, const LaunchOptions& options) {
  Work work{problem};
  if (problem.attributes.layout == Layout::kNhwc) {
    // As many lanes, up to a warp, as leaves each a round of channels to pay for the taps.
    const uint64_t lanes = std::clamp<uint64_t>(problem.channels / kChannelUnroll, 1, 32);
    work.lane_bits = std::countr_zero(std::bit_floor(lanes));
  }
  // A thread takes all of its point's channels, unless that would leave much of a large GPU idle.
  constexpr int64_t kBlocksToFill = 1024;
  const int64_t wanted = std::clamp<int64_t>(options.max_blocks, 1, kBlocksToFill) * kBlockThreads;
  const int64_t per_chunk = (problem.batch * problem.points) << work.lane_bits;
  const int64_t round = int64_t{kChannelUnroll} << work.lane_bits;
  const int64_t rounds = divide_up(problem.channels, round);
  work.chunk_channels = divide_up(rounds, divide_up(wanted, per_chunk)) * round;
  work.chunks = divide_up(problem.channels, work.chunk_channels);
  work.items = per_chunk * work.chunks;
  return work;
}

// The proof that 32 bits are enough. Every offset that a kernel forms is a sum of index * stride
// over some axes of one tensor, so the sum of the magnitudes over all of its axes bounds it. There
// are no more items than output elements.
inline bool fits_32_bits(const Problem& problem) {
  constexpr int64_t kLimit = INT32_MAX - 1024;  // A channel loop may step past its end.
  const auto reach = [](int64_t extent, int64_t stride) { return (extent - 1) * std::abs(stride); };
  int64_t x = reach(problem.batch, problem.x_batch_stride) +
              reach(problem.channels, problem.x_channel_stride);
  for (int axis = 0; axis < problem.rank; ++axis) {
    if (problem.extent[axis] > kLimit / 4) return false;  // Taps lie up to two extents outside.
    x += reach(problem.extent[axis], problem.x_stride[axis]);
  }
  int64_t grid = reach(problem.batch, problem.grid_batch_stride) +
                 reach(problem.rank, problem.grid_coordinate_stride);
  for (int axis = 0; axis < problem.grid_points.rank; ++axis) {
    grid += reach(problem.grid_points.extent[axis], problem.grid_points.stride[axis]);
  }
  return std::max({x, grid, problem.batch * problem.output_batch_stride}) <= kLimit;
}

// An item, as offsets from each tensor's first element and a range of channels.
template <typename Index>
struct Item {
  Index x;
  Index grid;
  Index output;
  Index first_channel;
  Index end_channel;
  Index channel_step;
};

template <typename Counter, typename Index = std::make_signed_t<Counter>>
__device__ __forceinline__ Item<Index> decode_item(const Work& work, Counter item) {
  const Problem& problem = work.problem;
  const Index lanes = Index{1} << work.lane_bits;
  const Counter slot = item >> work.lane_bits;
  const Counter plane = slot / static_cast<Counter>(problem.points);
  const Index point = slot - plane * static_cast<Counter>(problem.points);
  const Index image = work.chunks == 1 ? plane : plane / static_cast<Counter>(work.chunks);
  const Index chunk_channels = work.chunk_channels;
  const Index first =
      (static_cast<Index>(plane) - image * static_cast<Index>(work.chunks)) * chunk_channels;
  return {.x = image * static_cast<Index>(problem.x_batch_stride),
          .grid = image * static_cast<Index>(problem.grid_batch_stride) +
                  problem.grid_points.offset(point),
          .output = image * static_cast<Index>(problem.output_batch_stride) +
                    point * static_cast<Index>(problem.output_point_stride),
          .first_channel = first + (static_cast<Index>(item) & (lanes - 1)),
          .end_channel =
              first + smaller<Index>(chunk_channels, static_cast<Index>(problem.channels) - first),
          .channel_step = lanes};
}

}  // namespace tensorvet::reference::cuda
