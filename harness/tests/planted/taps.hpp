// From one coordinate to the pixels that it reaches along its axis. T is the type of the
// arithmetic.
#pragma once

#include <array>

#include "numbers.hpp"
#include "request.hpp"
#include "switches.hpp"

namespace mutants {

template <class T>
struct Tap {
  int64_t index = 0;
  T weight{};
  bool inside = false;  // otherwise it is padding, with the value 0
  T slope{};            // of the weight, by the position
};

template <class T>
struct Taps {
  int count = 0;
  std::array<Tap<T>, 4> taps;
};

template <class T>
T multiply_add(T a, T b, T c) {
  using std::fma;
  return variant("fma") ? fma(a, b, c) : a * b + c;
}

template <class T>
T pixel_position(T g, int64_t extent, const Request& request) {
  const bool align = request.align;
  const T one(1), two(2), half(0.5), size(Wide(align ? extent - 1 : extent));
  // The forms that divide by the size or by n - 1 need more than one pixel.
  if (variant("by-pitch") && extent > 1) return (g + one) / (two / size) - (align ? T(0) : half);
  if (variant("from-first-centre") && extent > 1) {
    return (g - ((align ? T(0) : one / size) - one)) / (two / size);
  }
  if (variant("other-alignment") && extent > 1 && !align && request.mode != Mode::kNearest) {
    const T last(Wide(extent - 1));
    return (g * (size / last) + one) * last / two;
  }
  if (variant("scale-and-shift") || variant("fma")) {
    return multiply_add(g, size / two, T(Wide(extent - 1)) / two);
  }
  if (variant("unit-interval")) return (g * half + half) * size - (align ? T(0) : half);
  return align ? (g + one) / two * size : ((g + one) * size - one) / two;
}

template <class T>
T cubic_weight(Wide a, T d, bool outer) {
  const std::array<T, 4> c = outer ? std::array{T(a), T(-5 * a), T(8 * a), T(-4 * a)}
                                   : std::array{T(a + 2), T(-a - 3), T(0), T(1)};
  if (variant("expanded-cubic")) return c[0] * d * d * d + c[1] * d * d + c[2] * d + c[3];
  return multiply_add(multiply_add(multiply_add(c[0], d, c[1]), d, c[2]), d, c[3]);
}

template <class T>
T cubic_slope(Wide a, T d, bool outer) {
  const std::array<T, 3> c = outer ? std::array{T(3 * a), T(-10 * a), T(8 * a)}
                                   : std::array{T(3 * a + 6), T(-2 * a - 6), T(0)};
  if (variant("expanded-cubic")) return c[0] * d * d + c[1] * d + c[2];
  return multiply_add(multiply_add(c[0], d, c[1]), d, c[2]);
}

// One spatial axis of x.
template <class T>
class Axis {
 public:
  Axis(const Request& request, int axis)
      : request_(request),
        extent_(request.x.shape[2 + axis]),
        is_depth_(request.spatial_rank() == 3 && axis == 0) {}

  // No taps come back for a position that is not a finite number.
  Taps<T> taps(Wide coordinate) const {
    Wide exact = Wide(pixel_position(T(coordinate), extent_, request_));
    if (planted("positions-through-float16") && is(request_.grid.dtype, kDLFloat, 32) &&
        std::abs(exact) < 65504) {
      exact = Wide(Float16(exact));
    }
    if ((planted("nan-used-as-index") || planted("backward-nan-used-as-index")) &&
        std::isnan(exact) && request_.padding == Padding::kBorder) {
      return {1, {{{std::numeric_limits<int32_t>::min(), T(1), true}}}};
    }
    if (!std::isfinite(exact)) return {};
    const Wide position = brought_near(point_padded(exact));
    Taps<T> result = request_.mode == Mode::kNearest ? nearest(position) : weighted(position);
    if (planted("far-border-doubled") && request_.mode == Mode::kLinear &&
        request_.padding == Padding::kBorder && std::abs(exact) >= 0x1p24) {
      const auto p = static_cast<float>(exact);
      const auto next = static_cast<float>(std::floor(exact) + 1);
      result.taps[0].weight = T(next - p);
      result.taps[1].weight = T(p - std::floor(p));
    }
    for (int i = 0; i < result.count; ++i) pad(result.taps[i], position);
    if (in_backward) turn_slopes(exact, position, result);
    return result;
  }

 private:
  Wide low_edge() const { return request_.align ? 0 : -0.5; }
  int64_t width() const { return request_.align ? extent_ - 1 : extent_; }
  bool is_outside(Wide p) const { return p < low_edge() || p > low_edge() + width(); }

  Wide reflected(Wide position) const {
    if (width() <= 0) return 0;
    const T distance(std::abs(Wide(T(position) - T(low_edge()))));
    const Wide span = Wide(T(Wide(width())));
    const T rest(std::fmod(Wide(distance), 2 * span));
    const T folded = Wide(rest) <= span ? rest : T(span) - (rest - T(span));
    return Wide(folded + T(low_edge()));
  }

  bool is_clamped(Wide position) const {
    const bool clamps = variant("clamp-point-first") ||
                        (planted("backward-clamp-keeps-slope") && request_.mode == Mode::kLinear);
    return clamps && request_.padding == Padding::kBorder && is_outside(position);
  }

  bool is_reflected(Wide position) const {
    const bool first = variant("reflect-first") || planted("backward-reflection-keeps-sign") ||
                       (planted("cubic-taps-clamped") && request_.mode == Mode::kCubic);
    return first && request_.padding == Padding::kReflection && is_outside(position);
  }

  Wide point_padded(Wide position) const {
    if (is_clamped(position)) return position < 0 ? 0 : extent_ - 1;
    return is_reflected(position) ? reflected(position) : position;
  }

  // The slopes so far are by `padded`, and the gradient is by `exact`.
  void turn_slopes(Wide exact, Wide padded, Taps<T>& found) const {
    Wide factor = is_clamped(exact) && !planted("backward-clamp-keeps-slope") ? 0 : 1;
    if (is_reflected(exact) && width() > 0 && !planted("backward-reflection-keeps-sign")) {
      const Wide distance = Wide(T(exact) - T(low_edge()));
      const Wide span = Wide(T(Wide(width())));
      if ((distance < 0) != (std::fmod(std::abs(distance), 2 * span) > span)) factor = -1;
    }
    const bool clips = request_.padding != Padding::kZeros && request_.mode == Mode::kLinear;
    if (variant("flat-edges") && clips && (padded == 0 || padded == extent_ - 1)) factor = 0;
    for (Tap<T>& tap : found.taps) tap.slope = tap.slope * T(factor);
  }

  // An equivalent position that fits an integer. It loses nothing: fmod is exact, and the period is
  // even, so ties still round the same way.
  Wide brought_near(Wide position) const {
    if (request_.padding != Padding::kReflection || planted("reflects-once")) {
      if (planted("cell-wraps-in-int32")) position = std::remainder(position, Wide(0x1p32));
      return std::clamp<Wide>(position, -2 * extent_ - 4, 2 * extent_ + 4);
    }
    const Wide period = std::max<int64_t>(2 * width(), 2);
    if (!planted("reflection-by-loop")) return std::fmod(position, period);
    volatile Wide rest = position;
    while (std::abs(rest) > period) rest = rest - std::copysign(period, position);
    return rest;
  }

  Taps<T> nearest(Wide position) const {
    Wide index = std::rint(position);
    if (planted("ties-away-from-zero") || planted("backward-ties-away-from-zero"))
      index = std::round(position);
    if (planted("nearest-floors") && request_.align) index = std::floor(position);
    if (planted("ties-down") && request_.channels_last) index = std::ceil(position - 0.5);
    if (planted("ties-towards-zero") && !request_.align) {
      index = std::copysign(std::ceil(std::abs(position) - 0.5), position);
    }
    if (planted("ties-up-in-depth") && is_depth_) index = std::floor(position + 0.5);
    return {1, {{{static_cast<int64_t>(index), T(1)}}}};
  }

  Taps<T> weighted(Wide position) const {
    const bool truncates = planted("linear-truncates") && request_.mode == Mode::kLinear;
    auto cell = static_cast<int64_t>(truncates ? position : std::floor(position));
    if (variant("left-slopes") && cell == position) --cell;
    const T one(1);
    T t(position - cell);
    if (planted("weights-in-8-bits") && is(request_.x.dtype, kDLFloat, 32)) {
      t = T(std::rint(Wide(t) * 256) / 256);
    }
    if (request_.mode == Mode::kLinear)
      return {2, {{{cell, one - t, false, T(-1)}, {cell + 1, t, false, one}}}};
    Wide a = planted("cubic-coefficient") || planted("backward-cubic-coefficient") ? -0.5 : -0.75;
    if (planted("cubic-coefficient-one") && is(request_.x.dtype, kDLFloat, 64)) a = -1;
    const std::array<T, 4> distances{t + one, t, one - t, T(2) - t};
    Taps<T> result{4};
    for (int k = 0; k < 4; ++k) {
      const bool outer = k == 0 || k == 3;
      result.taps[k] = {cell - 1 + k, cubic_weight(a, distances[k], outer)};
      if (!in_backward) continue;
      const bool falls = k == 2 || (k == 3 && !planted("backward-last-cubic-slope-turned"));
      result.taps[k].slope = cubic_slope(a, distances[k], outer) * T(falls ? -1 : 1);
    }
    return result;
  }

  int64_t clamped(int64_t index) const {
    return std::min(std::max<int64_t>(index, 0), extent_ - 1);
  }

  int64_t mirrored(int64_t index) const {
    const int64_t repeat = request_.align ? 0 : 1;  // whether the edge pixel appears twice
    const int64_t period = 2 * width();
    if (planted("reflects-once")) {
      if (index < 0) index = -index - repeat;
      return clamped(index < extent_ ? index : period - repeat - index);
    }
    if (period <= 0 && !planted("reflection-of-one-pixel")) return 0;
    const int64_t rest = (index % period + period) % period;
    return rest < extent_ ? rest : period - repeat - rest;
  }

  bool is_padding(const Tap<T>& tap, Wide position) const {
    const bool linear = request_.mode == Mode::kLinear;
    const bool nearest = request_.mode == Mode::kNearest;
    if (planted("zero-weight-read") && linear && position == extent_ - 1) return false;
    if (planted("zeros-pads-whole-point") && !nearest && is_outside(position)) return true;
    if (planted("nearest-tests-before-rounding") && nearest) {
      return position < 0 || position > extent_ - 1;
    }
    if (planted("backward-scatters-one-past") && tap.index == extent_) return false;
    return tap.index < 0 || tap.index >= extent_;
  }

  void pad(Tap<T>& tap, Wide position) const {
    const bool clamps = planted("cubic-taps-clamped") && request_.mode == Mode::kCubic;
    tap.inside = request_.padding != Padding::kZeros || !is_padding(tap, position);
    if (request_.padding != Padding::kZeros) {
      tap.index =
          request_.padding == Padding::kBorder || clamps ? clamped(tap.index) : mirrored(tap.index);
    }
    if (planted("index-in-uint8")) tap.index = static_cast<uint8_t>(tap.index);
    if (planted("index-through-float16")) {
      tap.index =
          clamped(static_cast<int64_t>(std::clamp<Wide>(Wide(Float16(tap.index)), 0, 65504)));
    }
  }

  const Request& request_;
  int64_t extent_;
  bool is_depth_;
};

// Runs a kernel in the type of arithmetic that the variants select.
template <template <class> class Kernel, class... Arguments>
void run_in_chosen_type(const Request& request, const Arguments&... arguments) {
  const DLDataType x = component_of(request.x.dtype);
  const DLDataType grid = request.grid.dtype;
  if (variant("long-double")) return Kernel<Wide>(request, arguments...).run();
  if (variant("narrow") && is_narrow(x) && is(grid, x.code, x.bits)) {
    if (x.code == kDLBfloat) return Kernel<BFloat16>(request, arguments...).run();
    // Past this extent, even the points inside the image would overflow float16.
    const Extents& shape = request.x.shape;
    if (*std::max_element(shape.begin() + 2, shape.end()) < 32752) {
      return Kernel<Float16>(request, arguments...).run();
    }
  }
  if (variant("float32") && !is(x, kDLFloat, 64) && !is(grid, kDLFloat, 64)) {
    return Kernel<float>(request, arguments...).run();
  }
  Kernel<double>(request, arguments...).run();
}

}  // namespace mutants
