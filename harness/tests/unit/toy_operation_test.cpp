// An operation that is made at run time, and has no optional part, goes through the whole harness.

#include <gtest/gtest.h>

#include "core/cases/arrange.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "ops/common/steps.hpp"
#include "report/reports.hpp"
#include "run/results.hpp"

namespace tensorvet {
namespace {

const Rule kSign{"negate.sign", Basis::kConsensus, "Each element changes its sign."};
const Rule kSafe{"negate.safety", Basis::kSafety, "No input causes a crash."};

class Negate final : public Operation {
 public:
  explicit Negate(std::string_view name)
      : Operation({.name = name,
                   .inputs = {"x"},
                   .outputs = {"copy", "negated"},
                   .rules = {&kSign, &kSafe},
                   .safety = &kSafe,
                   .features = {{"elements=several", Feature::Role::kSize, &kSign}},
                   .plain_rules = {&kSign}}) {}

  Expectation oracle(const Case& c, const Policy&) const override {
    const Tensor& x = c.inputs[0];
    Expectation expectation;
    for (const int factor : {1, -1}) {
      auto scaled = make_oracle([&x, factor](int64_t element, int, Acceptable& out) {
        out.allow(factor * x.at(x.locate(element)));
      });
      expectation.outputs.push_back({x.dtype, x.shape, std::move(scaled)});
    }
    return expectation;
  }
  CallPlan plan(const Case& c) const override {
    return {.output_bytes = 2 * 4 * count_of(c.inputs[0].shape)};
  }
  FeatureSet features(const Case& c, std::optional<ElementRef>) const override {
    return FeatureSet().set(0, count_of(c.inputs[0].shape) > 1);
  }
  Case generate(Choices& choices, const Aim&) const override {
    Tensor x = describe(DType::kFloat32, {choices.between(0, 40)});
    fill_elements(x, [&](int64_t, int) { return choices.between(-99, 99); });
    return {this, {}, {x}};
  }
  std::vector<Step> simplify(const Case& c) const override {
    Steps steps(c);
    steps.slices({0}, 0);
    steps.values(0);
    return steps.take();
  }
};

TEST(ToyOperation, IsFuzzedShrunkSavedAndReported) {
  const std::string name = "negate";
  const Negate negate(name);
  const Operation* const kToyList[] = {&negate};
  const Settings settings{.operations = kToyList};
  std::list<Session> sessions;
  sessions
      .emplace_back(settings, Target{{.spec = "toy", .command = {TENSORVET_WORKER, TOY_PLUGIN}}})
      .fuzz({.operations = kToyList, .seed = 1, .cases = 500});

  const std::list<Finding>& findings = sessions.front().ledger().findings;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings.front().example.trial.verdict.output, 1U);
  Case smallest = findings.front().example.trial.c;
  EXPECT_EQ(smallest.inputs[0].shape, Dims{3});
  smallest.id = "smallest";
  Registry toys(kToyList);
  EXPECT_EQ(parse_cases(to_file_text({smallest}), "file", toys), std::vector{smallest});

  Json results = to_results("fuzz", sessions, {}, kToyList);
  results["seed"] = 1;
  const Records records = to_records(results, "results", toys);
  for (const std::string& report :
       {to_terminal(results, records, {}), to_junit(records), to_html(records, kToyList)}) {
    EXPECT_NE(report.find("negate.sign"), std::string::npos) << report;
    EXPECT_NE(report.find("negated"), std::string::npos) << report;
  }
}

}  // namespace
}  // namespace tensorvet
