#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <span>

#include "core/verdicts/observation.hpp"
#include "exec/memory/interposed.h"
#include "exec/processes/trace.hpp"

namespace tensorvet {

/// Serves what a plug-in allocates during a call. Each block gets pages of its own between
/// inaccessible ones, lies flush against those on one side, starts as poison, and is inaccessible
/// once it is freed. A request that is too large, or one too many, is left to the usual allocator.
class GuardedHeap {
 public:
  static constexpr size_t kFrames = 16;
  /// The return addresses of an allocation. Those past its depth are null.
  using Origin = std::array<void*, kFrames>;

  /// A misuse of a block.
  struct Damage {
    Fault fault;
    Origin origin{};
  };

  /// A block that is in use.
  struct Survivor {
    /// Blocks are numbered in the order of their allocation.
    uint64_t number;
    size_t size;
    Origin origin;
  };

  /// Throws SetupError for want of address space.
  explicit GuardedHeap(TensorvetHeapHooks& hooks);
  GuardedHeap(const GuardedHeap&) = delete;
  GuardedHeap& operator=(const GuardedHeap&) = delete;
  ~GuardedHeap();

  /// The one behind this process's `malloc`. Null where that is not the worker's own, as under a
  /// sanitizer.
  static GuardedHeap* of_process();

  /// Allocations are guarded from here until end_call(), in every thread.
  void begin_call(Placement placement);
  /// Starts the limits on a call's guarded blocks anew.
  void renew_limits();
  /// Returns the first write beside a block that has come to light since the last call.
  std::optional<Damage> end_call();

  /// Null for a request that is passed on.
  void* allocate(size_t size, size_t alignment, bool zeroed, const void* caller);
  /// Aborts unless the pointer is that of a block in use.
  void release(void* pointer);
  size_t size_of(const void* pointer);

  // These three are safe in a signal handler.

  /// What an access at this address is, if it is in this heap and in no block that is in use.
  std::optional<Damage> fault_at(const void* address) const;
  /// Why release() has aborted, if it has.
  const std::optional<Damage>& bad_release() const { return bad_release_; }
  /// Whether the address is on a page that is closed only so that accesses to it can be watched.
  bool is_watched(const void* address) const;

  /// Makes the next call fault on each write to the first or last page of a block of this size.
  void watch_writes(size_t size) { watched_size_ = size; }
  /// Opens a watched page for one instruction. After that, close_pages() tells what it has damaged.
  /// Both are for a signal handler.
  void open_page(const void* address);
  std::optional<Damage> close_pages();

  /// The blocks in use, and their bytes.
  size_t live_blocks() const { return live_blocks_; }
  size_t live_bytes() const { return live_bytes_; }
  /// The most bytes that the last call has asked for in one block, guarded or not.
  size_t largest_request() const { return largest_request_; }
  /// The number that the next block gets.
  uint64_t next_number() const { return next_number_; }
  /// The blocks in use from that number on, in order.
  std::vector<Survivor> survivors(uint64_t first) const;
  /// Whether blocks that earlier calls have kept take up half of the room, or all of it.
  bool is_crowded() const;
  bool is_full() const;

  /// While this is on, balance() follows the blocks of the whole process, guarded or not.
  void count_blocks(bool on) { __atomic_store_n(&hooks_.counting, on, __ATOMIC_RELAXED); }
  int64_t balance() const { return __atomic_load_n(&hooks_.blocks, __ATOMIC_RELAXED); }
  /// Makes the next call write the whole stack of its first allocation like this one to `trace`.
  void trace_allocation(const Survivor& like, Trace& trace);

 private:
  struct Block {
    /// Its pages begin at the same address each time that its place is used.
    std::byte* pages = nullptr;
    size_t page_bytes = 0;
    std::byte* data = nullptr;
    size_t size = 0;
    uint64_t number = 0;
    uint16_t site = 0;
    uint8_t poison = 0;
    bool live = false;
    bool watched = false;
    /// Its owner may change the protection of its pages.
    bool is_page_aligned = false;
    Origin origin{};

    int64_t offset_of(const void* address) const;
    bool is_on_its_pages(const void* address) const;
    Damage damage_at(int64_t offset) const;
    std::optional<Damage> inspect() const;
    void protect_edges(int protection) const;
  };

  /// Equal places for the blocks up to one size.
  struct SizeClass {
    size_t capacity;
    /// From one place to the next. What a block does not take of this is its guard.
    size_t stride;
    size_t places;
    /// So many freed blocks stay inaccessible before the oldest place is used again.
    size_t quarantine;
    size_t blocks_per_call;
    std::byte* begin = nullptr;
    /// It never moves, since a signal handler reads it.
    std::vector<Block> blocks;
    std::deque<Block*> freed;
    size_t given = 0;

    size_t live() const { return blocks.size() - freed.size(); }
    Block* take();
  };

  /// Of the allocations with one caller, depth of stack and size.
  struct SiteCounts {
    uint32_t call = 0;
    uint16_t given = 0;
    uint16_t live = 0;
  };

  static constexpr size_t kCallers = 8;
  /// How many one caller has asked for in the call at hand.
  struct SmallBlocks {
    const void* caller;
    size_t given;
  };

  struct Range {
    uintptr_t begin;
    size_t size;
  };

  void find_exempt_code();
  bool is_one_too_many(const void* caller);
  Block* admit(size_t size, uint16_t site);
  Block* block_at(const void* address);
  const Block* block_at(const void* address) const;
  void inspect(Block& block);
  void watch_if_wanted(Block& block);
  int watched_protection() const;

  TensorvetHeapHooks& hooks_;
  std::byte* reservation_ = nullptr;
  size_t reserved_bytes_ = 0;
  /// Code whose allocations are not the plug-in's, or that the unwinder cannot be called from.
  std::vector<Range> exempt_;

  mutable std::mutex mutex_;
  std::array<SizeClass, 2> size_classes_;
  std::vector<SiteCounts> sites_;
  /// The latest blocks, some of them freed by now.
  std::vector<Block*> recent_;
  uint64_t next_number_ = 0;
  size_t live_blocks_ = 0;
  size_t live_bytes_ = 0;
  std::optional<Damage> damage_;
  std::optional<Damage> bad_release_;

  // The call at hand.
  uint32_t call_ = 0;
  std::atomic<size_t> largest_request_ = 0;
  std::array<SmallBlocks, kCallers> small_blocks_{};
  Placement placement_;
  std::optional<size_t> watched_size_;
  std::array<std::atomic<const Block*>, 16> opened_{};
  std::atomic<size_t> steps_ = 0;
  Survivor traced_{};
  std::atomic<Trace*> trace_ = nullptr;
};

}  // namespace tensorvet
