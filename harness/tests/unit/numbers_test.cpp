// The conversions and roundings that stand in for slower standard ones.

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "core/cases/dtype.hpp"
#include "ops/grid_sample/axis.hpp"

namespace tensorvet {
namespace {

TEST(Numbers, EveryFloat16LoadsAsTheCompilerConvertsIt) {
  for (uint32_t i = 0; i <= UINT16_MAX; ++i) {
    const auto bits = static_cast<uint16_t>(i);
    const auto right = static_cast<double>(std::bit_cast<_Float16>(bits));
    const auto loaded = load<double>(DType::kFloat16, reinterpret_cast<const std::byte*>(&bits), 0);
    ASSERT_TRUE(std::isnan(right) ? std::isnan(loaded) : loaded == right) << i;
    ASSERT_EQ(std::signbit(loaded), std::signbit(right)) << i;
  }
}

TEST(Numbers, IntegersTruncateAndSaturate) {
  EXPECT_EQ(narrowed(DType::kInt8, -127.9), -127);
  EXPECT_EQ(narrowed(DType::kInt8, 128.0), 127);
  EXPECT_EQ(narrowed(DType::kUInt8, -0.5), 0);
  EXPECT_EQ(narrowed(DType::kInt32, std::nan("")), 0);
  EXPECT_EQ(narrowed(DType::kInt64, -HUGE_VALL), INT64_MIN);
  EXPECT_EQ(narrowed(DType::kUInt64, 0x1p64L - 2), UINT64_MAX - 1);

  int64_t stored = 0;
  store(DType::kInt64, reinterpret_cast<std::byte*>(&stored), 0, 0x1p63);
  EXPECT_EQ(stored, INT64_MAX);
}

TEST(Numbers, LongDoublesRoundLikeFloorAndCeil) {
  for (int exponent = -2; exponent < 70; ++exponent) {
    for (const long double nudge : {-1.0L, -0.5L, 0.0L, 0.25L, 1.0L}) {
      for (const int sign : {-1, 1}) {
        const long double value = sign * (std::ldexp(1.0L, exponent) + nudge);
        ASSERT_EQ(grid_sample::round_down(value), std::floor(value));
        ASSERT_EQ(grid_sample::round_up(value), std::ceil(value));
      }
    }
  }
}

}  // namespace
}  // namespace tensorvet
