// What the generators must reach.

#include <gtest/gtest.h>

#include <set>

#include "core/files/case_file.hpp"
#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

const Operation& sampling() { return fake::op("grid_sample"); }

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

TEST(Large, EveryModeAndPaddingGetsAMillionPoints) {
  const auto has_them = [](const Case& c) { return count_of(c.inputs[1].shape) > 2 << 20; };
  const Aim aim = only({"rank=4"});
  EXPECT_EQ(std::ranges::count_if(sampling().part<LargeCases>().large_cases(aim), has_them), 3 * 3);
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

// Steering to a declared dtype and shrinking both change a dtype after the rest is drawn.
TEST(Stream, SteeredAndSimplifiedDescriptorsCanBeSaved) {
  const Operation& op = fake::op("is_contiguous");
  FeatureSet undeclared;
  for (size_t i = 0; i < op.spec().features.size(); ++i) {
    const Feature& feature = op.spec().features[i];
    undeclared[i] =
        feature.key() == "dtype" && feature.value() != "int8" && feature.value() != "float64";
  }
  for (const Case& drawn : Stream({{&op, {undeclared}}}, 1).block(0)) {
    if (drawn.inputs[0].byte_offset == 0) continue;
    std::vector<Case> cases{drawn};
    for (const Step& step : op.simplify(drawn)) cases.push_back(step());
    for (Case& c : cases) {
      c.id = "one";
      EXPECT_EQ(parse_cases(to_file_text({c}), "file", registry()).size(), 1U);
    }
  }
}

TEST(Stream, AWiderDtypeDoesNotOverflowTheOffsetOfADescriptor) {
  const Operation& op = fake::op("is_contiguous");
  Case c = Stream({{&op}}, 1).block(0).front();
  c.inputs[0].dtype = DType::kInt8;
  c.inputs[0].byte_offset = (int64_t{1} << 61) + 8;
  int retyped = 0;
  for (const Step& step : op.simplify(c)) {
    const Tensor simpler = step().inputs[0];
    retyped += simpler.dtype == DType::kFloat32;
    EXPECT_GE(simpler.byte_offset, 0);
  }
  EXPECT_GT(retyped, 0);
}

/// Which widths each axis of each input has had in tensors of one rank. Kernels are chosen by
/// width, so fuzzing and the suite must both make each axis wide.
class Widths {
 public:
  Widths(const Operation& op, size_t rank) : op_(op), rank_(rank) {}

  void add(const Case& c) {
    for (size_t input = 0; input < c.inputs.size(); ++input) {
      const Tensor& tensor = c.inputs[input];
      if (tensor.rank() != rank_ || tensor.empty()) continue;
      for (size_t axis = 0; axis < rank_; ++axis) {
        const int64_t extent = tensor.shape[axis];
        const auto note = [&](std::string_view what) { seen_.emplace(input, axis, what); };
        if (extent == 1024) note("1024");
        if (extent >= 512 && extent <= 4096 && extent % 128 == 1) note("a neighbour");
        if (extent >= 512 && tensor.null_strides) note("NULL strides");
        if (extent > 1 << 15) note("past 2^15");
      }
    }
  }

  void expect_all() const {
    for (size_t input = 0; input < op_.spec().inputs.size(); ++input) {
      // The last extent of a grid is the number of spatial axes.
      const size_t axes = rank_ - (op_.spec().inputs[input] == "grid");
      for (size_t axis = 0; axis < axes; ++axis) {
        for (const char* what : {"1024", "a neighbour", "NULL strides", "past 2^15"}) {
          EXPECT_TRUE(seen_.contains({input, axis, what}))
              << op_.name() << ": input " << input << ", axis " << axis << " lacks " << what;
        }
      }
    }
  }

 private:
  const Operation& op_;
  size_t rank_;
  std::set<std::tuple<size_t, size_t, std::string_view>> seen_;
};

TEST(Widths, GeneratorsMakeEachAxisWide) {
  for (const Operation* op : operations()) {
    Widths widths(*op, op->spec().inputs.size() > 1 ? 4 : 2);
    SeededChoices choices(1);
    for (int i = 0; i < 50'000; ++i) widths.add(op->generate(choices, {}));
    widths.expect_all();
  }
}

TEST(Widths, TheSuiteMakesEachAxisOfASamplerWide) {
  for (const std::string name : {"grid_sample", "grid_sample_backward"}) {
    Widths widths(fake::op(name), 4);
    const auto file = std::filesystem::path(SUITE_FOLDER) / (name + "-widths.json");
    for (const Case& c : read_cases(file, registry())) widths.add(c);
    widths.expect_all();
  }
}

}  // namespace
}  // namespace tensorvet
