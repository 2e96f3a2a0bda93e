// The calls that follow from an example, and the version in which an implementation gets it.

#include <gtest/gtest.h>

#include <set>

#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "ops/onnx/operation.hpp"
#include "ops/operations.hpp"
#include "run/fitted_examples.hpp"

namespace tensorvet::onnx {
namespace {

constexpr std::string_view kDocument = R"({"operations": [{"name": "onnx:Pick"}],
  "choices": {"onnx:Pick": {"mode": ["wrap"]}},
  "examples": [{"may_be_refused": false, "optional": ["bias"],
    "versions": [{"opset": 20, "same": true}, {"opset": 13, "same": true}, {"opset": 9, "same": false}],
    "types": [{"names": ["x", "bias", "y"], "dtypes": ["float32", "float64"]}],
    "case": {"id": "pick", "op": "onnx:Pick",
      "attributes": {"@opset": 20, "@inputs": "x,bias,index", "@outputs": "y", "@types": "float32", "axes": [1]},
      "inputs": {"x": {"dtype": "float32", "shape": [3, 2], "data": [1, 2, 3, 4, 5, 6]},
                 "bias": {"dtype": "float32", "shape": [3], "data": [1, 2, 3]},
                 "index": {"dtype": "int64", "shape": [], "data": [1]}},
      "expect": {"shape": [], "values": [0]}}}]})";

ExampleCall pick() { return read_examples(Node(Json::parse(kDocument), "test"), registry()).at(0); }

TEST(OnnxOperator, ChangesAnExampleInEveryWay) {
  const ExampleCall example = pick();
  const Operation& op = *example.c.op;
  const Aim aim{.examples = std::make_shared<const std::vector<ExampleCall>>(1, example)};
  SeededChoices choices(1);
  std::set<std::string> seen;
  for (int i = 0; i < 1500; ++i) {
    const Case c = op.generate(choices, aim);
    ASSERT_EQ(op.beyond_limits(c), "");
    const auto note = [&](const char* what, bool holds) {
      if (holds) seen.insert(what);
    };
    note("left out", c.attributes.text(kInputs, "") == "x,,index");
    note("constant", lists(c, kConstants, "index"));
    note("older", c.attributes.integer(kOpset, 0) == 9);
    note("choice", c.attributes.text("mode", "") == "wrap");
    note("limit", c.attributes.text("axes", "") == "[9223372036854775807]");
    note("rank", c.inputs[0].rank() == 1);
    note("dtype", c.inputs[1].dtype == DType::kFloat64 && lists(c, kTypes, "float64"));
    note("alone", c.inputs[0].shape == Dims{0, 2} && c.inputs[1].shape == Dims{3});
    note("shared", c.inputs[0].shape == Dims{4, 2} && c.inputs[1].shape == Dims{4});
    note("index", c.inputs.back().shape.empty() && c.inputs.back().at(0) == 3);
    if (i % 50 != 0) continue;
    Case named = c;
    named.id = "named";
    EXPECT_EQ(parse_cases(to_file_text({named}), "test", registry()).at(0).bare(), c);
  }
  EXPECT_EQ(seen.size(), 10);
}

TEST(OnnxOperator, MayBeHeavyOnlyWithALargeNumber) {
  Case c = pick().c.bare();
  EXPECT_FALSE(c.op->plan(c).may_be_heavy);
  c.attributes.set("count", -1);
  EXPECT_FALSE(c.op->plan(c).may_be_heavy);
  c.attributes.set("count", 1000);
  EXPECT_TRUE(c.op->plan(c).may_be_heavy);
}

TEST(OnnxOperator, RefusesACaseThatIsNoModel) {
  const Json good = Json::parse(to_file_text({pick().c}));
  for (const auto& [key, value] : {std::pair("@inputs", "x,x,index"),
                                   {"@outputs", "x"},
                                   {"@types", "text"},
                                   {"@opset", "20"},
                                   {"@other", ""}}) {
    Json bad = good;
    bad["cases"][0]["attributes"][key] = value;
    EXPECT_THROW(parse_cases(bad.dump(), "test", registry()), SetupError) << key;
  }
}

/// Two examples on an implementation that has opsets up to `newest`, gives `value`, and refuses the
/// second example in the opset `refused`.
std::vector<FittedExample> fitted_to(int64_t newest, float value, int64_t refused = 0) {
  const ExampleCall first = pick();
  ExampleCall second = first;
  second.c.id = "second";
  const ExampleCall* const both[] = {&first, &second};
  return fit_examples(both, [&](std::span<const Case> cases) {
    std::vector<Observation> all;
    for (const Case& c : cases) {
      const int64_t opset = c.attributes.integer(kOpset, 0);
      all.push_back(observation_of({.outputs = {{.values = {value}}}}, c.op->expect(c)));
      if (opset > newest || (opset == refused && c.id == "second"))
        all.back() = {Ending::kRejected};
    }
    return all;
  });
}

int64_t opset_of(const std::optional<Case>& c) { return c ? c->attributes.integer(kOpset, 0) : 0; }

TEST(FittedExamples, FallBackOnAnOlderVersion) {
  EXPECT_EQ(opset_of(fitted_to(20, 0)[0].judged), 20);
  EXPECT_EQ(opset_of(fitted_to(19, 5)[0].judged), 13);
  EXPECT_EQ(opset_of(fitted_to(8, 0)[0].answered), 0);
  EXPECT_EQ(opset_of(fitted_to(8, 0)[0].judged), 0);
}

TEST(FittedExamples, AVersionOfAnotherMeaningCanOnlyPass) {
  EXPECT_EQ(opset_of(fitted_to(12, 0)[0].judged), 9);
  EXPECT_EQ(opset_of(fitted_to(12, 5)[0].judged), 0);
  EXPECT_EQ(opset_of(fitted_to(12, 5)[0].answered), 9);
}

TEST(FittedExamples, AnOlderVersionHidesNoWrongRefusal) {
  const FittedExample second = fitted_to(20, 0, 20)[1];
  EXPECT_EQ(opset_of(second.judged), 20);
  EXPECT_EQ(opset_of(second.answered), 13);
}

}  // namespace
}  // namespace tensorvet::onnx
