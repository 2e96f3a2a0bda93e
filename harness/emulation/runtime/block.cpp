#include "emulation/runtime/block.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tensorvet::emulation {
namespace {

/// A lost update shows within the first few, and each costs a change of fiber.
constexpr unsigned kMaxInterruptions = 16;

bool is_same(Site a, Site b) {
  return a.line == b.line && (a.file == b.file || std::strcmp(a.file, b.file) == 0);
}

unsigned bit_of(unsigned thread) { return 1U << thread % warpSize; }

}  // namespace

Block::Block(Grid& grid, uint64_t number)
    : grid_(grid),
      number_(number),
      size_(static_cast<unsigned>(volume_of(blockDim))),
      shared_(grid.configuration.shared_bytes),
      unstarted_(grid.threads) {
  for (unsigned first = 0; first < size_; first += warpSize) {
    warps_[first / warpSize] = {size_ - first >= warpSize ? ~0U : bit_of(size_) - 1};
  }
}

void Block::run() {
  current = this;
  blockIdx = index_of(number_, gridDim);
  do {
    while (!ready_.empty() || !unstarted_.is_done()) {
      if (ready_.empty()) {
        starting_ =
            &Fiber::take([](void* self) { static_cast<Block*>(self)->start_threads(); }, this);
        starting_->resume();
      } else {
        running_ = ready_.back();
        ready_.pop_back();
        threadIdx = running_->index;
        running_->fiber->resume();
      }
    }
  } while (resolve());
  current = interrupted_;
  if (!current) return;
  blockIdx = index_of(current->number_, gridDim);
  threadIdx = current->running_->index;
}

void Block::start_threads() {
  Fiber* const fiber = starting_;
  while (ready_.empty() && !unstarted_.is_done()) {
    const auto number = static_cast<unsigned>(unstarted_.next());
    Thread thread{number, index_of(number, blockDim), fiber};
    running_ = &thread;
    threadIdx = thread.index;
    side = Side::kKernel;
    grid_.thread(grid_.closure);
    side = Side::kRuntime;
    Warp& warp = warps_[number / warpSize];
    warp.alive &= ~bit_of(number);
    if (warp.exchanging == 0) continue;
    for (const Thread* other : std::vector(in_warps_)) {
      if (other->number / warpSize == number / warpSize) complete_exchange(*other);
    }
  }
}

void Block::suspend() {
  running_->fiber->suspend();
  if (deadlock_.event != Event::kNone) stop(deadlock_);
}

unsigned Block::wait_for_block(bool vote, Site site) {
  votes_ += vote;
  running_->site = site;
  at_barrier_.push_back(running_);
  suspend();
  return last_votes_;
}

void Block::exchange(unsigned mask, uint64_t value, Lanes& lanes) {
  Thread& thread = *running_;
  if ((mask & bit_of(thread.number)) == 0)
    stop({.event = Event::kWarpMask, .other = current_thread()});
  thread.mask = mask;
  thread.value = value;
  thread.lanes = &lanes;
  warps_[thread.number / warpSize].exchanging |= bit_of(thread.number);
  in_warps_.push_back(&thread);
  complete_exchange(thread);
  suspend();
}

void Block::complete_exchange(const Thread& thread) {
  const unsigned own = thread.number / warpSize;
  Warp& warp = warps_[own];
  const unsigned wanted = thread.mask & warp.alive;
  if ((warp.exchanging & bit_of(thread.number)) == 0 || (wanted & ~warp.exchanging) != 0) return;
  const auto takes_part = [&](const Thread* other) {
    return other->number / warpSize == own && (wanted & bit_of(other->number)) != 0;
  };
  Lanes lanes{wanted};
  std::memset(lanes.values, settings.poison, sizeof lanes.values);
  for (const Thread* other : in_warps_) {
    if (!takes_part(other)) continue;
    if ((other->mask & warp.alive) != wanted) return;
    lanes.values[other->number % warpSize] = other->value;
  }
  for (const Thread* other : in_warps_) {
    if (takes_part(other)) *other->lanes = lanes;
  }
  warp.exchanging &= ~wanted;
  ++warp.exchanges;
  wake(own, wanted);
}

void Block::wake(unsigned warp, unsigned lanes) {
  const auto wakes = [&](const Thread* thread) {
    return thread->number / warpSize == warp && (lanes & bit_of(thread->number)) != 0;
  };
  std::copy_if(in_warps_.rbegin(), in_warps_.rend(), std::back_inserter(ready_), wakes);
  std::erase_if(in_warps_, wakes);
}

unsigned Block::converge(Site site) {
  Thread& thread = *running_;
  thread.site = site;
  warps_[thread.number / warpSize].converging |= bit_of(thread.number);
  in_warps_.push_back(&thread);
  suspend();
  return thread.mask;
}

void Block::give_way() {
  paused_.push_back(running_);
  suspend();
}

void Block::interrupt() {
  if (running_->interruptions++ >= kMaxInterruptions) return;
  const bool alone = !interrupted_ && !was_interrupted_;
  if (alone && !grid_.synchronizes && !grid_.blocks.is_done()) {
    was_interrupted_ = true;
    grid_.run_next_block();
  }
  give_way();
}

Block::Moment Block::now() const {
  return {number_, running_->number, barriers_, warps_[running_->number / warpSize].exchanges};
}

/// Finds threads to go on with when none is ready. False once all have ended.
bool Block::resolve() {
  const auto converges = [&](const Thread* thread) {
    return (warps_[thread->number / warpSize].converging & bit_of(thread->number)) != 0;
  };
  if (!paused_.empty()) {
    ready_.assign(paused_.rbegin(), paused_.rend());
    paused_.clear();
  } else if (const auto first = std::ranges::find_if(in_warps_, converges);
             first != in_warps_.end()) {
    const unsigned warp = (*first)->number / warpSize;
    unsigned lanes = 0;
    for (const Thread* other : in_warps_) {
      const bool together =
          other->number / warpSize == warp && is_same(other->site, (*first)->site);
      if (together && converges(other)) lanes |= bit_of(other->number);
    }
    warps_[warp].converging &= ~lanes;
    wake(warp, lanes);
    for (Thread* woken : ready_) woken->mask = lanes;
  } else if (!in_warps_.empty()) {
    Thread& thread = *in_warps_.front();
    const unsigned first_lane = thread.number / warpSize * warpSize;
    unsigned absent = thread.mask & warps_[thread.number / warpSize].alive;
    for (const Thread* other : in_warps_) {
      if (other->number - first_lane < warpSize && other->mask == thread.mask)
        absent &= ~bit_of(other->number);
    }
    blame(thread, Event::kWarpMask, first_lane + static_cast<unsigned>(__builtin_ctz(absent)));
  } else if (!at_barrier_.empty()) {
    release_barrier();
  }
  return !ready_.empty();
}

void Block::release_barrier() {
  // The lowest thread is blamed, so that a finding names one line in every order.
  Thread& lowest = **std::ranges::min_element(at_barrier_, {}, &Thread::number);
  // A barrier does not wait for the threads that have exited.
  unsigned elsewhere = size_;
  for (const Thread* thread : at_barrier_) {
    if (!is_same(thread->site, lowest.site)) elsewhere = std::min(elsewhere, thread->number);
  }
  if (elsewhere != size_) return blame(lowest, Event::kBarrier, elsewhere);
  ready_.assign(at_barrier_.rbegin(), at_barrier_.rend());
  at_barrier_.clear();
  last_votes_ = std::exchange(votes_, 0);
  ++barriers_;
}

void Block::blame(Thread& thread, Event event, unsigned other) {
  const uint3 index = index_of(other, blockDim);
  deadlock_ = {.event = event, .other = {current_thread().block, {index.x, index.y, index.z}}};
  ready_ = {&thread};
}

unsigned wait_for_block(bool vote, Site site) {
  const Unwatched unwatched;
  return Block::current->wait_for_block(vote, site);
}

void exchange(unsigned mask, uint64_t value, Lanes& lanes) {
  const Unwatched unwatched;
  Block::current->exchange(mask, value, lanes);
}

unsigned converge(Site site) {
  const Unwatched unwatched;
  return Block::current->converge(site);
}

unsigned lane() { return Block::current->now().thread % warpSize; }

void give_way() {
  const Unwatched unwatched;
  running_grid->synchronizes = true;
  Block::current->give_way();
}

}  // namespace tensorvet::emulation
