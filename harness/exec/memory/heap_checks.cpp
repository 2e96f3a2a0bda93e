// The part of Invoker that repeats a call to learn what it does with memory of its own.

#include <algorithm>

#include "exec/memory/growth.hpp"
#include "exec/plugin/invoker.hpp"

namespace tensorvet {
namespace {

using Survivor = GuardedHeap::Survivor;

/// After leaks of so many bytes, the process is given up.
constexpr int64_t kMaxLeakedBytes = int64_t{256} << 20;

/// The most calls that a pool is taken to feed without allocating.
constexpr int kPoolCalls = 256;

Placement with_origins(Placement placement) {
  placement.traces_allocations = true;
  return placement;
}

}  // namespace

void Invoker::note_damage(const GuardedHeap::Damage& damage) {
  fail(damage.fault);
  const auto trace = std::make_unique<Trace>();
  add_returns(*trace, damage.origin);
  seen_.allocation = trace->read();
}

/// Poison shows a write only after the fact. If the write comes again while its page is watched,
/// the fault handler ends the process there, which gives the same fault a stack.
void Invoker::stop_at_damage() {
  if (!kCanStep || !repeats_) return;
  Observation first = std::move(seen_);
  heap_->watch_writes(static_cast<size_t>(first.fault.size));
  repeat(with_origins(request_->placement));
  seen_ = std::move(first);
}

/// Returns false if the repeat has gone wrong, and so is the call to judge.
bool Invoker::repeat(Placement placement) {
  note_repeat();
  call_once(placement);
  producer_.write_off(round_);
  return seen_.ending != Ending::kFaulted && !seen_.deletes_twice();
}

/// Returns false if a repeat has gone wrong. `leaked` stays empty unless there is a leak.
bool Invoker::search_for_leak(std::optional<Survivor>& leaked) {
  const Placement guarded = with_origins(request_->placement);
  Placement plain = request_->placement;
  plain.guards_heap = false;

  for (int calls = 0, growing = 0; guarded.drains_pools && calls < kPoolCalls && growing < 4;
       ++calls) {
    const size_t before = heap_->live_blocks();
    if (!repeat(guarded)) return false;
    growing = heap_->live_blocks() > before ? growing + 1 : 0;
  }

  // What a first call sets up, a second does not.
  const uint64_t first = heap_->next_number();
  const size_t live = heap_->live_blocks();
  if (!repeat(guarded)) return false;
  if (heap_->live_blocks() <= live) return true;
  const auto collect = [&] {
    if (collect_garbage_) collect_garbage_();
    return heap_->survivors(first);
  };
  std::vector<Survivor> kept = collect();
  if (kept.empty()) return true;

  int64_t bytes = 0;
  for (const Survivor& block : kept) bytes += static_cast<int64_t>(block.size);
  Growth growth(bytes, leaking_.contains(kept[0].origin));
  const auto begin = std::chrono::steady_clock::now();
  Growth::Result result = Growth::Result::kOpen;
  while (result == Growth::Result::kOpen) {
    const int64_t before = heap_->balance();
    for (int64_t i = 0; i < growth.round() && !needs_restart_; ++i) {
      if (!repeat(plain)) return false;
    }
    kept = collect();
    if (kept.empty()) return true;
    leaked_bytes_ += bytes * growth.round();
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - begin;
    // An emulated device runs out of room for allocations sooner than the repeats end.
    result = needs_restart_ ? Growth::Result::kLeaks
                            : growth.add_round(heap_->balance() - before, spent.count());
  }
  if (result == Growth::Result::kTooSlow) too_slow_from_ = request_->output_bytes;
  if (result != Growth::Result::kLeaks) return true;

  // The block to blame has outlived all of that, and its like is still being allocated and kept.
  const uint64_t last = heap_->next_number();
  if (!repeat(guarded)) return false;
  const std::vector<Survivor> latest = heap_->survivors(last);
  const auto blamed = std::ranges::find_first_of(kept, latest, {}, &Survivor::origin,  //
                                                 &Survivor::origin);
  if (blamed != kept.end()) leaked = *blamed;
  return true;
}

void Invoker::find_leak() {
  const bool answered = seen_.ending == Ending::kReturned || seen_.ending == Ending::kRejected;
  // These name what is kept better than an allocation can.
  const bool is_explained = seen_.deletes_twice() || seen_.has(Event::kNeverDeleted) ||
                            seen_.has(Event::kCapsuleKeeps) || seen_.has(Event::kDeleterKeeps);
  if (!answered || is_explained || request_->output_bytes >= too_slow_from_) return;
  Observation first = std::move(seen_);
  std::optional<Survivor> leaked;
  heap_->count_blocks(true);
  const bool went_well = search_for_leak(leaked);
  heap_->count_blocks(false);
  if (!went_well) return;
  if (leaked) {
    // This stack is deeper than a block's own, and has Python's frames.
    const auto trace = std::make_unique<Trace>();
    heap_->trace_allocation(*leaked, *trace);
    if (!repeat(with_origins(request_->placement))) return;
    if (!trace->complete) add_returns(*trace, leaked->origin);
    first.leaked_bytes = static_cast<int64_t>(leaked->size);
    first.stack = trace->read();
    leaking_.insert(leaked->origin);
    // A crowded heap would pass the next leaking block on, and the leak would seem to be gone.
    needs_restart_ |= leaked_bytes_ > kMaxLeakedBytes || heap_->is_crowded();
  }
  seen_ = std::move(first);
}

}  // namespace tensorvet
