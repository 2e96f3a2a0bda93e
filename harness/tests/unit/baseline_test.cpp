#include "triage/baseline.hpp"

#include <gtest/gtest.h>

#include "fake_run.hpp"

namespace tensorvet {
namespace {

bool is_old(std::vector<fake::Flaw> before, std::vector<fake::Flaw> now) {
  fake::Implementation old_build(std::move(before));
  fake::Implementation new_build(std::move(now));
  const Trial failure = new_build.run(fake::import_of({5}), {});
  EXPECT_TRUE(failure.failed());
  return Baseline(old_build).shares(failure, new_build);
}

void spoils_last_element(const Case&, Observation& seen) {
  store(DType::kFloat32, seen.outputs[0].values.data(), 4, 777.0);
}

TEST(Baseline, SharesAWrongValueOnlyIfEveryWrongElementWasAsWrong) {
  const fake::Flaw first = fake::adds(1, fake::always);
  EXPECT_TRUE(is_old({first}, {first}));
  EXPECT_TRUE(is_old({first}, {fake::adds(1.001, fake::always)}));
  EXPECT_TRUE(is_old({first, spoils_last_element}, {spoils_last_element}));
  EXPECT_FALSE(is_old({}, {first}));
  EXPECT_FALSE(is_old({first}, {fake::adds(2, fake::always)}));
  EXPECT_FALSE(is_old({first}, {first, spoils_last_element}));
}

TEST(Baseline, SharesAValueThatChangesFromCallToCallWithNoOtherError) {
  const auto garbage = [calls = std::make_shared<double>()](const Case& c, Observation& seen) {
    fake::adds(std::pow(3, ++*calls), fake::always)(c, seen);
  };
  EXPECT_TRUE(is_old({garbage}, {garbage}));
  EXPECT_FALSE(is_old({garbage}, {fake::adds(-5, fake::always)}));
  EXPECT_FALSE(is_old({garbage}, {garbage, spoils_last_element}));
}

TEST(Baseline, SharesAStopInTheSameFunctionOnAnyLine) {
  const auto stop = [](const char* function, int64_t line, const Fault& fault) {
    return fake::stops_in(function, line, fault, fake::always);
  };
  EXPECT_TRUE(is_old({stop("f", 1, fake::kAbort)}, {stop("f", 8, fake::kAbort)}));
  EXPECT_FALSE(is_old({stop("f", 1, fake::kAbort)}, {stop("g", 1, fake::kAbort)}));
  EXPECT_FALSE(is_old({stop("f", 1, fake::kStrayRead)}, {stop("f", 1, fake::kStrayWrite)}));
  EXPECT_FALSE(is_old({fake::adds(1, fake::always)}, {stop("f", 1, fake::kAbort)}));
}

TEST(Baseline, DoesNotShareWhatItCallsUnsupported) {
  const fake::Flaw declines = [](const Case&, Observation& seen) { seen = {Ending::kUnsupported}; };
  EXPECT_FALSE(is_old({declines}, {fake::adds(1, fake::always)}));
}

TEST(Baseline, ANewFaultIsNotShrunkIntoAnOldOne) {
  const fake::Flaw old = fake::adds(1, fake::last_extent_is(1));
  fake::Implementation old_build({old});
  Baseline baseline(old_build);
  fake::Run run({old, fake::adds(1, fake::last_extent_is(7))});
  run.store.baseline = &baseline;
  ASSERT_EQ(run.on(fake::import_of({7})).on(fake::import_of({1})).new_findings(), 1);
  EXPECT_EQ(run.store.findings.front().example.trial.c.inputs[0].shape, Dims{7});
  EXPECT_EQ(run.store.findings.back().known, &baseline.entry);
}

}  // namespace
}  // namespace tensorvet
