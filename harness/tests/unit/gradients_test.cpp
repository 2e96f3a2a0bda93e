// The oracle of the gradients against the forward oracle, with which it shares no derivative.

#include <gtest/gtest.h>

#include <cmath>

#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

using fake::accepted;

bool admits(const Acceptable& acceptable, Number value) {
  return std::ranges::any_of(acceptable.ranges,
                             [&](auto& r) { return r.low <= value && value <= r.high; });
}

/// The middle of the first range, which is that of the usual reading.
Number usual(const Case& c, size_t output, int64_t element) {
  const Acceptable::Range range = accepted(c, output, element).ranges.at(0);
  EXPECT_LT(range.high - range.low, 1e-9);
  return (range.low + range.high) / 2;
}

/// <grad_output, forward(x, grid)>, for the inputs of a backward case.
Number loss_of(const Case& c) {
  const Case forward{&fake::op("grid_sample"), c.attributes, {c.inputs[0], c.inputs[1]}};
  Number sum = 0;
  for (int64_t i = 0; i < count_of(c.inputs[2].shape); ++i) {
    sum += c.inputs[2].at(i) * usual(forward, 0, i);
  }
  return sum;
}

/// Every mode, padding, alignment and layout at three ranks, with points inside and outside.
std::vector<Case> smooth_cases() {
  SeededChoices choices(1);
  const auto drawn = [&](const Dims& shape, double limit) {
    Tensor tensor = describe(DType::kFloat64, shape);
    fill_elements(tensor, [&](int64_t, int) {
      return limit * static_cast<double>(choices.between(-100000, 100000)) / 100003;
    });
    return tensor;
  };
  std::vector<Case> cases;
  for (int i = 0; i < 108; ++i) {
    const int64_t rank = 1 + i / 36;
    Dims pixels{2, 3, 4, 1 + i % 5}, points{2, 1, 1, 3};
    pixels.erase(pixels.begin() + 1, pixels.end() - rank);
    points.erase(points.begin() + 1, points.end() - rank);
    Dims grid = points;
    grid.push_back(rank);
    const bool nhwc = i / 18 % 2 == 1;
    for (Dims* shape : {&pixels, &points})
      shape->insert(nhwc ? shape->end() : shape->begin() + 1, 2);
    Case c = fake::sampling({drawn(pixels, 5), drawn(grid, i % 2 == 0 ? 1.3 : 4), drawn(points, 2)},
                            std::array{"linear", "nearest", "cubic"}[i % 3],
                            std::array{"zeros", "border", "reflection"}[i / 3 % 3]);
    c.attributes.set("align_corners", int64_t{i / 9 % 2});
    c.attributes.set("layout", nhwc ? "nhwc" : "nchw");
    cases.push_back(std::move(c));
  }
  return cases;
}

TEST(Gradients, ByXAreTheAdjointOfTheForwardOracle) {
  for (const Case& c : smooth_cases()) {
    Number product = 0;
    for (int64_t i = 0; i < count_of(c.inputs[0].shape); ++i) {
      product += usual(c, 0, i) * c.inputs[0].at(i);
    }
    EXPECT_NEAR(product, loss_of(c), 1e-10);
  }
}

TEST(Gradients, ByTheGridAreDifferencesOfTheForwardOracle) {
  constexpr double kStep = 0x1p-24;
  for (const Case& c : smooth_cases()) {
    for (int64_t i = 0; i < count_of(c.inputs[1].shape); i += 2) {
      const auto moved = [&](double step) {
        Case other = c;
        fill_elements(other.inputs[1],
                      [&](int64_t k, int) { return c.inputs[1].at(k) + (k == i ? step : 0); });
        return loss_of(other);
      };
      EXPECT_NEAR(usual(c, 1, i), (moved(kStep) - moved(-kStep)) / (2 * kStep), 1e-5);
    }
  }
}

/// `count` points at g on the pixels 10, 20, 40, 80, whose centres lie at -0.75, -0.25, 0.25, 0.75.
Case on_a_row(double g, const char* padding, DType dtype = DType::kFloat32, int64_t count = 1) {
  Tensor x = describe(dtype, {1, 1, 4});
  fill_elements(x, [](int64_t i, int) { return 10 << i; });
  const Tensor ones = fake::ramp({1, 1, count}, 1, 0, dtype);
  return fake::sampling({x, fake::ramp({1, count, 1}, g, 0, dtype), ones}, "linear", padding);
}

TEST(Gradients, TakeEitherSlopeAtAKinkButNothingBetween) {
  const Acceptable inner = accepted(on_a_row(-0.25, "zeros"), 1, 0);
  EXPECT_TRUE(admits(inner, 20) && admits(inner, 40));
  EXPECT_FALSE(admits(inner, 30) || admits(inner, 0));
  const Acceptable edge = accepted(on_a_row(0.75, "reflection"), 1, 0);
  EXPECT_TRUE(admits(edge, 80) && admits(edge, 0));
  EXPECT_FALSE(admits(edge, -80));
  EXPECT_FALSE(admits(accepted(on_a_row(-0.249, "zeros"), 1, 0), 20));
}

TEST(Gradients, LeaveAnUnreachedPixelAtExactlyZero) {
  const Acceptable unreached = accepted(on_a_row(-0.5, "zeros"), 0, 3);
  EXPECT_TRUE(admits(unreached, 0));
  EXPECT_FALSE(unreached.free || admits(unreached, 1e-44));
}

TEST(Gradients, AllowASixteenBitSumOnlyUnderNativePrecision) {
  const Case c = on_a_row(-0.25, "zeros", DType::kBFloat16, 1024);
  EXPECT_TRUE(admits(accepted(c, 0, 1, {.precision = Precision::kNative}), 256));
  EXPECT_TRUE(admits(accepted(c, 0, 1), 1024));
  EXPECT_FALSE(admits(accepted(c, 0, 1), 1008));
}

}  // namespace
}  // namespace tensorvet
