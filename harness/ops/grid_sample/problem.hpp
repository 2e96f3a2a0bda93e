#pragma once

// A grid_sample case, read according to the rules.

#include <array>
#include <functional>

#include "core/cases/case.hpp"
#include "core/verdicts/policy.hpp"

namespace tensorvet::grid_sample {

/// Cubic has 4^r taps, so the oracle stops here.
inline constexpr size_t kMaxSpatialRank = 6;

inline constexpr int64_t kDefaultOpset = 22;

enum class Mode : uint8_t { kLinear, kNearest, kCubic };
enum class Padding : uint8_t { kZeros, kBorder, kReflection };

std::string_view name_of(Mode mode, int64_t opset);
std::string_view name_of(Padding padding);

/// A point's coordinates, outermost axis first.
using Coordinates = std::array<double, kMaxSpatialRank>;

/// How a mistaken implementation departs from the rules. Only diagnosis sets any of this.
struct Departure {
  /// Changes each point before it is sampled.
  std::function<void(Coordinates&)> move;
  double cubic_coefficient = -0.75;
  /// Whether linear takes its first tap from the position rounded towards zero.
  bool truncates = false;
  /// How nearest picks its pixel. It must not fall as the position rises.
  double (*pixel)(double position) = nullptr;
  /// Whether those two see the position before it is reflected.
  bool reflects_last = false;
  /// The narrower type in which pixels are held and blended.
  std::optional<DType> pixels;
  /// How many times larger all this can make the weights of one axis.
  double gain = 1;
};

/// Borrows the case.
struct Problem {
  explicit Problem(const Case& c);

  const Tensor& x;
  const Tensor& grid;
  int64_t opset = kDefaultOpset;
  bool nhwc;
  bool align;
  Mode mode = Mode::kLinear;
  Padding padding = Padding::kZeros;
  const Departure* departure = nullptr;
  /// Until a policy sets it, the one with the widest bounds.
  Precision precision = Precision::kNative;

  /// The rules that the case breaks.
  bool bad_rank = false;
  bool bad_grid_shape = false;
  bool bad_batch = false;
  bool bad_grid_dtype = false;
  bool bad_attribute = false;
  bool bad_layout = false;
  bool bad_mode = false;
  bool bad_padding = false;
  /// The open rules that let it be rejected.
  bool odd_align = false;
  bool odd_opset16_rank = false;
  bool early_bfloat16 = false;

  /// The rest has a meaning only without bad_rank.
  size_t spatial_rank = 0;
  int64_t batch = 0;
  int64_t channels = 0;
  /// In one batch entry.
  int64_t points = 0;
  bool empty_image = false;

  bool empty_output() const { return batch == 0 || channels == 0 || points == 0; }
  bool well_formed() const {
    return !(bad_rank || bad_grid_shape || bad_batch || bad_grid_dtype || bad_attribute);
  }
  /// Whether any pixel gets sampled.
  bool samples() const { return well_formed() && !empty_image && !empty_output(); }

  size_t channel_axis() const { return nhwc ? x.rank() - 1 : 1; }
  /// The axis of x for a spatial axis, counted from the outermost.
  size_t x_axis(size_t spatial) const { return spatial + (nhwc ? 1 : 2); }
  int64_t extent(size_t spatial) const { return x.shape[x_axis(spatial)]; }
  Dims output_shape() const;

  /// The point that an output element samples, counted through all batch entries.
  int64_t point_of(int64_t element) const {
    return nhwc ? element / channels : element / (channels * points) * points + element % points;
  }
  int64_t channel_of(int64_t element) const {
    return (nhwc ? element : element / points) % channels;
  }
  int64_t element_of(int64_t point, int64_t channel) const {
    if (nhwc) return point * channels + channel;
    return (point / points * channels + channel) * points + point % points;
  }
  Coordinates coordinates(int64_t point) const;
};

/// A grid has such a shape too, with a point's coordinates as the channels, which come last.
inline Dims image_shape(int64_t batch, int64_t channels, Dims extents, bool channels_last) {
  extents.insert(channels_last ? extents.end() : extents.begin(), channels);
  extents.insert(extents.begin(), batch);
  return extents;
}

template <class Real>
Real position_of(Real coordinate, int64_t extent, bool align) {
  const auto n = static_cast<Real>(extent);
  return align ? (coordinate + 1) * (n - 1) / 2 : ((coordinate + 1) * n - 1) / 2;
}

/// The inverse of position_of(), where there is one.
inline double coordinate_of(double position, int64_t extent, bool align) {
  const auto n = static_cast<double>(extent);
  if (!align) return (2 * position + 1) / n - 1;
  return extent == 1 ? position : 2 * position / (n - 1) - 1;
}

}  // namespace tensorvet::grid_sample
