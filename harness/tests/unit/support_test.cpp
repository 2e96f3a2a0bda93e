#include "exec/plugin/support.hpp"

#include <gtest/gtest.h>

#include "core/error.hpp"
#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

Support support_of(std::vector<Hello::Support> lines) {
  return {Hello{.name = "mine", .supports = std::move(lines)}, operations()};
}

Support sampler_with(std::string key, std::string values) {
  return support_of({{"grid_sample", std::move(key), std::move(values)}});
}

Case sampling_call(const char* mode, const Dims& x_shape) {
  Dims grid_shape(x_shape.size(), 1);
  grid_shape.back() = std::ssize(x_shape) - 2;
  return fake::sampling({fake::ramp(x_shape, 0, 0), fake::ramp(grid_shape, 0, 0)}, mode);
}

bool sends(const Support& support, const char* mode, const Dims& x_shape) {
  const Case c = sampling_call(mode, x_shape);
  return !support.exclusion(c, c.op->features(c));
}

Kind kind_if_declined(const Support& support, const Case& c, bool by_harness = false) {
  return judge(c, {.ending = Ending::kUnsupported, .by_harness = by_harness}, support.added_to({}))
      .kind;
}

TEST(Support, AConditionConfinesALimit) {
  const Support support = sampler_with("rank if mode=cubic,nearest and dtype=float32", "4");
  EXPECT_TRUE(sends(support, "cubic", {1, 1, 2, 2}));
  EXPECT_TRUE(sends(support, "linear", {1, 1, 2}));
  EXPECT_FALSE(sends(support, "cubic", {1, 1, 2}));
  EXPECT_FALSE(sends(support, "nearest", {1, 1, 2}));
  EXPECT_TRUE(sends(sampler_with("rank if mode=cubic and dtype=int8", "4"), "cubic", {1, 1, 2}));
}

TEST(Support, RestatesACaseInAnOpsetThatIsDeclared) {
  Case c = sampling_call("cubic", {1, 1, 2, 2});
  c.id = "mine";
  c.after = {sampling_call("linear", {1, 1, 2, 2})};
  for (const char* key : {"opset", "soft opset"}) {
    const Case old = sampler_with(key, "16").restated(c).value_or(c);
    EXPECT_EQ(old.id, "mine");
    EXPECT_EQ(old.attributes.integer("opset", 0), 16);
    EXPECT_EQ(old.attributes.text("mode", ""), "bicubic");
    EXPECT_EQ(old.after.at(0).attributes.text("mode", ""), "bilinear");
    const Case again = sampler_with(key, "20,22").restated(old).value_or(old);
    EXPECT_EQ(again.attributes.integer("opset", 0), 22);
    EXPECT_EQ(again.attributes.text("mode", ""), "cubic");
  }
  EXPECT_FALSE(sampler_with("opset", "16,22").restated(c));
  EXPECT_FALSE(sampler_with("mode", "linear").restated(c));
  EXPECT_FALSE(sampler_with("soft mode if opset=22", "linear").restated(c));
}

TEST(Support, RestatesNoCaseThatTurnsOnItsOpset) {
  const Support support = sampler_with("opset", "16");
  EXPECT_TRUE(support.restated(sampling_call("area", {1, 1, 2, 2})));
  EXPECT_FALSE(support.restated(sampling_call("bilinear", {1, 1, 2, 2})));
  EXPECT_FALSE(support.restated(sampling_call("linear", {1, 1, 2, 2, 2})));
  Case c = sampling_call("linear", {1, 1, 2, 2});
  c.inputs[0] = fake::ramp({1, 1, 2, 2}, 0, 0, DType::kBFloat16);
  EXPECT_FALSE(support.restated(c));
}

TEST(Support, NotListsWhatIsLeftOut) {
  const Support support = sampler_with("mode", "not cubic,nearest");
  EXPECT_TRUE(sends(support, "linear", {1, 1, 2}));
  EXPECT_FALSE(sends(support, "nearest", {1, 1, 2}));
  const Hello hello{.supports = {{"from_dlpack", "ownership", "not yes"}}};
  EXPECT_FALSE(takes_ownership(hello, "from_dlpack"));
  EXPECT_TRUE(takes_ownership({}, "from_dlpack"));
}

TEST(Support, BoundsSizes) {
  const Support channels = sampler_with("x.shape[1]", "at least 4, at most 12, multiple of 4");
  for (int64_t count = 0; count <= 16; ++count) {
    EXPECT_EQ(sends(channels, "linear", {1, count, 2}), count == 4 || count == 8 || count == 12);
  }
  for (const auto& [key, most] : {std::pair("x.shape[-1]", 3), std::pair("x.shape", 5),
                                  std::pair("x.elements", 30), std::pair("x.bytes", 120)}) {
    const auto within = [&, name = key](int bound) {
      return sends(sampler_with(name, "at most " + std::to_string(bound)), "linear", {2, 5, 3});
    };
    EXPECT_TRUE(within(most)) << key;
    EXPECT_FALSE(within(most - 1)) << key;
  }
  EXPECT_TRUE(sends(sampler_with("x.shape[3]", "at most 0"), "linear", {1, 1, 2}));
}

TEST(Support, UnsupportedIsAFindingExactlyWhereItHasPromised) {
  const Case row = sampling_call("linear", {1, 1, 2});
  EXPECT_EQ(kind_if_declined(sampler_with("rank", "3"), row), Kind::kProtocol);
  EXPECT_EQ(kind_if_declined(sampler_with("", ""), row), Kind::kProtocol);
  EXPECT_EQ(kind_if_declined(sampler_with("soft rank", "3"), row), Kind::kProtocol);
  EXPECT_EQ(kind_if_declined(sampler_with("soft rank", "4"), row), Kind::kUnsupported);
  EXPECT_TRUE(sends(sampler_with("soft rank", "4"), "linear", {1, 1, 2}));
  EXPECT_EQ(kind_if_declined(sampler_with("rank", "3"), row, true), Kind::kUnsupported);
  EXPECT_EQ(kind_if_declined(support_of({}), row), Kind::kUnsupported);
  EXPECT_EQ(kind_if_declined(support_of({{"to_dlpack", "rank", "3"}}), row), Kind::kUnsupported);
}

TEST(Support, NeitherOwnershipNorADTypePromisesAnOddDescriptor) {
  Case c = fake::import_of({1, 1, 2});
  const Support floats = support_of({{"from_dlpack", "dtype", "float32"}});
  EXPECT_EQ(kind_if_declined(floats, c), Kind::kProtocol);
  EXPECT_EQ(kind_if_declined(support_of({{"from_dlpack", "ownership", "no"}}), c),
            Kind::kUnsupported);
  c.attributes.set("type_code", 99);
  EXPECT_EQ(kind_if_declined(floats, c), Kind::kUnsupported);
}

TEST(Support, RefusesEachSlipAndNamesIt) {
  const std::pair<Hello::Support, const char*> slips[] = {
      {{"grid_sampel", "rank", "4"}, "no such operation"},
      {{"grid_sampel", "", ""}, "no such operation"},
      {{"grid_sample", "rnak", "4"}, "no feature \"rnak\""},
      {{"grid_sample", "mode", "bilinear"}, "no mode=bilinear"},
      {{"grid_sample", "mode", "not"}, "no mode=not"},
      {{"grid_sample", "", "4"}, "the form is"},
      {{"grid_sample", "rank if", "4"}, "the form is"},
      {{"grid_sample", "rank when mode=cubic", "4"}, "the form is"},
      {{"grid_sample", "rank if mode", "4"}, "a condition"},
      {{"grid_sample", "rank if mode=cubic and", "4"}, "a condition"},
      {{"grid_sample", "rank if mode=cubik", "4"}, "no mode=cubik"},
      {{"grid_sample", "y.elements", "at most 4"}, "no feature"},
      {{"grid_sample", "x.shape[]", "at most 4"}, "no feature"},
      {{"grid_sample", "x.elements", "4"}, "a size takes"},
      {{"grid_sample", "x.elements", ""}, "a size takes"},
      {{"grid_sample", "x.elements", "multiple of 0"}, "a size takes"},
      {{"grid_sample", "precision", "native"}, "\"*\""},
      {{"*", "precision", "low"}, "\"native\""},
      {{"*", "rank", "native"}, "\"precision\""}};
  for (const auto& [line, words] : slips) {
    try {
      support_of({line});
      ADD_FAILURE() << line.feature << " is accepted";
    } catch (const SetupError& error) {
      EXPECT_NE(std::string(error.what()).find(words), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace tensorvet
