#include "run/call_history.hpp"

#include <gtest/gtest.h>

#include "core/cases/stream.hpp"

namespace tensorvet {
namespace {

/// Each call has its number as an extent, and one call in 100 belongs to session 0.
Case numbered_call(int64_t number) {
  Case c;
  c.attributes.set("session", number % 100);
  c.inputs.emplace_back().shape = {number};
  return c;
}

std::vector<Case> numbered_block(int64_t index) {
  constexpr auto kSize = static_cast<int64_t>(kBlockCases);
  std::vector<Case> block;
  block.reserve(kBlockCases);
  for (int64_t i = 0; i < kSize; ++i) block.push_back(numbered_call(index * kSize + i));
  return block;
}

/// Of the calls before number 6,400, which is in session 0.
std::vector<int64_t> numbers_before(size_t most, size_t reach, int64_t sent_one_in = 1) {
  CallHistory history;
  for (int64_t i = 0; i < 25; ++i)
    history.add(numbered_block(i), [i] { return numbered_block(i); });
  const auto was_sent = [&](const Case& c) { return c.inputs[0].shape[0] % sent_one_in == 0; };
  std::vector<int64_t> numbers;
  for (const Case& c : history.before(numbered_call(6400), {}, most, reach, was_sent)) {
    numbers.push_back(c.inputs[0].shape[0]);
  }
  return numbers;
}

TEST(CallHistory, GivesTheLatestCallsAndOlderOnesOfTheSameSession) {
  std::vector<int64_t> expected;
  for (int64_t n = 0; n < 6400; ++n) {
    if (n % 100 == 0 || n >= 6400 - 2048) expected.push_back(n);
  }
  EXPECT_EQ(numbers_before(SIZE_MAX, SIZE_MAX), expected);
  EXPECT_EQ(numbers_before(2, SIZE_MAX), (std::vector<int64_t>{6398, 6399}));
}

TEST(CallHistory, ReachesBackOnlyOverTheCallsThatTheProcessWasSent) {
  EXPECT_EQ(numbers_before(SIZE_MAX, 3, 2), (std::vector<int64_t>{6394, 6396, 6398}));
}

}  // namespace
}  // namespace tensorvet
