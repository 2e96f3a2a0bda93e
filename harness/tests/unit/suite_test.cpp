// The suite's expectations are worked out apart from the oracle. The two must say the same.

#include <gtest/gtest.h>

#include <numeric>

#include "core/files/case_file.hpp"
#include "core/verdicts/verdict.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

const std::vector<Case>& suite_cases() {
  static const std::vector<Case> all = [] {
    std::vector<Case> cases;
    for (const auto& file : std::filesystem::directory_iterator(SUITE_FOLDER)) {
      for (Case& c : read_cases(file.path(), registry())) {
        // No file can state a tensor with an invalid extent.
        if (!c.expect.empty() && !c.op->plan(c).offer.outer_extent) cases.push_back(std::move(c));
      }
    }
    return cases;
  }();
  return all;
}

/// One output of one case.
struct Part {
  const Case& c;
  size_t output;

  Terms terms(const Case& judged, Precision precision) const {
    const Dims shape = c.op->expect(c).outputs[output].shape;
    std::vector<int64_t> elements(static_cast<size_t>(count_of(shape)));
    std::iota(elements.begin(), elements.end(), 0);
    return terms_of(judged, {.precision = precision}, elements, output);
  }
  Terms by_oracle(Precision precision = Precision::kDefault) const {
    return terms(c.bare(), precision);
  }
  /// Only under native precision do the terms of every case come from its file.
  Terms by_file() const { return terms(c, Precision::kNative); }
};

std::vector<Part> suite_parts() {
  std::vector<Part> parts;
  for (const Case& c : suite_cases()) {
    for (size_t i = 0; i < c.op->spec().outputs.size(); ++i) parts.push_back({c, i});
  }
  return parts;
}

Number stored(DType dtype, Number literal) {
  return is_float(component_of(dtype)) ? narrowed(dtype, literal) : literal;
}

bool covers(const Acceptable& acceptable, Number low, Number high) {
  return acceptable.free || std::ranges::any_of(acceptable.ranges, [&](const auto& range) {
           return std::isnan(low) ? std::isnan(range.low) : range.low <= low && high <= range.high;
         });
}

TEST(Suite, NoAlternativeContradictsTheOracle) {
  ASSERT_GT(suite_cases().size(), 500U);
  for (const Part& part : suite_parts()) {
    const Case& c = part.c;
    const Terms oracle = part.by_oracle();
    for (const LiteralOutcome& expected : c.expect) {
      if (expected.error) {
        EXPECT_NE(oracle.errors & error_set(*expected.error), 0U) << c.id;
        continue;
      }
      ASSERT_EQ(oracle.shape, expected.outputs[part.output].shape) << c.id;
      for (size_t i = 0; i < oracle.values.size(); ++i) {
        const Number value = stored(oracle.dtype, expected.outputs[part.output].values[i]);
        EXPECT_TRUE(covers(oracle.values[i], value, value)) << c.id << " at " << i;
      }
    }
  }
}

TEST(Suite, AcceptsAllThatTheOracleDoes) {
  for (const Part& part : suite_parts()) {
    const Case& c = part.c;
    const Terms oracle = part.by_oracle(Precision::kNative);
    const Terms file = part.by_file();
    EXPECT_EQ(oracle.errors & ~file.errors, 0U) << c.id;
    ASSERT_EQ(oracle.shape, file.shape) << c.id;
    for (size_t i = 0; i < oracle.values.size(); ++i) {
      if (file.values[i].free) continue;
      EXPECT_FALSE(oracle.values[i].free) << c.id << " at " << i;
      for (const Acceptable::Range& range : oracle.values[i].ranges) {
        EXPECT_TRUE(covers(file.values[i], range.low, range.high)) << c.id << " at " << i;
      }
    }
  }
}

/// The files are also read without the harness, where no oracle widens a literal to another pixel.
TEST(Suite, SpellsOutEveryPixelThatNearestMayTake) {
  for (const Part& part : suite_parts()) {
    const Case& c = part.c;
    if (c.attributes.text("mode", "") != "nearest" || c.op->name() != "grid_sample") continue;
    const Terms oracle = part.by_oracle();
    for (size_t i = 0; i < oracle.values.size(); ++i) {
      if (oracle.values[i].free) continue;
      for (const Acceptable::Range& range : oracle.values[i].ranges) {
        const auto lists_it = [&](const LiteralOutcome& expected) {
          if (expected.error) return false;
          const Number value = stored(oracle.dtype, expected.outputs[part.output].values[i]);
          return range.low <= value && value <= range.high;
        };
        EXPECT_TRUE(std::ranges::any_of(c.expect, lists_it)) << c.id << " at " << i;
      }
    }
  }
}

}  // namespace
}  // namespace tensorvet
