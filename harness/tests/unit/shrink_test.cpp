#include "triage/shrink.hpp"

#include <gtest/gtest.h>

#include "fake_implementation.hpp"

namespace tensorvet {
namespace {

bool is_long(const Case& c) { return count_of(c.inputs[0].shape) >= 4; }

TEST(Shrinker, EndsAtTheSmallestCaseThatFails) {
  fake::Implementation faulty({fake::adds(1, is_long)});
  Trial failure = faulty.run(fake::import_of({23}), {});
  Shrinker(failure, faulty).shrink();
  EXPECT_EQ(failure.c.inputs[0].shape, Dims{4});
  EXPECT_EQ(failure.verdict.value, 1);
}

TEST(Shrinker, KeepsTheSymptom) {
  fake::Implementation faulty({fake::adds(1, fake::always), fake::faults(fake::kAbort, is_long)});
  Trial failure = faulty.run(fake::import_of({23}), {});
  Shrinker(failure, faulty).shrink();
  EXPECT_EQ(failure.c.inputs[0].shape, Dims{4});
  EXPECT_EQ(failure.verdict.kind, Kind::kCrash);
}

TEST(Shrinker, DoesNotSlipIntoAnotherFault) {
  fake::Implementation faulty(
      {fake::adds(1, fake::last_extent_is(5)), fake::adds(1, fake::last_extent_is(7))});

  Trial free = faulty.run(fake::import_of({7}), {});
  Trial held = free;
  Shrinker(free, faulty).shrink();
  Shrinker(held, faulty, [](const Trial& t) { return fake::last_extent_is(5)(t.c); }).shrink();
  EXPECT_EQ(free.c.inputs[0].shape, Dims{5});
  EXPECT_EQ(held.c.inputs[0].shape, Dims{7});
}

TEST(Shrinker, KeepsOnlyTheEarlierCallThatMatters) {
  fake::Implementation faulty({fake::adds(1, [&](const Case&) {
    return std::ranges::any_of(faulty.earlier, [](auto& c) { return c.inputs[0].rank() == 3; });
  })});
  Case c = fake::import_of({3});
  c.after = {fake::import_of({2}), fake::import_of({2, 2, 2}), fake::import_of({4, 1})};
  Trial failure = faulty.run(c, {});
  Shrinker(failure, faulty).shrink_with_history();
  ASSERT_EQ(failure.c.after.size(), 1U);
  EXPECT_EQ(failure.c.after[0].inputs[0].shape, (Dims{1, 1, 1}));
}

}  // namespace
}  // namespace tensorvet
