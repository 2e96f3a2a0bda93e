#include <gtest/gtest.h>
#include <unistd.h>

#include "exec/exchange/deleter_wait.hpp"
#include "exec/exchange/producer.hpp"
#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

Case export_of(std::string_view max_version) {
  Case c = fake::import_of({2});
  c.op = &fake::op("to_dlpack");
  if (!max_version.empty()) c.attributes.set("max_version", max_version);
  return c;
}

Verdict verdict_with(const Case& c, std::vector<Event> events, Ending ending = Ending::kReturned) {
  Observation seen = fake::right_answer(c);
  seen.ending = ending;
  seen.message = "no";
  seen.events = std::move(events);
  return judge(c, seen);
}

TEST(Exchange, ALeakIsAFindingAfterAResultAndAfterAnAllowedRefusal) {
  Case c = fake::import_of({2});
  c.attributes.set("read_only", 1);
  for (const Ending ending : {Ending::kReturned, Ending::kRejected}) {
    EXPECT_EQ(verdict_with(c, {Event::kSentVersioned, Event::kDeleted}, ending).kind,
              Kind::kPassed);
    const Verdict leak = verdict_with(c, {Event::kSentVersioned, Event::kNeverDeleted}, ending);
    EXPECT_EQ(leak.kind, Kind::kLeak);
    EXPECT_EQ(leak.broken->id, "from_dlpack.release");
  }
}

TEST(Exchange, AVersionThatWasNotTakenIsNeitherPassedNorFailed) {
  Case c = fake::import_of({2});
  c.attributes.set("version", "2.0");
  EXPECT_EQ(verdict_with(c, {}).kind, Kind::kUnsupported);
  EXPECT_EQ(verdict_with(c, {Event::kSentLegacy}).kind, Kind::kUnsupported);
  EXPECT_EQ(verdict_with(c, {Event::kSentLegacy, Event::kNeverDeleted}).kind, Kind::kLeak);
  EXPECT_EQ(verdict_with(c, {Event::kSentVersioned}).kind, Kind::kMissingError);
}

TEST(Exchange, AnOddDescriptorMustComeBackAsGiven) {
  Case c = fake::import_of({2});
  Observation seen = fake::right_answer(c);
  c.attributes.set("type_code", 100);
  EXPECT_EQ(judge(c, seen).mismatch, Mismatch::kWrongDType);
  seen.outputs[0].dtype.code = 100;
  EXPECT_EQ(judge(c, seen).kind, Kind::kPassed);
  seen.outputs[0].values[0] ^= std::byte{1};
  EXPECT_EQ(judge(c, seen).mismatch, Mismatch::kWrongValue);
}

TEST(Exchange, OnlyALegacyRequestMayBeRefusedAndOnlyWithABufferError) {
  const auto kind = [](const char* version, std::vector<Event> events) {
    return verdict_with(export_of(version), std::move(events), Ending::kRejected).kind;
  };
  EXPECT_EQ(kind("", {Event::kExportRefused}), Kind::kPassed);
  EXPECT_EQ(kind("0.8", {Event::kExportRefused}), Kind::kPassed);
  EXPECT_EQ(kind("", {Event::kExportRefused, Event::kRefusedOtherwise}), Kind::kWrongError);
  EXPECT_EQ(kind("", {Event::kArrayRefused}), Kind::kWrongRejection);
  EXPECT_EQ(kind("1.0", {Event::kExportRefused}), Kind::kWrongRejection);
}

TEST(Exchange, ALegacyAnswerPassesButDoesNotCountAsTakingTheVersion) {
  const Verdict verdict = verdict_with(export_of("1.0"), {Event::kGaveLegacy});
  EXPECT_EQ(std::pair(verdict.kind, verdict.gave_result), std::pair(Kind::kPassed, false));
  EXPECT_TRUE(verdict_with(export_of("1.0"), {Event::kGaveVersioned}).gave_result);
}

TEST(Exchange, AnImportMayBeRefusedOnlyAfterTheProducerHasRefused) {
  Case c = fake::import_of({2});
  c.attributes.set("producer", "refuses");
  const auto kind = [&](std::vector<Event> events) {
    return verdict_with(c, std::move(events), Ending::kRejected).kind;
  };
  EXPECT_EQ(kind({Event::kSentRefusal}), Kind::kPassed);
  EXPECT_EQ(kind({Event::kSentRefusal, Event::kErrorLost}), Kind::kWrongError);
  EXPECT_EQ(kind({Event::kSentVersioned}), Kind::kWrongRejection);
  EXPECT_EQ(verdict_with(c, {Event::kSentRefusal, Event::kErrorLost}).kind, Kind::kWrongError);
}

TEST(Exchange, AnImportThatLacksAKeywordIsStillJudgedButDoesNotCountAsTakingIt) {
  Case c = fake::import_of({2});
  c.attributes.set("copy", 0);
  const Verdict plain = verdict_with(c, {Event::kLacksKeyword});
  EXPECT_EQ(std::pair(plain.kind, plain.gave_result), std::pair(Kind::kPassed, false));
  EXPECT_EQ(verdict_with(c, {Event::kLacksKeyword}, Ending::kRejected).kind, Kind::kWrongRejection);
  EXPECT_EQ(verdict_with(c, {Event::kRefusedToCopy}, Ending::kRejected).kind, Kind::kPassed);
}

TEST(Exchange, ANarrowFloatIsRefusedOnlyIfItHasAnotherWidth) {
  Case c = fake::import_of({2});
  c.attributes.set("type_code", kDLFloat4_e2m1fn);
  for (const int bits : {4, 6, 8}) {
    c.attributes.set("type_bits", bits);
    EXPECT_EQ(c.op->expect(c).may_succeed(), bits == 4);
  }
}

TEST(Exchange, EveryEventHasANameOfItsOwn) {
  for (size_t i = 0; i < kEvents; ++i) {
    EXPECT_EQ(event_named(name_of(static_cast<Event>(i))), static_cast<Event>(i));
  }
}

TEST(EventLog, KeepsARareEventAfterAFloodOfOthers) {
  EventLog log;
  for (int i = 0; i < 1000; ++i) log.add(Event::kDeleted);
  log.add(Event::kDeleterKeeps);
  log.add(Event::kDeletedAgain);
  std::vector<Event> events;
  log.append_to(events);
  EXPECT_EQ(events.back(), Event::kDeletedAgain);
  EXPECT_EQ(std::ranges::count(events, Event::kDeleterKeeps), 1);
}

TEST(DeleterWait, AfterALeakStillWaitsAsLongAsAnyReleaseHasTaken) {
  DeleterWait wait;
  EXPECT_GT(wait.steps(true), wait.steps(false));
  EXPECT_TRUE(wait.can_afford(0));
  wait.note_release(100, 1);
  EXPECT_FALSE(wait.can_afford(1.5));
  EXPECT_TRUE(wait.can_afford(2));
  wait.note_leak();
  EXPECT_GT(wait.steps(false), 100);
  EXPECT_LT(wait.steps(false), DeleterWait::kCalls);
}

TEST(Producer, BlamesTheDeleterOnlyForARecordThatWasHandedOut) {
  Producer& producer = Producer::get();
  const Device cpu(LoadedPlugin{});
  Slot slot(cpu);
  const Producer::Round round = producer.begin({}, &slot, {});
  const auto* const managed = static_cast<const std::byte*>(producer.wrap({}, false));
  producer.end();
  producer.write_off(round);

  const Fault own = producer.fault_at(managed).value_or(Fault{Fault::Type::kWildAccess});
  EXPECT_EQ(own.type, Fault::Type::kUseAfterRelease);
  EXPECT_FALSE(producer.fault_at(managed + 10 * sysconf(_SC_PAGESIZE)));
}

}  // namespace
}  // namespace tensorvet
