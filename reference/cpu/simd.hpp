// The inner loops of the tuned float32 path, compiled once for each instruction set.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/axis.hpp"
#include "common/problem.hpp"

namespace tensorvet::reference {

inline constexpr int kQuad = 4;
// No vector is wider.
inline constexpr int kMaxLanes = 16;

// Up to four channels of one image, copied so that a pixel is one 128-bit load, and surrounded by a
// halo that holds the padding. A tap then needs no gather, no mask and no bounds check.
struct PackedImage {
  float* data;
  int64_t image;
  int64_t first_channel;
  int channels;
  // Pixels on each side of each axis, as many as an axis has taps.
  int halo;
  // In floats, innermost axis first, and 0 past the rank. A pixel takes min(4, channels of x).
  int32_t stride[3];
  // For the halo pixels of a row, left and then right: the pixel that each repeats, or kOutside.
  int64_t halo_source[2 * kMaxTaps];
};

struct SimdKernels {
  std::string_view name;
  // Fills one row, halo included, from the row of x whose first channel starts at `source`.
  void (*pack_row)(const Problem& problem, const PackedImage& packed, const float* source,
                   float* row);
  // These two write the output for points from `begin` up to `end`.
  void (*sample_packed)(const Problem& problem, const PackedImage& packed, int64_t begin,
                        int64_t end);
  // For kMaxLanes or more channels that are consecutive in both x and the output.
  void (*sample_channels)(const Problem& problem, int64_t image, int64_t begin, int64_t end);

  // The backward pass, on pixels of four floats. This adds the terms of all points to `sums`.
  void (*scatter_packed)(const Gradients& gradients, const PackedImage& sums);
  // Folds the halo of one row of sums into it, and writes that row of grad_x.
  void (*unpack_row)(const Gradients& gradients, const PackedImage& sums, float* row, float* out);
  // Adds to the grad_grid of some points, or sets it if these are the first channels.
  void (*gather_packed)(const Gradients& gradients, const PackedImage& packed, int64_t begin,
                        int64_t end);
};

// Those that this machine can run, best first.
std::span<const SimdKernels> simd_kernels();

}  // namespace tensorvet::reference
