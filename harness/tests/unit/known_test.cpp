#include <gtest/gtest.h>

#include <csignal>

#include "core/error.hpp"
#include "core/json.hpp"
#include "fake_run.hpp"
#include "report/known_words.hpp"
#include "triage/known_file.hpp"

namespace tensorvet {
namespace {

KnownFailures list_of(const Json& entries) {
  KnownFailures known;
  parse_known(Json{{"format", 1}, {"known", entries}}.dump(), "known.json", operations(), known);
  return known;
}

/// Through its text, as a later run would have it.
KnownFailures written_for(const fake::Flaw& flaw) {
  fake::Run run({flaw}, {}, {.exact = true});
  Json entries = Json::array();
  for (const Finding& finding : run.fuzz().book.findings) {
    Json& entry = entries.emplace_back(Json{{"reason", "not mended yet"}});
    for (const Witness& w : finding.witnesses) entry["witnesses"].push_back(to_json(to_known(w)));
  }
  return list_of(entries);
}

const fake::Flaw kWrongAtFive = fake::adds(1, fake::last_extent_is(5));

TEST(Known, AcceptsItsFaultOnOtherSeeds) {
  fake::Run run({kWrongAtFive}, written_for(kWrongAtFive));
  EXPECT_EQ(run.states, std::vector{WitnessState::kHolds});
  EXPECT_EQ(run.fuzz(2).fuzz(3).new_findings(), 0);
  EXPECT_GT(run.book.findings.front().count, 10);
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
  for (const fake::Flaw& other :
       {fake::adds(2, fake::last_extent_is(5)),
        fake::faults({Fault::Type::kSignal, SIGSEGV}, fake::last_extent_is(5))}) {
    const fake::Run run({other}, known);
    EXPECT_EQ(run.states, std::vector{WitnessState::kChanged});
    EXPECT_EQ(run.new_findings(), 1);
  }
}

TEST(Known, AnEntryMayListTwoWaysInWhichOneCaseFails) {
  const fake::Flaw aborts = fake::faults({Fault::Type::kSignal, SIGABRT}, fake::last_extent_is(5));
  KnownEntry entry = written_for(kWrongAtFive).entries().front();
  KnownWitness other = written_for(aborts).entries().front().witnesses[0];
  other.witness.trial.c = entry.witnesses[0].witness.trial.c;
  entry.witnesses.push_back(other);
  const KnownFailures known = list_of(Json::array({to_json(entry)}));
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
    seen = Observation::of({Fault::Type::kSignal, SIGABRT});
    seen.stack = {{.function = function, .module = "libc.so.6"}, {"import", "kernel.c", 7}};
  };
}

TEST(Known, AStrayWriteMayFaultInOneRunAndDamageTheHeapInAnother) {
  const fake::When when = fake::last_extent_is(5);
  const fake::Flaw faults = fake::faults({Fault::Type::kSignal, SIGSEGV}, when);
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

TEST(Known, ADamagedHeapThatDoesNotRecurMayShowInAnyOperation) {
  const auto once = [] {
    return aborts_in("free", [done = std::make_shared<bool>()](const Case&) {
      return !std::exchange(*done, true);
    });
  };
  const KnownFailures known = written_for(once());
  const Case other{&fake::op("is_contiguous"), {}, fake::import_of({5}).inputs};
  EXPECT_EQ(fake::Run({once()}, known).on(other).new_findings(), 0);
  EXPECT_EQ(fake::Run({aborts_in("free", fake::always)}, known).on(other).new_findings(), 1);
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

TEST(Known, APatternDoesNotTakeAWiderFaultIntoItsFinding) {
  const Json entry{{"reason", "r"}, {"op", "from_dlpack"}, {"features", "deleter=null"}};
  Case narrow = fake::import_of({5});
  narrow.attributes.set("deleter", 0);
  bool worse = false;
  fake::Run run({fake::adds(1, [&](auto& c) { return worse || fake::has("deleter=null")(c); })},
                list_of(Json::array({entry})));
  EXPECT_EQ(run.on(narrow).new_findings(), 0);
  worse = true;
  EXPECT_EQ(run.on(fake::import_of({5})).on(narrow).new_findings(), 1);
}

TEST(Known, WarnsOfEntriesWithoutWitnesses) {
  const KnownFailures wide = list_of(
      Json::array({{{"reason", "r"}, {"op", "from_dlpack"}}, {{"reason", "r"}, {"id", "a"}}}));
  for (const KnownEntry& entry : wide.entries()) EXPECT_TRUE(warning_about(entry));
  EXPECT_FALSE(warning_about(written_for(kWrongAtFive).entries().front()));
}

TEST(Known, ABadWitnessIsRefusedWithItsPlace) {
  const Json good = to_json(written_for(kWrongAtFive).entries().front().witnesses[0]);
  for (const auto& [pointer, value, place] :
       std::vector<std::tuple<const char*, Json, const char*>>{
           {"/did/symptom", "odd", "known[0].witnesses[0].did.symptom"},
           {"/did/value", "odd", "known[0].witnesses[0].did.value"},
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
