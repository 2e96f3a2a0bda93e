#pragma once

// What each element of the two gradients may be. docs/oracle.md derives the bounds.

#include "ops/grid_sample/image.hpp"
#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample_backward/operation.hpp"
#include "ops/grid_sample_backward/rules.hpp"

namespace tensorvet::grid_sample_backward {

using grid_sample::Arithmetic;
using grid_sample::Axis;
using grid_sample::kMaxSpatialRank;
using grid_sample::Taps;

/// Half the largest sum of the magnitudes of the second derivatives of one axis's cubic weights.
inline constexpr double kCubicCurvature = 6;
/// The most that the slopes of those weights are off in sum, in units of roundoff.
inline constexpr double kCubicSlopeError = 96;
/// The oracle lists each tap of a batch entry, and so it stops here.
inline constexpr int64_t kMaxTaps = int64_t{1} << 24;

/// How a mistaken backward pass departs from the rules. Only diagnosis sets any of this.
struct BackwardDeparture {
  /// Whether a pixel keeps one of its terms in place of their sum.
  bool overwrites = false;
  /// Whether reflections leave the sign of grad_grid as it is.
  bool keeps_sign = false;
  /// Whether grad_grid lists the outermost axis first.
  bool reverses = false;
  /// The factor of grad_grid along a spatial axis.
  double (*scale)(const Problem& problem, size_t axis) = nullptr;
  /// The only channel that counts for grad_grid: 0 the first, and -1 the last.
  std::optional<int64_t> channel;
  /// The narrower type in which sums are kept.
  std::optional<DType> sums;
};

/// These two are for a problem that samples, and a grad_output that fits it. They borrow both.
std::unique_ptr<ElementOracle> make_grad_x(const Problem& problem, const Tensor& upstream,
                                           const BackwardDeparture& slip = {});
std::unique_ptr<ElementOracle> make_grad_grid(const Problem& problem, const Tensor& upstream,
                                              const BackwardDeparture& slip = {});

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
