// The constants for cubic weights that docs/oracle.md states.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample_backward/oracle.hpp"

namespace tensorvet {
namespace {

/// A value, and a bound on its error in units of roundoff, to first order.
struct Tracked {
  Tracked(double exact, double bound = 0) : value(exact), error(bound) {}
  double value;
  double error;
};

/// Half a unit in the last place.
double rounding_of(double value) { return value == 0 ? 0 : std::exp2(std::ilogb(value)); }

Tracked operator+(Tracked a, double b) { return {a.value + b, a.error + rounding_of(a.value + b)}; }
Tracked operator*(Tracked a, double b) {
  return {a.value * b, a.error * std::fabs(b) + rounding_of(a.value * b)};
}

/// Keys' kernel by Horner's rule in the distance d to each tap, as the common kernels compute it.
std::array<Tracked, 4> keys_weights(double t) {
  const auto inner = [](double d) { return (Tracked(d) * 1.25 + -2.25) * d * d + 1; };
  const auto outer = [](double d) { return ((Tracked(d) * -0.75 + 3.75) * d + -6) * d + 3; };
  std::array weights{outer(1 + t), inner(t), inner(1 - t), outer(2 - t)};
  // d itself is off by up to 1, and no weight is steeper than 1.35.
  for (Tracked& weight : weights) weight.error += 1.35;
  return weights;
}

/// Over all positions, the largest sums over the taps: of |value|, of half |slope|, and of the
/// error.
std::array<double, 3> largest_sums(std::array<Tracked, 4> (*taps_at)(double)) {
  constexpr double kStep = 0x1p-12;
  std::array<double, 3> largest{};
  for (int i = 0; i < 4096; ++i) {
    const auto here = taps_at(i * kStep);
    const auto next = taps_at((i + 1) * kStep);
    std::array<double, 3> sums{};
    for (size_t tap = 0; tap < 4; ++tap) {
      sums[0] += std::fabs(here[tap].value);
      sums[1] += std::fabs(next[tap].value - here[tap].value) / kStep / 2;
      sums[2] += here[tap].error;
    }
    for (size_t k = 0; k < sums.size(); ++k) largest[k] = std::max(largest[k], sums[k]);
  }
  return largest;
}

TEST(CubicWeights, StayWithinTheOraclesConstants) {
  const auto [gain, slope, error] = largest_sums(keys_weights);
  EXPECT_DOUBLE_EQ(gain, grid_sample::kCubicGain);
  EXPECT_NEAR(slope, grid_sample::kCubicSlope, 1e-3);
  EXPECT_LE(error, grid_sample::kCubicWeightError);
  EXPECT_GT(error, grid_sample::kCubicWeightError * 0.8);
}

/// The derivative of that kernel by the position, up to its sign.
std::array<Tracked, 4> keys_slopes(double t) {
  const auto inner = [](double d) { return (Tracked(d) * 3.75 + -4.5) * d; };
  const auto outer = [](double d) { return (Tracked(d) * -2.25 + 7.5) * d + -6; };
  std::array slopes{outer(1 + t), inner(t), inner(1 - t), outer(2 - t)};
  // d itself is off by up to 1, and no slope changes faster than 4.5.
  for (Tracked& slope : slopes) slope.error += 4.5;
  return slopes;
}

TEST(CubicSlopes, StayWithinTheOraclesConstants) {
  const auto [gain, curvature, error] = largest_sums(keys_slopes);
  EXPECT_NEAR(curvature, grid_sample_backward::kCubicCurvature, 1e-2);
  EXPECT_LE(error, grid_sample_backward::kCubicSlopeError);
  EXPECT_GT(error, grid_sample_backward::kCubicSlopeError * 0.5);
}

}  // namespace
}  // namespace tensorvet
