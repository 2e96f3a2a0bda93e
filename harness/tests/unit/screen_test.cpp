// The screen against the exact oracle, on generated cases and on values around each bound.

#include <gtest/gtest.h>

#include <cmath>

#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

/// A value of `dtype` inside a range, on its edge, just past it, or not a number.
Number near_a_bound(Choices& choices, const Acceptable& acceptable, DType dtype) {
  if (acceptable.ranges.empty() || choices.one_in(50)) return choices.pick<Number>({NAN, 0, 1});
  const auto [low, high, reading] = acceptable.ranges[choices.below(acceptable.ranges.size())];
  const Number edge = choices.one_in(2) ? low : high;
  const Number step = std::ldexp(std::fabs(edge), 1 - precision_of(dtype));
  return choices.one_in(3) ? (low + high) / 2 : edge + step * choices.between(-1, 1);
}

TEST(Screen, PassesNothingThatTheOracleRefusesOrTiesToAReading) {
  const Operation& op = fake::op("grid_sample");
  SeededChoices choices(1);
  int64_t passed = 0;
  int64_t refused = 0;
  for (int i = 0; i < 30'000; ++i) {
    const Case c = op.generate(choices, {});
    const Policy policy{.precision = i % 4 == 0 ? Precision::kNative : Precision::kDefault};
    const Expectation screening = op.expect(c, policy);
    const Expectation exact = op.expect(c, policy);
    const ExpectedOutput& output = exact.outputs[0];
    if (!exact.may_succeed() || !is_float(output.dtype)) continue;
    const int64_t count = std::min<int64_t>(count_of(output.shape), 64);
    Bytes values(static_cast<size_t>(count_of(output.shape)) * size_of(output.dtype));
    for (int64_t step = 0; step < count; ++step) {
      const int64_t element = output.elements->element_at(step);
      Acceptable acceptable;
      output.elements->accept(element, 0, acceptable);
      store(output.dtype, values.data(), element, near_a_bound(choices, acceptable, output.dtype));
      const Number value = load(output.dtype, values.data(), element);
      const bool plain = acceptable.free || std::ranges::any_of(acceptable.ranges, [&](auto& r) {
                           return !r.reading && r.low <= value && value <= r.high;
                         });
      const auto screened = screening.outputs[0].elements->screen(values.data(), step, step + 1);
      passed += screened.count;
      refused += !plain;
      if (screened.count == 0) continue;
      ASSERT_TRUE(plain) << "case " << i << ", element " << element;
      ASSERT_EQ(screened.free, acceptable.free || acceptable.loose) << "case " << i;
    }
  }
  EXPECT_GT(passed, 30'000);
  EXPECT_GT(refused, 30'000);
}

// With many points, the oracle works each level of a seeded grid out once.
TEST(Screen, ASeededGridGivesWhatItsValuesDo) {
  for (const char* mode : {"linear", "nearest", "cubic"}) {
    Case seeded = fake::sampling(
        {describe(DType::kFloat32, {2, 2, 3, 4}), describe(DType::kFloat16, {2, 20, 20, 2})}, mode,
        mode[0] == 'c' ? "border" : "reflection");
    for (Tensor& tensor : seeded.inputs) tensor.storage = Tensor::Storage::kRandom;
    seeded.inputs[1].random = {7, -2, 2};
    Case literal = seeded;
    fill_elements(literal.inputs[1], [&](int64_t i, int) { return seeded.inputs[1].at(i); });
    const Expectation one = seeded.op->expect(seeded);
    const Expectation other = seeded.op->expect(literal);
    for (int64_t element = 0; element < count_of(one.outputs[0].shape); ++element) {
      Acceptable a;
      Acceptable b;
      one.outputs[0].elements->accept(element, 0, a);
      other.outputs[0].elements->accept(element, 0, b);
      const auto fields = [](auto& range) {
        return std::tie(range.low, range.high, range.reading);
      };
      ASSERT_TRUE(std::ranges::equal(a.ranges, b.ranges, {}, fields, fields))
          << mode << ", element " << element;
    }
  }
}

}  // namespace
}  // namespace tensorvet
