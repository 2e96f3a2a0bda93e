#include <gtest/gtest.h>

#include <cstring>

#include "core/verdicts/poison.hpp"
#include "exec/exchange/readback.hpp"
#include "exec/memory/growth.hpp"
#include "exec/memory/guarded.hpp"
#include "exec/memory/guarded_heap.hpp"
#include "fake_implementation.hpp"
#include "ops/operations.hpp"
#include "run/heap_share.hpp"

namespace tensorvet {
namespace {

class GuardedHeapTest : public testing::Test {
 protected:
  uint8_t* allocate(size_t size, size_t alignment = 16) {
    return static_cast<uint8_t*>(heap_.allocate(size, alignment, false, nullptr));
  }

  TensorvetHeapHooks hooks_{};
  GuardedHeap heap_{hooks_};
};

TEST_F(GuardedHeapTest, ABlockLiesAgainstTheGuardOnItsSide) {
  for (const size_t size : {16, 4000, 100'000}) {
    for (const bool front : {false, true}) {
      heap_.begin_call({.front = front, .other_poison = front});
      uint8_t* const block = allocate(size);
      EXPECT_EQ(std::count(block, block + size, kHeapPoisons[front]), static_cast<int64_t>(size));
      EXPECT_EQ(is_readable(block - 1, 1), !front);
      EXPECT_EQ(is_readable(block + size, 1), front);
      EXPECT_FALSE(heap_.fault_at(block + size - 1));
      EXPECT_EQ(heap_.fault_at(block + size)->fault.offset, static_cast<int64_t>(size));
      heap_.release(block);
      EXPECT_FALSE(is_readable(block, 1));
      EXPECT_EQ(heap_.fault_at(block)->fault.part, Fault::Part::kFreed);
      EXPECT_FALSE(heap_.end_call());
    }
  }
}

TEST_F(GuardedHeapTest, AWriteToTheRoomThatAlignmentLeavesIsReportedOnce) {
  heap_.begin_call({});
  uint8_t* const block = allocate(10, 64);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(block) % 64, 0U);
  block[63] = 0;
  EXPECT_EQ(heap_.end_call().value().fault.offset, 63);
  heap_.begin_call({});
  heap_.release(block);
  EXPECT_FALSE(heap_.end_call());
}

TEST_F(GuardedHeapTest, APlaceThatIsUsedAgainGivesZerosWhereTheyAreAskedFor) {
  for (const size_t size : {100, 100'000}) {
    for (int i = 0; i < 600; ++i) {
      heap_.begin_call({});
      auto* const block = static_cast<std::byte*>(heap_.allocate(size, 16, true, nullptr));
      ASSERT_FALSE(first_other_than(block, size, 0));
      std::memset(block, 1, size);
      heap_.release(block);
      heap_.end_call();
    }
  }
}

TEST_F(GuardedHeapTest, WhatIsTooLargeOrTooManyIsPassedOn) {
  heap_.begin_call({});
  EXPECT_EQ(allocate(size_t{1} << 40), nullptr);
  EXPECT_EQ(allocate(8, size_t{1} << 21), nullptr);
  int given = 0;
  for (int i = 0; i < 1000; ++i) given += allocate(8) != nullptr;
  EXPECT_GT(given, 0);
  EXPECT_LT(given, 100);
  EXPECT_NE(allocate(24), nullptr);
  EXPECT_EQ(heap_.survivors(0).size(), heap_.live_blocks());
  heap_.end_call();
}

/// How a search ends on a heap that grows by a block with each of the first `limit` calls.
Growth::Result grow(int64_t limit, double seconds_per_call = 0, bool is_proven = false) {
  Growth growth(8, is_proven);
  Growth::Result result = Growth::Result::kOpen;
  for (int64_t calls = 0; result == Growth::Result::kOpen;) {
    const int64_t blocks = std::clamp<int64_t>(limit - calls, 0, growth.round());
    calls += growth.round();
    result = growth.add_round(blocks, static_cast<double>(calls) * seconds_per_call);
  }
  return result;
}

TEST(Growth, TellsALeakFromACache) {
  using enum Growth::Result;
  constexpr int64_t kEndless = 1 << 30;
  for (const int64_t limit : {0, 1, 100, 1024, 4096}) EXPECT_EQ(grow(limit), kLevels);
  EXPECT_EQ(grow(kEndless), kLeaks);
  EXPECT_EQ(grow(0, 0, true), kLevels);
  EXPECT_EQ(grow(kEndless, 0.01), kLeaks);
  EXPECT_EQ(grow(512, 0.01), kLevels);
  EXPECT_EQ(grow(kEndless, 1), kTooSlow);
}

TEST(HeapShare, ThinsOutUntilTheHeapShowsDamage) {
  Case small{operations()[0]};
  small.inputs = {describe(DType::kFloat32, {4})};
  Case large{operations()[0]};
  large.inputs = {describe(DType::kFloat32, {HeapShare::kLargeElements})};
  large.inputs[0].storage = Tensor::Storage::kFill;
  HeapShare share;
  const auto guarded = [&](const Case& c) {
    share.begin_block();
    size_t count = 0;
    for (size_t i = 0; i < 256; ++i) {
      Placement placement;
      share.choose(c, i, placement);
      count += placement.guards_heap;
    }
    return count;
  };
  EXPECT_EQ(guarded(small), 256U);
  for (int i = 0; i < 100; ++i) share.begin_block();
  share.note(Observation::of({Fault::Type::kStrayAccess}));
  EXPECT_EQ(guarded(small), 256 / HeapShare::kSparsest);
  EXPECT_EQ(guarded(large), 256U);
  share.note(Observation::of({.type = Fault::Type::kStrayAccess, .tensor = Fault::kHeapBlock}));
  EXPECT_EQ(guarded(small), 256U);
}

TEST(HeapShare, BlamesADeathThatDoesNotRecurOnTheCallThatMisusesABlock) {
  const Fault stray{.type = Fault::Type::kStrayAccess, .tensor = Fault::kHeapBlock};
  fake::Implementation library({fake::faults(stray, fake::last_extent_is(5)),
                                fake::faults(fake::kAbort, fake::last_extent_is(7))});
  const auto blamed = [&](int64_t dying, int64_t earlier) {
    Trial failure{fake::import_of({dying}), {}, Observation::of(fake::kAbort)};
    HeapShare().blame_earlier_call(failure, library, [&] {
      return std::vector{fake::import_of({earlier}), fake::import_of({2})};
    });
    return failure.c.inputs[0].shape[0];
  };
  EXPECT_EQ(blamed(3, 5), 5);
  EXPECT_EQ(blamed(3, 4), 3);
  EXPECT_EQ(blamed(7, 5), 7);
}

}  // namespace
}  // namespace tensorvet
