// The inner loops of the tuned paths, compiled once for each instruction set.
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

// Some consecutive points and channels of one image.
struct Share {
  int64_t image;
  int64_t first_point;
  int points;
  int64_t first_channel;
  int64_t channels;
};

// The most weights, as points times taps, that a share may have.
inline constexpr int kShareWeights = 8192;
inline constexpr int kSharePoints = 2048;

// 0 to 3 for float16, bfloat16, float32 and float64. Negative for the other types.
inline int float_index(Scalar scalar) {
  return static_cast<int>(scalar) - static_cast<int>(Scalar::kFloat16);
}

struct SimdKernels {
  std::string_view name;
  bool converts_float16;
  // Fills one row, halo included, from the row of x whose first channel starts at `offset`.
  void (*pack_row)(const Problem& problem, const PackedImage& packed, int64_t offset, float* row);
  // Writes the output for points from `begin` up to `end`.
  void (*sample_packed)(const Problem& problem, const PackedImage& packed, int64_t begin,
                        int64_t end);
  // These two read x in place, where a channel of an image must span less than 2^31 elements. The
  // second needs a share of kQuad or more channels that are consecutive in x.
  void (*sample_direct)(const Problem& problem, const Share& share);
  void (*sample_channels)(const Problem& problem, const Share& share);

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
