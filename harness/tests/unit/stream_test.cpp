#include "core/cases/stream.hpp"

#include <gtest/gtest.h>

#include "core/files/case_file.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

// Steering to a declared dtype and shrinking both change a dtype after the rest is drawn.
TEST(Stream, SteeredAndSimplifiedDescriptorsCanBeSaved) {
  const Operation& op = *operation_named(operations(), "is_contiguous");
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
      EXPECT_EQ(parse_cases(to_file_text({c}), "file", operations()).size(), 1U);
    }
  }
}

}  // namespace
}  // namespace tensorvet
