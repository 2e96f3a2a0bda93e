#include <gtest/gtest.h>

#include "fake_implementation.hpp"
#include "report/wording.hpp"

namespace tensorvet {
namespace {

std::pair<Kind, Mismatch> verdict_on(const Case& c, const Observation& seen) {
  const Verdict verdict = judge(c, seen);
  return {verdict.kind, verdict.mismatch};
}

Case unequal_ranks() { return fake::sampling({fake::ramp({1, 1, 2, 2}), fake::ramp({1, 1, 2})}); }

TEST(Verdict, NamesHowAnOutputDiffers) {
  const Case c = fake::import_of({2, 3});
  const auto after = [&](auto change) {
    Observation seen = fake::right_answer(c);
    change(seen);
    return verdict_on(c, seen);
  };
  const auto wrong = [](Mismatch how) { return std::pair(Kind::kWrongResult, how); };
  EXPECT_EQ(after([](auto&) {}), std::pair(Kind::kPassed, Mismatch::kNone));
  EXPECT_EQ(after([](auto& s) { s.outputs.clear(); }), wrong(Mismatch::kNoOutput));
  EXPECT_EQ(after([](auto& s) { s.outputs[0].shape = {3, 2}; }), wrong(Mismatch::kWrongShape));
  EXPECT_EQ(after([](auto& s) { s.outputs[0].dtype.code = kDLInt; }), wrong(Mismatch::kWrongDType));
  EXPECT_EQ(after([](auto& s) { s.outputs[0].values.resize(4); }), wrong(Mismatch::kUnreadable));
}

TEST(Verdict, HoldsTheWrongElementAsNumbers) {
  const Case c = fake::import_of({2, 3});
  Observation seen = fake::right_answer(c);
  store(DType::kFloat32, seen.outputs[0].values.data(), 4, -7.0);
  const Verdict verdict = judge(c, seen);
  EXPECT_EQ(verdict.element, 4);
  EXPECT_EQ(verdict.value, -7);
  EXPECT_EQ(verdict.acceptable.ranges.at(0).low, 5);
  EXPECT_EQ(to_words({c, {}, seen, verdict}, {}).actual, "-7 at (1, 1)");
}

TEST(Verdict, JudgesRejectionsByClassAndNeverByText) {
  const auto rejected = [](ErrorClass error, const char* message) {
    return Observation{.ending = Ending::kRejected, .error = error, .message = message};
  };
  const Case invalid = unequal_ranks();
  EXPECT_EQ(judge(invalid, rejected(ErrorClass::kRank, "dies of SIGSEGV")).kind, Kind::kPassed);
  EXPECT_EQ(judge(invalid, rejected(ErrorClass::kDType, "no")).mismatch,
            Mismatch::kWrongErrorClass);
  EXPECT_EQ(judge(invalid, rejected(ErrorClass::kRank, "")).mismatch, Mismatch::kNoMessage);
  EXPECT_EQ(judge(invalid, {}).kind, Kind::kMissingError);
  EXPECT_EQ(judge(fake::import_of({2}), rejected({}, "no")).kind, Kind::kWrongRejection);
}

TEST(Verdict, GivesEachFaultItsKindEvenOnInvalidInput) {
  using enum Fault::Type;
  const std::pair<Fault::Type, Kind> kinds[] = {
      {kSignal, Kind::kCrash},          {kInternalError, Kind::kCrash},
      {kStrayAccess, Kind::kMemory},    {kUnwritten, Kind::kMemory},
      {kHang, Kind::kTimeout},          {kExtraOutput, Kind::kProtocol},
      {kForeignDevice, Kind::kProtocol}};
  for (const auto& [type, kind] : kinds) {
    EXPECT_EQ(verdict_on(unequal_ranks(), Observation::of({type})),
              std::pair(kind, Mismatch::kFault));
  }
}

TEST(Verdict, SeesASecondDeletionHoweverTheCallEnds) {
  for (const Ending ending : {Ending::kReturned, Ending::kRejected, Ending::kUnsupported}) {
    const Observation seen{.ending = ending, .events = {Event::kDeleted, Event::kDeletedAgain}};
    EXPECT_EQ(judge(fake::import_of({2}), seen).mismatch, Mismatch::kDeletedTwice);
  }
}

TEST(Verdict, NeverPassesAnUnsupportedCase) {
  EXPECT_EQ(judge(unequal_ranks(), {.ending = Ending::kUnsupported}).kind, Kind::kUnsupported);
  EXPECT_EQ(judge(unequal_ranks(), {.ending = Ending::kNoDeviceMemory}).kind, Kind::kUnsupported);
}

}  // namespace
}  // namespace tensorvet
