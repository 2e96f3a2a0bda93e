#pragma once

// The position and the taps that one coordinate gives on one axis. docs/oracle.md derives every
// constant here.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample {

/// The coarsest arithmetic that a correct implementation may use for a case.
struct Arithmetic {
  explicit Arithmetic(const Problem& problem) {
    const Departure* const departure = problem.departure;
    const DType x =
        departure && departure->pixels ? *departure->pixels : component_of(problem.x.dtype);
    const DType pixels = is_float(x) ? x : DType::kFloat32;
    const DType grid = problem.grid.dtype;
    const bool strict =
        problem.precision != Precision::kNative && x == component_of(problem.x.dtype);
    const auto held_in = [&](DType dtype) {
      return strict && is_half(dtype) ? DType::kFloat32 : dtype;
    };
    precision = std::min(precision_of(held_in(pixels)), precision_of(held_in(grid)));
    roundoff = 1 / static_cast<double>(int64_t{1} << precision);
    grid_is_wider = grid != pixels && precision_of(grid) >= precision_of(pixels);
    largest_position = std::min(highest_of(held_in(pixels)), highest_of(held_in(grid)));
    largest_pixel = static_cast<double>(highest_of(held_in(pixels)));
    underflow = pixels == DType::kFloat64 ? 0x1p-1022 : 0x1p-126;
    rounds_last = strict && is_half(pixels);
    if (pixels == DType::kFloat16 && !strict) underflow = 0x1p-24;
  }

  int precision;
  double roundoff;
  /// Whether the coordinate itself may get rounded first.
  bool grid_is_wider;
  /// Whether the result is rounded to a narrower type at the end.
  bool rounds_last;
  Number largest_position;
  double largest_pixel;
  /// The most that one operation on pixels loses near zero.
  double underflow;
};

/// The pixels from `low` to `high` of an axis, and the zero padding too if `zeros` is set.
struct Window {
  int64_t low = 0;
  int64_t high = -1;
  bool zeros = false;

  bool operator==(const Window&) const = default;
};

inline double round_down(double value) { return std::floor(value); }
/// std::floor is a slow library call for this type.
inline long double round_down(long double value) {
  if (!(std::fabs(value) < 0x1p62L)) return std::floor(value);
  const auto whole = static_cast<int64_t>(value);
  return static_cast<long double>(whole - (static_cast<long double>(whole) > value));
}
template <class Real>
Real round_up(Real value) {
  return -round_down(-value);
}
template <class Real>
Real round_inward(Real value) {
  return value < 0 ? round_up(value) : round_down(value);
}

template <class Real>
struct Taps {
  /// Pixel indices, with -1 for the zero padding.
  int64_t index[4];
  Real weight[4];
  int count;

  Real weight_on(int64_t pixel) const {
    Real sum = 0;
    for (int k = 0; k < count; ++k) sum += index[k] == pixel ? weight[k] : 0;
    return sum;
  }
};

template <class Real>
class Axis {
 public:
  Axis() = default;

  /// `coordinate` must not overflow.
  Axis(const Problem& problem, const Arithmetic& arithmetic, int64_t extent, double coordinate)
      : mode_(problem.mode),
        padding_(problem.padding),
        align_(problem.align),
        departure_(problem.departure),
        extent_(extent),
        last_(static_cast<Real>(extent - 1)),
        raw_(position_of<Real>(coordinate, extent, align_)),
        position_(raw_),
        doubt_(doubt_of(arithmetic, coordinate)) {
    if (padding_ == Padding::kReflection) position_ = doubt_ > last_ + 1 ? 0 : folded(raw_);
  }

  static bool overflows(const Arithmetic& arithmetic, int64_t extent, double coordinate) {
    const Real scaled = (std::fabs(static_cast<Real>(coordinate)) + 1) * static_cast<Real>(extent);
    return !(scaled * (1 + 4 * arithmetic.roundoff) <
             static_cast<Real>(arithmetic.largest_position));
  }

  Real position() const { return position_; }
  Real last() const { return last_; }
  /// How far a correct position may be off.
  Real doubt() const { return doubt_; }
  /// -1 where reflection has turned the axis round, and otherwise 1.
  Real direction() const {
    const Real width = align_ ? last_ : last_ + 1;
    if (padding_ != Padding::kReflection || width == 0) return 1;
    const Real offset = raw_ - (align_ ? 0 : Real{-0.5});
    return (offset < 0) != (std::fmod(std::fabs(offset), 2 * width) > width) ? -1 : 1;
  }

  /// How far a correct position may be off, where that can change the result.
  Real effective_doubt() const {
    // Truncation jumps at each negative pixel.
    if (truncates() && doubt_ != 0 && raw_ < 0 &&
        std::fabs(raw_ - std::nearbyint(raw_)) <= doubt_) {
      return 2;
    }
    if (padding_ == Padding::kZeros) return doubt_;
    return extent_ == 1 || (padding_ == Padding::kBorder && past_edge()) ? 0 : doubt_;
  }

  /// Every pixel that interpolation may read, be it with a weight of zero.
  Window reach() const {
    const Real support = mode_ == Mode::kCubic || truncates() ? 2 : 1;
    Real low = position_ - doubt_;
    Real high = position_ + doubt_;
    if (padding_ != Padding::kZeros) {
      low = clamped(low);
      high = clamped(high);
    }
    return window(round_up(low - support), round_down(high + support));
  }

  /// Every pixel that nearest may take. The argument matters only at an exact reflected tie.
  Window nearest(bool round_first) const {
    if (departure_ && departure_->pixel) return picked_by_mistake();
    if (doubt_ != 0) {
      return window(round_up(position_ - doubt_ - Real{0.5}),
                    round_down(position_ + doubt_ + Real{0.5}));
    }
    Real pixel = std::nearbyint(position_);
    if (round_first && padding_ == Padding::kReflection) pixel = folded(std::nearbyint(raw_));
    return window(pixel, pixel);
  }

  Taps<Real> taps(bool clamp_point) const {
    // Three pixels out, every tap is padding already.
    Real at = clamp_point ? clamped(position_) : std::clamp<Real>(position_, -3, last_ + 3);
    if (reflects_last()) at = unreflected();
    const Real base = truncates() && at < 0 ? round_up(at) : round_down(at);
    const Real t = at - base;
    const auto pixel = static_cast<int64_t>(base);
    if (t == 0) return {{padded(pixel)}, {1}, 1};
    if (mode_ == Mode::kLinear) return {{padded(pixel), padded(pixel + 1)}, {1 - t, t}, 2};
    // Keys' kernel, in a factored form that has no cancellation.
    const Real a = departure_ ? departure_->cubic_coefficient : -0.75;
    const Real s = 1 - t;
    const auto inner = [a](Real near, Real far) {
      return far * (1 + near - near * near * (a + 2));
    };
    return {{padded(pixel - 1), padded(pixel), padded(pixel + 1), padded(pixel + 2)},
            {a * t * s * s, inner(t, s), inner(s, t), a * s * t * t},
            4};
  }

  /// Whether clamping the point first changes its taps.
  bool clamping_matters() const {
    return extent_ > 1 && position_ != clamped(position_) && !past_edge();
  }

  /// Whether the point is outside the image for certain: past the outer half of the edge pixels.
  bool surely_outside() const {
    const Real margin = (align_ ? 0 : Real{0.5}) + doubt_;
    return position_ < -margin || position_ > last_ + margin;
  }

  /// The pixel that stands at an index, or -1 for the zero padding.
  int64_t padded(int64_t pixel) const {
    if (pixel >= 0 && pixel < extent_) return pixel;
    if (padding_ == Padding::kZeros) return -1;
    const auto outside = static_cast<Real>(pixel);
    return static_cast<int64_t>(padding_ == Padding::kBorder ? clamped(outside) : folded(outside));
  }

 private:
  Real doubt_of(const Arithmetic& arithmetic, double coordinate) const {
    if (align_ && extent_ == 1) return 0;
    const double size = std::fabs(coordinate);
    const auto n = static_cast<double>(extent_);
    if (mode_ == Mode::kNearest && is_exact(arithmetic, size)) return 0;
    const Real scale = (static_cast<Real>(size) + 1) * n / 2;
    const bool rounded_extent = n * arithmetic.roundoff > 1;
    Real doubt = scale * (4 + rounded_extent + arithmetic.grid_is_wider) + 2;
    if (padding_ == Padding::kReflection) doubt += scale * (1 + rounded_extent) + 4 * n;
    return doubt * arithmetic.roundoff;
  }

  /// Whether the pitch of the pixels is a power of two and every intermediate value fits the
  /// significand, so that nothing rounds.
  bool is_exact(const Arithmetic& arithmetic, double size) const {
    if (!std::has_single_bit(static_cast<uint64_t>(extent_ - align_))) return false;
    const double room = 0.5 / arithmetic.roundoff / ((size + 3) * static_cast<double>(extent_));
    if (room < 1) return false;
    const double scaled = size * static_cast<double>(std::bit_floor(static_cast<uint64_t>(room)));
    return scaled == std::floor(scaled);
  }

  bool truncates() const { return departure_ && departure_->truncates; }
  bool reflects_last() const { return departure_ && departure_->reflects_last; }
  /// The position before reflection, less whole periods, so that it fits an integer.
  Real unreflected() const { return std::fmod(raw_, 2 * std::max<Real>(last_ + !align_, 1)); }

  Window picked_by_mistake() const {
    const Real at = reflects_last() ? unreflected() : position_;
    const Real low = departure_->pixel(static_cast<double>(at - doubt_));
    const Real high = departure_->pixel(static_cast<double>(at + doubt_));
    if (!reflects_last()) return window(low, high);
    const Real spread = std::max<Real>(high - low - 1, 0);
    return window(std::min(folded(low), folded(high)) - spread,
                  std::max(folded(low), folded(high)) + spread);
  }

  Real clamped(Real position) const { return std::clamp<Real>(position, 0, last_); }

  /// Whether every tap that has weight, for any position in doubt, is the same edge pixel.
  bool past_edge() const {
    const Real margin = (mode_ == Mode::kCubic ? 1 : 0) + doubt_;
    return position_ <= -margin || position_ >= last_ + margin;
  }

  Real folded(Real position) const {
    const Real start = align_ ? 0 : Real{-0.5};
    const Real width = align_ ? last_ : last_ + 1;
    if (width == 0) return 0;
    Real offset = std::fabs(position - start);
    if (offset > 2 * width) offset = std::fmod(offset, 2 * width);
    return start + (offset > width ? 2 * width - offset : offset);
  }

  Window window(Real low, Real high) const {
    const bool zeros = padding_ == Padding::kZeros;
    if (zeros && (high < 0 || low > last_)) return {.zeros = true};
    return {static_cast<int64_t>(clamped(low)), static_cast<int64_t>(clamped(high)),
            zeros && (low < 0 || high > last_)};
  }

  Mode mode_{};
  Padding padding_{};
  bool align_ = false;
  const Departure* departure_ = nullptr;
  int64_t extent_ = 1;
  Real last_ = 0;
  Real raw_ = 0;
  /// After reflection, which leaves the result as it is.
  Real position_ = 0;
  Real doubt_ = 0;
};

}  // namespace tensorvet::grid_sample
