#pragma once

// What the oracles of the two gradients share.

#include "ops/grid_sample/image.hpp"
#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample_backward/oracle.hpp"
#include "ops/grid_sample_backward/rules.hpp"

namespace tensorvet::grid_sample_backward {

using grid_sample::Arithmetic;
using grid_sample::Axis;
using grid_sample::kMaxSpatialRank;
using grid_sample::Taps;

/// The coarsest way in which a correct implementation may weigh terms and add them up.
struct Sums {
  Sums(const Problem& problem, const BackwardDeparture& slip)
      : arithmetic(problem), roundoff(arithmetic.roundoff), cubic(problem.mode == Mode::kCubic) {
    const bool strict = problem.precision != Precision::kNative;
    for (DType dtype : {problem.x.dtype, problem.grid.dtype, slip.sums.value_or(DType::kFloat64)}) {
      if (strict && is_half(dtype) && dtype != slip.sums) dtype = DType::kFloat32;
      largest = std::min(largest, static_cast<double>(highest_of(dtype)) / 4);
      if (dtype != DType::kFloat64) {
        underflow = std::max(underflow, dtype == DType::kFloat16 ? 0x1p-24 : 0x1p-126);
      }
    }
    if (slip.sums) roundoff = std::max(roundoff, std::ldexp(1.0, -precision_of(*slip.sums)));
    if (cubic) gain = grid_sample::kCubicGain, slope = grid_sample::kCubicSlope;
    if (problem.departure) gain *= problem.departure->gain, slope *= problem.departure->gain;
    if (problem.mode != Mode::kNearest) taps = cubic ? 4 : 2;
  }

  Arithmetic arithmetic;
  double roundoff;
  bool cubic;
  /// A sum of magnitudes past this may overflow on its way.
  double largest = std::numeric_limits<double>::max();
  /// The most that one operation loses near zero.
  double underflow = 0x1p-1022;
  /// Of one axis: the taps, the largest sum of their |weights|, and half that of their |slopes|.
  int taps = 1;
  double gain = 1;
  double slope = 1;
};

/// Adds a range, after the last rounding to the gradient's own type.
inline void allow_rounded(DType dtype, Number low, Number high, ReadingRef reading,
                          Acceptable& out) {
  // Rounding matters only where the type is coarser than the arithmetic, or in underflow.
  if (!is_half(dtype)) return out.allow(low, high, reading);
  out.allow(narrowed(dtype, low), narrowed(dtype, high), reading);
}

/// Runs an oracle in a type that is wider than any in the problem.
template <template <class> class Oracle>
std::unique_ptr<ElementOracle> make_wide(const Problem& problem, const Tensor& upstream,
                                         const BackwardDeparture& slip) {
  if (problem.x.dtype == DType::kFloat64 || problem.grid.dtype == DType::kFloat64) {
    return std::make_unique<Oracle<long double>>(problem, upstream, slip);
  }
  return std::make_unique<Oracle<double>>(problem, upstream, slip);
}

}  // namespace tensorvet::grid_sample_backward
