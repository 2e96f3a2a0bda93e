// The arithmetic of GridSample along one axis: from a grid coordinate to pixels and weights.
#pragma once

#include <tensorvet/reference/grid_sample.hpp>

#include <cmath>

#include "common/portable.hpp"

namespace tensorvet::reference {

inline constexpr int kMaxTaps = 4;
// The pixel of a tap that reads the zero padding. It must not become some pixel times 0, which
// would let a NaN through.
inline constexpr int kOutside = -1;

TENSORVET_PORTABLE int taps_per_axis(Mode mode) {
  if (mode == Mode::kNearest) return 1;
  return mode == Mode::kLinear ? 2 : 4;
}

// The position in pixels. Whatever the coordinate, it comes out between -extent - 3 and
// 2 * extent + 2, so it converts to an integer safely.
template <typename Real>
TENSORVET_PORTABLE Real pixel_position(Real coordinate, Real extent,
                                       const GridSampleAttributes& attributes) {
  Real shifted = coordinate + 1;
  // Reflection has a period of 4 in grid units with either alignment. Taking it off is exact, and
  // moves the position by an even number of pixels, so ties round as before.
  if (attributes.padding == Padding::kReflection) shifted -= 4 * std::rint(shifted / 4);
  const Real position =
      attributes.align_corners ? shifted * (extent - 1) / 2 : (shifted * extent - 1) / 2;
  // At these limits every tap is in the padding already. NaN becomes the lower one.
  return smaller(larger(position, -extent - 3), 2 * extent + 2);
}

// The pixel that stands at `index` of the padded axis, or kOutside. Reflection is right from one
// mirror image before the axis to one after it, which covers the taps of any pixel_position().
template <typename Index>
TENSORVET_PORTABLE Index padded_pixel(Index index, Index extent,
                                      const GridSampleAttributes& attributes) {
  if (attributes.padding == Padding::kZeros) return index >= 0 && index < extent ? index : kOutside;
  if (attributes.padding == Padding::kReflection) {
    const Index repeated_edge = attributes.align_corners ? 0 : 1;
    if (index < 0) index = -index - repeated_edge;
    if (index >= extent) index = 2 * (extent - 1) + repeated_edge - index;
    if (index < 0) index = -index - repeated_edge;
  }
  return smaller<Index>(larger<Index>(index, 0), extent - 1);
}

template <typename Real, typename Index>
struct AxisTaps {
  Index pixel[kMaxTaps];
  Real weight[kMaxTaps];
  // The derivative of each weight by the coordinate. Reflection moves the pixels and leaves the
  // position as it is, so no sign needs turning.
  Real slope[kMaxTaps];
};

// Fills the first `taps` entries, where `taps` is taps_per_axis() of the mode.
template <typename Real, typename Index>
TENSORVET_PORTABLE AxisTaps<Real, Index> axis_taps(int taps, Real coordinate, Index extent,
                                                   const GridSampleAttributes& attributes) {
  const Real position = pixel_position(coordinate, static_cast<Real>(extent), attributes);
  const Real anchor = taps == 1 ? std::rint(position) : std::floor(position);
  const Real t = position - anchor;
  const Real s = 1 - t;

  const Real scale = static_cast<Real>(attributes.align_corners ? extent - 1 : extent) / 2;

  AxisTaps<Real, Index> result{};
  if (taps == 1) {
    result.weight[0] = 1;
  } else if (taps == 2) {
    result.weight[0] = s;
    result.weight[1] = t;
    result.slope[0] = -scale;
    result.slope[1] = scale;
  } else {
    // Keys' kernel with a = -0.75. The outer weights are factored so that nothing cancels.
    result.weight[0] = Real{-0.75} * t * s * s;
    result.weight[1] = (Real{1.25} * t - Real{2.25}) * t * t + 1;
    result.weight[2] = (Real{1.25} * s - Real{2.25}) * s * s + 1;
    result.weight[3] = Real{-0.75} * s * t * t;
    result.slope[0] = scale * Real{-0.75} * s * (s - 2 * t);
    result.slope[1] = scale * (Real{3.75} * t - Real{4.5}) * t;
    result.slope[2] = scale * (Real{4.5} - Real{3.75} * s) * s;
    result.slope[3] = scale * Real{0.75} * t * (t - 2 * s);
  }
  const Index first = static_cast<Index>(anchor) - (taps == 4 ? 1 : 0);
  for (int k = 0; k < taps; ++k) {
    result.pixel[k] = padded_pixel<Index>(first + k, extent, attributes);
  }
  return result;
}

}  // namespace tensorvet::reference
