// Confirming, explaining and grouping.

#include <gtest/gtest.h>

#include "fake_run.hpp"

namespace tensorvet {
namespace {

constexpr Fault kHang{Fault::Type::kHang};

TEST(Grouping, OneFaultIsOneFindingThatCountsEveryFailure) {
  fake::Run run({fake::faults(fake::kAbort, fake::has("deleter=null"))});
  ASSERT_EQ(run.fuzz().store.findings.size(), 1U);
  const Finding& finding = run.store.findings.front();
  EXPECT_EQ(finding.rule().id, "from_dlpack.deleter");
  EXPECT_GT(finding.count, 30);
}

TEST(Grouping, OtherFeaturesOrSymptomsAreOtherFindings) {
  const fake::Flaw first = fake::adds(1, fake::last_extent_is(5));
  for (const fake::Flaw& second : {fake::faults(fake::kAbort, fake::last_extent_is(7)),
                                   fake::adds(1, fake::has("tensor.byte_offset=non-zero"))}) {
    fake::Run run({first, second});
    for (const int64_t extent : {5, 7}) run.on(fake::import_of({extent}));
    EXPECT_EQ(run.fuzz().new_findings(), 2);
  }
}

fake::Flaw faults_in_line(int64_t line, const Fault& fault, const fake::When& when) {
  return fake::stops_in("import", line, fault, when);
}

TEST(Explaining, AFailureThatIsTooSlowToShrinkStillGetsItsPlace) {
  fake::Run run({[&](const Case& c, Observation& seen) {
    run.subject.calls += 400;
    if (count_of(c.inputs[0].shape) < 300) return;
    fake::adds(run.subject.placement.other_poison ? 2 : 1, fake::always)(c, seen);
    if (run.subject.placement.watch != Placement::Watch::kReads) return;
    faults_in_line(20, {Fault::Type::kStrayAccess}, fake::always)(c, seen);
  }});
  const Finding& finding = run.on(fake::import_of({5, 7, 9, 11})).store.findings.front();
  EXPECT_EQ(finding.notes, (std::vector{Note::kReadsPoison, Note::kNotFullyShrunk}));
  EXPECT_EQ(finding.kind(), Kind::kMemory);
  ASSERT_FALSE(finding.stack().empty());
  EXPECT_EQ(finding.stack()[0].line, 20);
}

TEST(Grouping, AnAbortIsItsLine) {
  const auto findings = [](int64_t second_line) {
    return fake::Run({faults_in_line(20, fake::kAbort, fake::has("deleter=null")),
                      faults_in_line(second_line, fake::kAbort, fake::has("extents=none"))})
        .fuzz()
        .new_findings();
  };
  EXPECT_EQ(findings(20), 1);
  EXPECT_EQ(findings(21), 2);
}

TEST(Grouping, AStrayAccessIsItsFunctionAndDirection) {
  // An access on an invalid input may come from a missing check, and so is kept apart.
  const auto valid_with = [](const char* feature) -> fake::When {
    return [has = fake::has(feature)](const Case& c) {
      return has(c) && c.op->expect(c).may_succeed();
    };
  };
  const auto findings = [&](const char* function, int64_t line, const Fault& second) {
    return fake::Run({faults_in_line(20, fake::kStrayRead, valid_with("capsule=legacy")),
                      fake::stops_in(function, line, second, valid_with("axes=more-than-4"))})
        .fuzz()
        .new_findings();
  };
  EXPECT_EQ(findings("import", 21, fake::kStrayRead), 1);
  EXPECT_EQ(findings("other", 20, fake::kStrayRead), 2);
  EXPECT_EQ(findings("import", 21, fake::kStrayWrite), 2);
  EXPECT_EQ(findings("import", 20, fake::kStrayWrite), 1) << "one line adds to an element";
}

TEST(Grouping, AWrongValueIsAStrayReadOnlyIfItsCaseStopsAtTheOtherGuard) {
  const auto findings = [](const fake::When& is_wrong) {
    fake::Run run(
        {fake::adds(1, is_wrong), faults_in_line(20, fake::kStrayRead, [&](const Case& c) {
           return fake::last_extent_is(5)(c) && run.subject.placement.front;
         })});
    run.on(fake::import_of({5})).on(fake::import_of({2, 5})).on(fake::import_of({7}));
    EXPECT_EQ(run.store.findings.front().kind(), Kind::kMemory);
    return run.new_findings();
  };
  EXPECT_EQ(findings(fake::last_extent_is(5)), 1);
  EXPECT_EQ(findings(fake::always), 2);
}

TEST(Triage, ReadsNoClockInARunByCount) {
  const auto shrunk = [](double seconds_for_a_call, bool timed) {
    fake::Run run(
        {fake::adds(1, [&](const Case&) { return run.subject.clock += seconds_for_a_call; })}, {},
        {.timed = timed});
    return run.on(fake::import_of({5, 7, 9})).store.findings.front().example.trial.c;
  };
  EXPECT_EQ(shrunk(10, false), shrunk(1e-6, false));
  EXPECT_NE(shrunk(10, true), shrunk(1e-6, true));
}

TEST(Grouping, AFaultThatIgnoresAttributesIsNotOneThatNeedsThem) {
  Case without_deleter = fake::import_of({3});
  without_deleter.attributes.set("deleter", 0);
  const fake::When other = [](const Case& c) {
    return fake::has("deleter=null")(c) && !fake::last_extent_is(5)(c);
  };
  fake::Run run({fake::adds(1, fake::last_extent_is(5)), fake::adds(2, other)});
  EXPECT_EQ(run.on(fake::import_of({5})).on(without_deleter).new_findings(), 2);
}

TEST(Grouping, NeverReadsTheImplementationsText) {
  int calls = 0;
  const fake::Flaw chatty = [&](const Case& c, Observation& seen) {
    if (!fake::has("deleter=null")(c)) return;
    seen = Observation::of({Fault::Type::kInternalError});
    seen.message = "Error" + std::to_string(++calls) + ": reads outside x";
  };
  EXPECT_EQ(fake::Run({chatty}).fuzz().new_findings(), 1);
}

TEST(Triage, KeepsAFailureThatNeverRecurs) {
  for (const Fault& fault : {fake::kAbort, kHang}) {
    bool spent = false;
    fake::Run run({fake::faults(fault, [&](const Case&) { return !std::exchange(spent, true); })});
    ASSERT_EQ(run.on(fake::import_of({3})).new_findings(), 1);
    EXPECT_EQ(run.store.findings.front().example.key.recurrence, Recurrence::kNever);
    EXPECT_EQ(run.store.findings.front().notes, std::vector{Note::kDidNotRecur});
  }
}

TEST(Triage, DoesNotTakeACallThatMissedABriefLimitForAHang) {
  fake::Run run(
      {fake::faults(kHang, [&](auto&) { return run.subject.timeout != Timeout::kFull; })});
  EXPECT_EQ(run.on(fake::import_of({3}), {Timeout::kShort}).new_findings(), 0);
}

TEST(Triage, ReportsWhatItRunsIntoWhileShrinking) {
  fake::Run run({fake::adds(1, fake::last_extent_is(9)),
                 fake::faults(fake::kAbort, fake::last_extent_is(1))});
  ASSERT_EQ(run.on(fake::import_of({9})).new_findings(), 2);
  EXPECT_EQ(run.store.findings.back().kind(), Kind::kCrash);
  EXPECT_EQ(run.store.findings.back().count, 0);
}

TEST(Triage, EntersAFailureEvenIfTheProbeThrows) {
  int calls = 0;
  const fake::Flaw interrupted = [&](const Case&, Observation&) {
    if (++calls > 3) throw std::runtime_error("interrupted");
  };
  fake::Run run({fake::adds(1, fake::always), interrupted});
  EXPECT_THROW(run.on(fake::import_of({9})), std::runtime_error);
  EXPECT_EQ(run.new_findings(), 1);
}

TEST(Triage, CallsAValueThatFollowsThePoisonAMemoryFault) {
  fake::Run run({fake::adds(1, fake::always),
                 fake::adds(1, [&](auto&) { return run.subject.placement.other_poison; })});
  EXPECT_EQ(run.on(fake::import_of({3})).store.findings.front().kind(), Kind::kMemory);
}

TEST(Triage, LeavesACaseAsItIsWithoutShrinking) {
  fake::Run run({fake::adds(1, fake::always)}, {}, {.shrink = false});
  EXPECT_EQ(run.on(fake::import_of({9})).store.findings.front().example.trial.c,
            fake::import_of({9}));
}

}  // namespace
}  // namespace tensorvet
