// What the oracle accepts on an image small enough to work out on paper.

#include <gtest/gtest.h>

#include <cmath>

#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

/// One point of the row of pixels 10, 20, 40, 80, whose centres lie at -0.75, -0.25, 0.25, 0.75.
Acceptable at(double g, const char* mode, const char* padding, DType dtype = DType::kFloat32) {
  Tensor x = describe(dtype, {1, 1, 4});
  fill_elements(x, [](int64_t i, int) { return 10 << i; });
  const Tensor grid = fake::ramp({1, 1, 1}, g, 0, is_float(dtype) ? dtype : DType::kFloat32);
  return fake::accepted(fake::sampling({x, grid}, mode, padding), 0, 0);
}

void expect_only(const Acceptable& acceptable, Number value, Number margin) {
  EXPECT_TRUE(acceptable.admits(value)) << value;
  EXPECT_FALSE(acceptable.admits(value - margin)) << value;
  EXPECT_FALSE(acceptable.admits(value + margin)) << value;
}

TEST(Oracle, IsAsTightAsTheTypeAllows) {
  expect_only(at(0, "linear", "zeros", DType::kFloat64), 30, 1e-12);
  expect_only(at(0, "linear", "zeros"), 30, 1e-4);
  expect_only(at(0, "linear", "zeros", DType::kFloat16), 30, 1e-9);
  expect_only(at(0, "cubic", "zeros"), 0.59375 * (20 + 40) - 0.09375 * (10 + 80), 1e-3);
}

TEST(Oracle, PadsEachTap) {
  expect_only(at(1, "linear", "zeros"), 40, 2e-4);
  expect_only(at(1, "linear", "border"), 80, 1e-4);
  expect_only(at(1.5, "linear", "reflection"), 60, 3e-4);
}

TEST(Oracle, TakesTheEvenPixelAtAnExactTie) {
  expect_only(at(-0.5, "nearest", "zeros"), 10, 10);
  expect_only(at(0, "nearest", "zeros"), 40, 20);
}

TEST(Oracle, TakesEitherPixelButNothingBetweenWhereRoundingHidesTheSide) {
  const Acceptable close = at(1e-9, "nearest", "zeros");
  EXPECT_TRUE(close.admits(20) && close.admits(40));
  EXPECT_FALSE(close.admits(30) || close.admits(80));
}

TEST(Oracle, StillBindsFarPoints) {
  expect_only(at(1e30, "linear", "zeros"), 0, 1e-30);
  expect_only(at(-1e30, "cubic", "border"), 10, 1e-3);
  const Acceptable reflected = at(1e30, "linear", "reflection");
  EXPECT_TRUE(reflected.admits(10) && reflected.admits(80));
  EXPECT_FALSE(reflected.admits(0));
}

TEST(Oracle, TruncatesIntegersOrRoundsThem) {
  expect_only(at(-0.6875, "linear", "zeros", DType::kInt8), 11, 1);
  const Acceptable open = at(-0.5625, "linear", "zeros", DType::kInt8);  // 13.75
  EXPECT_TRUE(open.admits(13) && open.admits(14));
  EXPECT_FALSE(open.admits(12) || open.admits(15));
}

TEST(Oracle, FreesBothPartsOfAComplexElementThatHasANonFinitePart) {
  Case c = fake::sampling({describe(DType::kComplex64, {1, 1, 1}), fake::ramp({1, 1, 1}, 0)});
  fill_elements(c.inputs[0], [](int64_t, int part) { return part == 0 ? HUGE_VAL : 0; });
  EXPECT_TRUE(fake::accepted(c, 0, 0, {}, 1).free);
}

TEST(Oracle, FreesNonFiniteAndOverflowingPoints) {
  EXPECT_TRUE(at(std::nan(""), "linear", "zeros").free);
  EXPECT_TRUE(at(3e38, "linear", "zeros").free);
}

/// One point of a row of seeded pixels from 1 to 100.
Acceptable on_wide_row(int64_t width, double g, const char* mode, DType dtype,
                       Precision precision = Precision::kDefault) {
  Case c =
      fake::sampling({describe(dtype, {1, 1, width}), fake::ramp({1, 1, 1}, g, 0, dtype)}, mode);
  c.inputs[0].storage = Tensor::Storage::kRandom;
  c.inputs[0].random = {1, 1, 100};
  return fake::accepted(c, 0, 0, {.precision = precision});
}

TEST(Oracle, HoldsSixteenBitPositionsToFloat32UnlessThePrecisionIsNative) {
  for (const char* mode : {"linear", "nearest", "cubic"}) {
    const Acceptable usual = on_wide_row(1000, 0.8, mode, DType::kFloat16);
    ASSERT_EQ(usual.ranges.size(), 1U) << mode;
    EXPECT_LT(usual.ranges[0].high - usual.ranges[0].low, 0.3) << mode;
    EXPECT_FALSE(usual.free || usual.loose) << mode;
    EXPECT_TRUE(on_wide_row(1000, 0.8, mode, DType::kFloat16, Precision::kNative).loose) << mode;
  }
}

TEST(Oracle, FreesAPointThatOverflowsTheTypeOfTheArithmetic) {
  EXPECT_TRUE(on_wide_row(4, 3e38, "linear", DType::kFloat32, Precision::kStrict).free);
  EXPECT_TRUE(on_wide_row(40000, 0.9, "linear", DType::kFloat16, Precision::kNative).free);
  EXPECT_FALSE(on_wide_row(40000, 0.9, "linear", DType::kFloat16).free);
}

TEST(Oracle, TakesEitherPixelAtATieOnlyWhereThePitchRounds) {
  EXPECT_EQ(on_wide_row(14, 0, "nearest", DType::kFloat32).ranges.size(), 2U);
  EXPECT_EQ(on_wide_row(16, 0, "nearest", DType::kFloat32).ranges.size(), 1U);
}

}  // namespace
}  // namespace tensorvet
