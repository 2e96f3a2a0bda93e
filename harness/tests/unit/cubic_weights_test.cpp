// The constants for cubic weights that docs/oracle.md states.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/grid_sample/oracle.hpp"

namespace tensorvet {
namespace {

/// A value, and a bound on its error in units of roundoff, to first order.
struct Tracked {
  Tracked(double exact, double bound = 0) : value(exact), error(bound) {}
  double value;
  double error;
};

Tracked operator+(Tracked a, Tracked b) {
  return {a.value + b.value, a.error + b.error + std::fabs(a.value + b.value)};
}
Tracked operator*(Tracked a, Tracked b) {
  const double product = a.value * b.value;
  return {product, a.error * std::fabs(b.value) + b.error * std::fabs(a.value) + std::fabs(product)};
}

/// Keys' kernel by Horner's rule in the distance to each tap, as the common kernels compute it.
std::array<Tracked, 4> keys_weights(double t) {
  const auto inner = [](Tracked d) { return (d * 1.25 + -2.25) * d * d + 1; };
  const auto outer = [](Tracked d) { return ((d * -0.75 + 3.75) * d + -6) * d + 3; };
  return {outer(Tracked(t) + 1), inner(t), inner(Tracked(-t) + 1), outer(Tracked(-t) + 2)};
}

TEST(CubicWeights, StayWithinTheOraclesConstants) {
  constexpr double kStep = 0x1p-12;
  double gain = 0;
  double slope = 0;
  double error = 0;
  for (int i = 0; i < 4096; ++i) {
    const auto here = keys_weights(i * kStep);
    const auto next = keys_weights((i + 1) * kStep);
    std::array<double, 3> sums{};
    for (size_t tap = 0; tap < 4; ++tap) {
      sums[0] += std::fabs(here[tap].value);
      sums[1] += std::fabs(next[tap].value - here[tap].value) / kStep / 2;
      sums[2] += here[tap].error;
    }
    gain = std::max(gain, sums[0]);
    slope = std::max(slope, sums[1]);
    error = std::max(error, sums[2]);
  }
  EXPECT_DOUBLE_EQ(gain, grid_sample::kCubicGain);
  EXPECT_NEAR(slope, grid_sample::kCubicSlope, 1e-3);
  EXPECT_LE(error, grid_sample::kCubicWeightError);
  EXPECT_GT(error, grid_sample::kCubicWeightError - 1);
}

}  // namespace
}  // namespace tensorvet
