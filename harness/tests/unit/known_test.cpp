#include <gtest/gtest.h>

#include "core/error.hpp"
#include "core/files/json.hpp"
#include "fake_run.hpp"
#include "report/wording.hpp"
#include "triage/known_file.hpp"

namespace tensorvet {
namespace {

KnownFailures list_of(const Json& entries) {
  KnownFailures known;
  parse_known(Json{{"format", 1}, {"known", entries}}.dump(), "known.json", registry(), known);
  return known;
}

Json json_of(const std::vector<KnownEntry>& entries) {
  return Json::parse(to_text({}, entries)).at("known");
}

/// Through its text, as a later run would have it.
KnownFailures written_for(const fake::Flaw& flaw) {
  fake::Run run({flaw}, {}, {.exact = true});
  std::vector<KnownEntry> entries;
  for (Finding& finding : run.fuzz().store.findings) {
    KnownEntry& entry = entries.emplace_back(KnownEntry{.reason = "not mended yet"});
    for (Witness& witness : finding.witnesses) {
      witness.controls = controls_for(witness, run.subject);
      entry.witnesses.push_back(to_known(witness));
    }
  }
  return list_of(json_of(entries));
}

const fake::Flaw kWrongAtFive = fake::adds(1, fake::last_extent_is(5));

TEST(Known, AcceptsItsFaultOnOtherSeeds) {
  fake::Run run({kWrongAtFive}, written_for(kWrongAtFive));
  EXPECT_EQ(run.states, std::vector{WitnessState::kHolds});
  EXPECT_EQ(run.fuzz(2).fuzz(3).new_findings(), 0);
  EXPECT_GT(run.store.findings.front().count, 10);
}

TEST(Known, AcceptsNoOtherFaultWithTheSameFeatures) {
  const KnownFailures known = written_for(kWrongAtFive);
  for (const int64_t extent : {3, 7}) {
    const fake::Flaw other = fake::adds(1, fake::last_extent_is(extent));
    EXPECT_EQ(fake::Run({kWrongAtFive, other}, known).fuzz(2).new_findings(), 1) << extent;
  }
}

TEST(Known, AWitnessThatFailsInAnotherWayIsANewFinding) {
  const KnownFailures known = written_for(kWrongAtFive);
  for (const fake::Flaw& other : {fake::adds(2, fake::last_extent_is(5)),
                                  fake::faults(fake::kSegfault, fake::last_extent_is(5))}) {
    const fake::Run run({other}, known);
    EXPECT_EQ(run.states, std::vector{WitnessState::kChanged});
    EXPECT_EQ(run.new_findings(), 1);
  }
}

TEST(Known, AnEntryMayListTwoWaysInWhichOneCaseFails) {
  const fake::Flaw aborts = fake::faults(fake::kAbort, fake::last_extent_is(5));
  KnownEntry entry = written_for(kWrongAtFive).entries().front();
  KnownWitness other = written_for(aborts).entries().front().witnesses[0];
  other.witness.trial.c = entry.witnesses[0].witness.trial.c;
  entry.witnesses.push_back(other);
  const KnownFailures known = list_of(json_of({entry}));
  using enum WitnessState;
  fake::Run run({aborts}, known);
  EXPECT_EQ(run.states, (std::vector{kAlternative, kHolds}));
  EXPECT_EQ(run.fuzz(2).new_findings(), 0);
  EXPECT_EQ(fake::Run({kWrongAtFive}, known).states, (std::vector{kHolds, kAlternative}));
  EXPECT_EQ(fake::Run({fake::adds(2, fake::last_extent_is(5))}, known).states,
            (std::vector{kChanged, kChanged}));
}

fake::Flaw aborts_in(const char* function, const fake::When& when) {
  return [=](const Case& c, Observation& seen) {
    if (!when(c)) return;
    seen = Observation::of(fake::kAbort);
    seen.stack = {{.function = function, .module = "libc.so.6"}, {"import", "kernel.c", 7}};
  };
}

TEST(Known, AStrayWriteMayFaultInOneRunAndDamageTheHeapInAnother) {
  const fake::When when = fake::last_extent_is(5);
  const fake::Flaw faults = fake::faults(fake::kSegfault, when);
  const fake::Flaw damages = aborts_in("free", when);
  for (const auto& [then, now] : {std::pair(faults, damages), std::pair(damages, faults)}) {
    fake::Run run({now}, written_for(then));
    EXPECT_EQ(run.states, std::vector{WitnessState::kHolds});
    EXPECT_EQ(run.fuzz(2).new_findings(), 0);
  }
}

TEST(Known, ADamagedHeapAcceptsNoAssertionAndNoDamageOnOtherCases) {
  const fake::Flaw damages = aborts_in("free", fake::last_extent_is(5));
  const KnownFailures known = written_for(damages);
  EXPECT_EQ(fake::Run({aborts_in("__assert_fail", fake::last_extent_is(5))}, known).states,
            std::vector{WitnessState::kChanged});
  const fake::Flaw other = aborts_in("free", fake::last_extent_is(3));
  EXPECT_EQ(fake::Run({damages, other}, known).fuzz(2).new_findings(), 1);
}

fake::When just_once() {
  return [done = std::make_shared<bool>()](const Case& c) {
    return count_of(c.inputs[0].shape) > 0 && c.inputs[0].dtype == DType::kFloat32 &&
           !std::exchange(*done, true);
  };
}

TEST(Known, AFailureThatDoesNotRecurIsKnownByItsStackOrNotAtAll) {
  const auto findings = [](const fake::Flaw& then, const fake::Flaw& now) {
    return fake::Run({now}, written_for(then)).on(fake::import_of({5})).new_findings();
  };
  const auto aborts = [](const char* function, const fake::When& when) {
    return fake::stops_in(function, 7, fake::kAbort, when);
  };
  EXPECT_EQ(findings(aborts("f", just_once()), aborts("f", just_once())), 0);
  EXPECT_EQ(findings(aborts("f", just_once()), aborts("g", just_once())), 1);
  EXPECT_EQ(findings(aborts("f", just_once()), aborts("f", fake::always)), 1);
  EXPECT_EQ(findings(fake::adds(1, just_once()), fake::adds(1, just_once())), 1);
  EXPECT_EQ(findings(aborts_in("free", just_once()), aborts_in("free", just_once())), 1);
}

TEST(Known, AStrayReadAcceptsNoWrongValueNoWriteAndNoOtherFunction) {
  const fake::Flaw old = fake::stops_in("old", 7, fake::kStrayRead, fake::last_extent_is(5));
  const KnownFailures known = written_for(old);
  EXPECT_EQ(fake::Run({old}, known).fuzz(2).new_findings(), 0);
  for (const fake::When& when : {fake::last_extent_is(3), fake::When(fake::always)}) {
    EXPECT_EQ(fake::Run({fake::adds(1, when), old}, known).fuzz(2).new_findings(), 1);
    for (const fake::Flaw& other : {fake::stops_in("new", 7, fake::kStrayRead, when),
                                    fake::stops_in("old", 7, fake::kStrayWrite, when)}) {
      EXPECT_EQ(fake::Run({old, other}, known).fuzz(2).new_findings(), 1);
    }
  }
}

TEST(Known, AFailureMustBeCuredByTakingAwayWhatTheKnownFaultNeeds) {
  const fake::Flaw old = fake::adds(1, fake::has("deleter=null"));
  Case both = fake::import_of({3});
  both.attributes.set("deleter", 0);
  const KnownFailures known = written_for(old);
  EXPECT_EQ(fake::Run({old}, known).on(both).new_findings(), 0);
  EXPECT_EQ(fake::Run({old, fake::adds(1, fake::last_extent_is(3))}, known).on(both).new_findings(),
            1);
}

TEST(Known, OneExtentAboveOneStandsInForAnother) {
  const auto longer = [](size_t from_last) {
    return fake::adds(1, [=](const Case& c) {
      const Tensor& t = c.inputs[0];
      return fake::has("deleter=null")(c) && t.rank() > from_last &&
             t.shape[t.rank() - 1 - from_last] > 1;
    });
  };
  Case c = fake::import_of({2, 1});
  c.attributes.set("deleter", 0);
  EXPECT_EQ(fake::Run({longer(0), longer(1)}, written_for(longer(0))).on(c).new_findings(), 0);
}

/// A wrong value in a call for which `now` holds, after one for which `before` does.
struct StatefulFault {
  fake::When before;
  fake::When now;
};

/// Makes the calls, and the last one again. Returns the findings that are not known, as a list.
KnownFailures new_after(const std::vector<StatefulFault>& faults, const std::vector<Case>& calls,
                        const KnownFailures& known = {}) {
  fake::Implementation subject({[&](const Case& c, Observation& seen) {
    for (const auto& [before, now] : faults) {
      if (std::ranges::any_of(subject.earlier, before)) fake::adds(1, now)(c, seen);
    }
  }});
  FindingStore store(known);
  Triage triage(subject, store, {.exact = known.entries().empty()});
  triage.replay_known(operations());
  subject.refresh();
  for (const Case& c : calls) subject.run(c, {});
  Trial last = subject.run(calls.back(), {});
  EXPECT_TRUE(last.failed());
  triage.handle(last, {.history = [&](size_t) { return calls; }});
  std::vector<KnownEntry> entries;
  for (const Finding& finding : store.findings) {
    if (!finding.known)
      entries.push_back({.reason = "r", .witnesses = {to_known(finding.example)}});
  }
  return list_of(json_of(entries));
}

Case import_with(const char* attribute, int64_t value, Dims shape = {3}) {
  Case c = fake::import_of(std::move(shape));
  c.attributes.set(attribute, value);
  return c;
}

TEST(Known, AFailureAfterCallsMustNeedTheSameKindOfEarlierCall) {
  const StatefulFault after_refusable{fake::has("flag=read-only"), fake::always};
  const StatefulFault after_longer{fake::last_extent_is(7), fake::last_extent_is(3)};
  const std::vector<Case> calls{import_with("read_only", 1, {2}), fake::import_of({7}),
                                fake::import_of({3})};
  const KnownFailures known = new_after({after_refusable}, {calls[0], fake::import_of({5})});
  ASSERT_EQ(known.entries().size(), 1U);
  EXPECT_EQ(new_after({after_refusable}, calls, known).entries().size(), 0U);
  EXPECT_EQ(new_after({after_refusable, after_longer}, calls, known).entries().size(), 1U);
}

TEST(Known, AFailureAfterCallsMustHaveTheFeaturesThatTheWitnessNeeds) {
  const StatefulFault deep{fake::always, fake::has("axes=more-than-4")};
  const StatefulFault other{fake::always, fake::last_extent_is(3)};
  const KnownFailures known = new_after({deep}, {import_with("deleter", 0, {2, 1, 1, 1, 2})});
  ASSERT_EQ(known.entries().size(), 1U);
  EXPECT_EQ(new_after({deep}, {fake::import_of({1, 2, 1, 1, 1, 2})}, known).entries().size(), 0U);
  EXPECT_EQ(new_after({deep, other}, {fake::import_of({3})}, known).entries().size(), 1U);
}

TEST(Known, AFailureAfterOneCallIsNotOneThatNeedsMany) {
  constexpr size_t kMany = 20;
  Case c = fake::import_of({3});
  c.after.assign(2 * kMany, fake::import_of({3}));
  const auto new_findings = [&](const KnownFailures& known, bool with_other) {
    fake::Implementation subject({[&](const Case& now, Observation& seen) {
      const bool other =
          with_other && !subject.earlier.empty() && fake::last_extent_is(7)(subject.earlier.back());
      if (subject.earlier.size() >= kMany || other) fake::adds(1, fake::always)(now, seen);
    }});
    FindingStore store(known);
    Triage triage(subject, store, {.exact = known.entries().empty()});
    triage.replay_known(operations());
    Trial failure = subject.run(c, {});
    triage.handle(failure, {});
    std::vector<KnownEntry> entries;
    for (const Finding& finding : store.findings) {
      if (!finding.known)
        entries.push_back({.reason = "r", .witnesses = {to_known(finding.example)}});
    }
    return list_of(json_of(entries));
  };
  const KnownFailures known = new_findings({}, false);
  ASSERT_EQ(known.entries().size(), 1U);
  c.after.back() = fake::import_of({7});
  EXPECT_EQ(new_findings(known, false).entries().size(), 0U);
  EXPECT_EQ(new_findings(known, true).entries().size(), 1U);
}

fake::When first_value_is_above(double least) {
  return [=](const Case& c) {
    const Tensor& t = c.inputs[0];
    return t.dtype == DType::kFloat32 && !t.empty() && t.at(t.locate(0)) > least;
  };
}

TEST(Known, ACaseThatPassedWhenTheListWasWrittenIsNeverKnown) {
  const KnownFailures known = written_for(fake::adds(1, first_value_is_above(0.7)));
  const Witness& witness = known.entries().front().witnesses[0].witness;
  ASSERT_FALSE(witness.controls.empty());
  fake::Run run({fake::adds(1, fake::always)}, known);
  EXPECT_EQ(run.on(witness.controls[0].bare()).new_findings(), 0) << "its needs alone cannot tell";
  ASSERT_EQ(run.on(witness.controls[0]).new_findings(), 1);
  EXPECT_EQ(run.store.findings.back().notes, std::vector{Note::kPassedBefore});
}

TEST(Known, AWitnessThatPassesIsStaleAndAcceptsNothing) {
  const auto at_five_with_offset = [](const Case& c) {
    return fake::last_extent_is(5)(c) && fake::has("tensor.byte_offset=non-zero")(c);
  };
  fake::Run run({fake::adds(1, at_five_with_offset)}, written_for(kWrongAtFive));
  EXPECT_EQ(run.states, std::vector{WitnessState::kPasses});
  EXPECT_EQ(run.fuzz(2).new_findings(), 1);
}

TEST(Known, AnIdAcceptsOnlyItsKindsAndAnEmptyOneNothing) {
  const auto accepts = [](const Json& entry, const char* id) {
    Case c = fake::import_of({5});
    c.id = id;
    return fake::Run({kWrongAtFive}, list_of(Json::array({entry}))).on(c).new_findings() == 0;
  };
  EXPECT_TRUE(accepts({{"reason", "r"}, {"id", "a"}}, "a"));
  EXPECT_FALSE(accepts({{"reason", "r"}, {"id", "a"}}, "b"));
  EXPECT_TRUE(accepts({{"reason", "r"}, {"id", "a"}, {"kind", "wrong_result"}}, "a"));
  EXPECT_FALSE(accepts({{"reason", "r"}, {"id", "a"}, {"kind", "crash"}}, "a"));
  EXPECT_FALSE(accepts({{"reason", "r"}, {"id", ""}}, ""));
}

TEST(Known, APatternAcceptsNothing) {
  const KnownFailures known = list_of(Json::array({{{"reason", "r"}, {"op", "from_dlpack"}}}));
  EXPECT_EQ(fake::Run({kWrongAtFive}, known).on(fake::import_of({5})).new_findings(), 1);
}

TEST(Known, WarnsOfEntriesWithoutWitnesses) {
  const KnownFailures wide = list_of(
      Json::array({{{"reason", "r"}, {"op", "from_dlpack"}}, {{"reason", "r"}, {"id", "a"}}}));
  for (const KnownEntry& entry : wide.entries()) EXPECT_TRUE(warning_about(entry));
  EXPECT_FALSE(warning_about(written_for(kWrongAtFive).entries().front()));
}

TEST(Known, ABadWitnessIsRefusedWithItsPlace) {
  const Json good = json_of({written_for(kWrongAtFive).entries().front()})[0]["witnesses"][0];
  for (const auto& [pointer, value, place] :
       std::vector<std::tuple<const char*, Json, const char*>>{
           {"/did/symptom", "odd", "known[0].witnesses[0].did.symptom"},
           {"/did/value", "odd", "known[0].witnesses[0].did.value"},
           {"/did/stop", {{"at", "odd"}, {"in", {"f"}}}, "known[0].witnesses[0].did.stop.at"},
           {"/cause/needs", Json::array({"odd"}), "known[0].witnesses[0].cause.needs[0]"},
           {"/cause/sizes/rank/not", 99, "known[0].witnesses[0].cause.sizes.rank.not"},
           {"/cause/diagnosis", "odd", "known[0].witnesses[0].cause.diagnosis"}}) {
    Json bad = good;
    bad[Json::json_pointer(pointer)] = value;
    try {
      list_of(Json::array({{{"reason", "r"}, {"witnesses", Json::array({bad})}}}));
      ADD_FAILURE() << pointer;
    } catch (const SetupError& error) {
      EXPECT_NE(std::string(error.what()).find(place), std::string::npos) << error.what();
    }
  }
}

}  // namespace
}  // namespace tensorvet
