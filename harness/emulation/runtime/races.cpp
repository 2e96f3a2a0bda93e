#include "emulation/runtime/races.hpp"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "emulation/runtime/block.hpp"

namespace tensorvet::emulation {
namespace {

struct History {
  std::optional<Block::Moment> write;
  std::optional<Block::Moment> atomic;
  /// Of two different threads, so that one of them is not the next to write.
  std::optional<Block::Moment> reads[2];
};

std::unordered_map<uintptr_t, History>& histories() {
  static std::unordered_map<uintptr_t, History> all;
  return all;
}

bool is_same_thread(const Block::Moment& a, const Block::Moment& b) {
  return a.block == b.block && a.thread == b.thread;
}

bool is_ordered(const Block::Moment& then, const Block::Moment& now, Memory memory) {
  if (then.block != now.block) return memory == Memory::kShared;
  const bool same_warp = then.thread / warpSize == now.thread / warpSize;
  return then.thread == now.thread || then.barriers != now.barriers ||
         (same_warp && then.exchanges != now.exchanges);
}

}  // namespace

void look_for_race(const volatile void* address, size_t size, Access access) {
  const Unwatched unwatched;
  const Region* const region = region_at(address);
  // Other memory has the static variables that the first thread to come sets up.
  if (!region || !region->holds(address, size)) return;
  const auto at = reinterpret_cast<uintptr_t>(address);
  KernelReport report{.memory = region->memory, .writes = access != Access::kRead, .address = at};
  History& history = histories()[at];
  const Block::Moment now = Block::current->now();
  const auto check = [&](const std::optional<Block::Moment>& then) {
    if (!then || is_ordered(*then, now, report.memory)) return;
    const uint3 block = index_of(then->block, gridDim);
    const uint3 thread = index_of(then->thread, blockDim);
    report.event = Event::kRace;
    report.other = {{block.x, block.y, block.z}, {thread.x, thread.y, thread.z}};
    stop(report);
  };
  check(history.write);
  if (access != Access::kAtomic) check(history.atomic);
  if (access != Access::kRead) std::ranges::for_each(history.reads, check);

  if (access != Access::kWrite && region->mapping) {
    const auto* const bytes = reinterpret_cast<const uint8_t*>(at);
    const bool written =
        history.write && (report.memory != Memory::kShared || history.write->block == now.block);
    report.event = Event::kUnwrittenRead;
    if (!written &&
        std::all_of(bytes, bytes + size, [](uint8_t b) { return b == settings.poison; }))
      stop(report);
  }
  if (access == Access::kWrite) history.write = now;
  if (access == Access::kAtomic) history.atomic = now;
  if (access != Access::kRead) return;
  if (history.reads[0] && !is_same_thread(*history.reads[0], now))
    history.reads[1] = history.reads[0];
  history.reads[0] = now;
}

void note_absent_lane() {
  if (settings.stop == Settings::Stop::kAtRaces)
    stop({.event = Event::kUnwrittenRead, .memory = Memory::kLane});
}

void forget_accesses() {
  if (!histories().empty()) histories() = {};
}

}  // namespace tensorvet::emulation
