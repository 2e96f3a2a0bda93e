#pragma once

#include "core/verdicts/oracle.hpp"
#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample {

/// The elements of a well-formed problem's output.
std::unique_ptr<ElementOracle> make_sampler(const Problem& problem);

/// The largest sum of the magnitudes of one axis's cubic weights, and half that of their slopes.
inline constexpr double kCubicGain = 1.375;
inline constexpr double kCubicSlope = 1.5;
/// The most that the four cubic weights of one axis are off in sum, in units of roundoff.
inline constexpr double kCubicWeightError = 48;

/// Fills in how the call may be rejected, and returns whether it may succeed.
bool expect_errors(const Problem& problem, Expectation& expectation);

/// The storage of x that the oracle may read, in ascending runs. Nothing unless x is large, has no
/// literal data, and is far larger than that.
std::optional<Runs> runs_within_reach(const Problem& problem);

}  // namespace tensorvet::grid_sample
