#include <gtest/gtest.h>

#include <set>

#include "core/cases/stream.hpp"
#include "core/parts.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

const Operation& sampling() { return *operation_named(operations(), "grid_sample"); }

Aim only(std::initializer_list<std::string_view> names) {
  Aim aim;
  const std::vector<Feature>& features = sampling().spec().features;
  for (const std::string_view name : names) {
    const std::string_view key = features[*sampling().feature_named(name)].key();
    for (size_t i = 0; i < features.size(); ++i) {
      if (features[i].key() == key && features[i].name != name) aim.avoided.set(i);
    }
  }
  return aim;
}

TEST(Large, EveryModePaddingAndLayoutOfADeclarationGetsAVastInput) {
  for (const std::string_view dtype : {"dtype=float32", "dtype=bfloat16", "dtype=uint8"}) {
    const Aim aim = only({dtype, "rank=4", "strided=no"});
    std::set<std::string> kinds;
    for (const Case& c : sampling().part<LargeCases>().large_cases(aim)) {
      EXPECT_TRUE(aim.admits(sampling().features(c)));
      if (!is_vast(c.inputs[0])) continue;
      EXPECT_GT(count_of(c.inputs[0].shape), INT32_MAX);
      std::string kind;
      for (const std::string& name : sampling().names_of(sampling().features(c))) {
        if (name.starts_with("mode=") || name.starts_with("padding_") ||
            name.starts_with("layout")) {
          kind += name;
        }
      }
      kinds.insert(kind);
    }
    EXPECT_EQ(kinds.size(), 3U * 3 * 2) << dtype;
  }
}

TEST(Large, AVastCaseNeedsLittleMemoryAndHasARehearsal) {
  const Stream stream({{&sampling(), {}}}, 1);
  int vast = 0;
  for (uint64_t index = 0; index < 200; ++index) {
    const Case c = stream.block(index).back();
    if (!is_vast(c.inputs[0])) continue;
    ++vast;
    const CallPlan plan = sampling().plan(c);
    ASSERT_TRUE(plan.backed);
    EXPECT_LT(plan.backed->size(), 1U << 14);
    const std::optional<Case> smaller = sampling().part<LargeCases>().scaled_down(c);
    ASSERT_TRUE(smaller);
    EXPECT_FALSE(is_vast(smaller->inputs[0]));
    EXPECT_TRUE(sampling().plan(*smaller).backed);
    EXPECT_EQ(smaller->attributes, c.attributes);
  }
  EXPECT_GE(vast, 10);
}

}  // namespace
}  // namespace tensorvet
