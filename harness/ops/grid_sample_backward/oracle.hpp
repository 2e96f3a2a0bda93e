#pragma once

// What each element of the two gradients may be. docs/oracle.md derives the bounds.

#include "core/verdicts/oracle.hpp"
#include "ops/grid_sample_backward/upstream.hpp"

namespace tensorvet::grid_sample_backward {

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

Expectation expect(const Case& c, Precision precision);

}  // namespace tensorvet::grid_sample_backward
