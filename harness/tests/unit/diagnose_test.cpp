// diagnose() against implementations that are functions in this process.

#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "fake_implementation.hpp"
#include "triage/explain.hpp"

namespace tensorvet {
namespace {

/// Linear sampling with zeros along one axis, at the positions that `locate` gives.
class FakeSampler final : public Probe {
 public:
  std::function<double(double g, double n)> locate = [](double g, double n) {
    return (g + 1) * (n - 1) / 2;
  };
  std::function<void(const Case&, Observation&)> spoil = [](const Case&, Observation&) {};
  int calls = 0;

  const Policy& policy() const override { return policy_; }
  int64_t effort() const override { return calls; }

  std::string diagnosis(const std::function<void(Case&)>& edit = [](Case&) {}) {
    Case c = fake::sampling({fake::ramp({1, 1, 2}, 0), fake::ramp({1, 1, 1}, 0.5)});
    edit(c);
    const Trial finding = run(c, {});
    EXPECT_TRUE(finding.failed());
    calls = 0;
    const Mistake* const mistake = diagnose(finding, *this);
    EXPECT_LE(calls, 100);
    return mistake ? mistake->key : "none";
  }

 private:
  Trial attempt(const Case& c, Placement placement, Timeout) override {
    const Tensor& x = c.inputs[0];
    const Tensor& grid = c.inputs[1];
    Observation seen{Ending::kUnsupported};
    if (x.rank() == 3 && x.shape[0] == 1 && x.shape[1] == 1) {
      Tensor y = describe(DType::kFloat32, {1, 1, grid.shape[1]});
      fill_elements(y, [&](int64_t point, int) {
        const double at =
            locate(grid.at<double>(grid.locate(point)), static_cast<double>(x.shape[2]));
        double sum = 0;
        for (int64_t i = 0; i < x.shape[2]; ++i) {
          sum +=
              x.at<double>(x.locate(i)) * std::max(0.0, 1 - std::fabs(at - static_cast<double>(i)));
        }
        return sum;
      });
      seen = {.outputs = {{dlpack_type_of(y.dtype), y.shape, y.data}}};
      spoil(c, seen);
    }
    calls += seen.ending != Ending::kUnsupported;
    return {c, placement, seen, judge(c, seen, policy_)};
  }

  Policy policy_;
};

void spoil_last_value(Observation& seen) {
  Output& y = seen.outputs[0];
  store<double>(DType::kFloat32, y.values.data(), y.shape[2] - 1, -7);
}

TEST(Diagnose, NamesTheMistakeThatExplainsEverything) {
  EXPECT_EQ(FakeSampler().diagnosis(), "align-corners:1");
}

TEST(Diagnose, SaysNothingWhereOnlyTheFindingFits) {
  FakeSampler probe;
  probe.locate = [](double g, double n) { return ((g + 1) * n - 1) / 2 - 0.25; };
  EXPECT_EQ(probe.diagnosis(), "none");
}

TEST(Diagnose, OneRightResultWhereTheMistakeWouldShowRefutesIt) {
  FakeSampler probe;
  probe.locate = [](double g, double n) {
    return n > 12 ? ((g + 1) * n - 1) / 2 : (g + 1) * (n - 1) / 2;
  };
  EXPECT_EQ(probe.diagnosis(), "none");
}

TEST(Diagnose, AnUnexplainedElementThatDependsOnValuesRefutesIt) {
  FakeSampler probe;
  probe.spoil = [](const Case& c, Observation& seen) {
    if (c.inputs[0].at(0) > 70) spoil_last_value(seen);
  };
  EXPECT_EQ(probe.diagnosis(), "none");
}

TEST(Diagnose, SetsAsideSecondFaultsOnSomeShapes) {
  FakeSampler probe;
  probe.spoil = [](const Case& c, Observation& seen) {
    const int64_t n = c.inputs[0].shape[2];
    if (n == 5 || n == 8) spoil_last_value(seen);
    if (n == 7) seen = Observation::of({Fault::Type::kSignal, 11});
  };
  EXPECT_EQ(probe.diagnosis(), "align-corners:1");
}

TEST(Diagnose, DoesNotSetAsideMostShapes) {
  FakeSampler probe;
  probe.spoil = [](const Case& c, Observation& seen) {
    if (c.inputs[0].shape[2] > 7) spoil_last_value(seen);
  };
  EXPECT_EQ(probe.diagnosis(), "none");
}

TEST(Diagnose, UnsupportedCasesAreNoEvidence) {
  FakeSampler probe;
  probe.spoil = [](const Case& c, Observation& seen) {
    if (c.inputs[0].shape[2] != 2) seen = {Ending::kUnsupported};
  };
  EXPECT_EQ(probe.diagnosis(), "none");
}

TEST(Diagnose, MakesNoCallForAFailureThatNeedsEarlierCalls) {
  FakeSampler probe;
  EXPECT_EQ(probe.diagnosis([](Case& c) { c.after = {c.bare()}; }), "none");
  EXPECT_EQ(probe.calls, 0);
}

TEST(Mistakes, HaveKeysOfTheirOwnThatStartWithTheirIds) {
  for (const Operation* op : operations()) {
    std::set<std::string> keys;
    for (const Mistake& mistake : op->part<Diagnoses>().mistakes()) {
      EXPECT_TRUE(keys.insert(mistake.key).second) << mistake.key;
      EXPECT_TRUE(mistake.key.starts_with(mistake.id)) << mistake.key;
    }
    EXPECT_FALSE(keys.empty());
  }
}

/// A known mistake must not absorb what another fault gives.
TEST(Mistakes, NoneExplainsAnArbitraryResult) {
  const auto& diagnoses = fake::op("grid_sample").part<Diagnoses>();
  Case c = fake::sampling({fake::ramp({1, 1, 4}), fake::ramp({1, 1, 1}, 0.1)});
  c.inputs[0].strides[2] = 2;
  fill_elements(c.inputs[0], [](int64_t flat, int) { return 1 + flat; });
  const auto explaining = [&](double value) {
    Output y{dlpack_type_of(DType::kFloat32), {1, 1, 1}, Bytes(4)};
    store(DType::kFloat32, y.values.data(), 0, value);
    std::set<std::string_view> ids;
    for (const Mistake& mistake : diagnoses.mistakes()) {
      if (diagnoses.explains(mistake, c, {.outputs = {y}}, {})) ids.insert(mistake.id);
    }
    return ids;
  };
  EXPECT_TRUE(explaining(-55.3).empty());
  // Ignoring the strides reads a gap, which may hold poison.
  EXPECT_TRUE(explaining(std::nan("")).contains("strides-ignored"));
  EXPECT_FALSE(explaining(std::nan("")).contains("ties"));
}

TEST(Mistakes, AboutPixelsAreNotTestedWherePositionsAreInDoubt) {
  const auto& diagnoses = fake::op("grid_sample").part<Diagnoses>();
  const Mistake& mode = *std::ranges::find(diagnoses.mistakes(), "other-mode:cubic", &Mistake::key);
  for (const int64_t extent : {20, 351}) {
    const Case c = fake::sampling({fake::ramp({1, 1, extent}, 0.5, 0, DType::kBFloat16),
                                   fake::ramp({1, 1, 1}, 0.5, 0, DType::kBFloat16)});
    SeededChoices choices(1);
    EXPECT_EQ(diagnoses.test_of(mode, c, {choices, choices, false}).has_value(), extent == 20);
  }
}

}  // namespace
}  // namespace tensorvet
