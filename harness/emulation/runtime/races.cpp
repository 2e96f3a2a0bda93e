#include "emulation/runtime/races.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "emulation/runtime/block.hpp"
#include "emulation/runtime/streams.hpp"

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

/// A set of bytes.
class Ranges {
 public:
  bool overlaps(uintptr_t start, uintptr_t end) const {
    const auto next = ends_.lower_bound(end);
    return next != ends_.begin() && std::prev(next)->second > start;
  }

  void add(uintptr_t start, uintptr_t end) {
    for (auto next = ends_.upper_bound(end);
         next != ends_.begin() && std::prev(next)->second >= start;) {
      --next;
      start = std::min(start, next->first);
      end = std::max(end, next->second);
      next = ends_.erase(next);
    }
    ends_.emplace(start, end);
  }

 private:
  /// By the start of each.
  std::map<uintptr_t, uintptr_t> ends_;
};

/// What one launch or copy has accessed.
struct Footprint {
  cudaStream_t stream;
  uint64_t number;
  std::map<Access, Ranges> bytes;
};

std::vector<Footprint>& footprints() {
  static std::vector<Footprint> all;
  return all;
}

/// Returns whether a thread of this launch has written there.
bool note_access(uintptr_t address, Access access, KernelReport report) {
  History& history = histories()[address];
  const Block::Moment now = Block::current->now();
  const auto check = [&](const std::optional<Block::Moment>& then) {
    if (!then || is_ordered(*then, now, report.memory)) return;
    const uint3 block = index_of(then->block, gridDim);
    const uint3 thread = index_of(then->thread, blockDim);
    report.other = {{block.x, block.y, block.z}, {thread.x, thread.y, thread.z}};
    stop(report);
  };
  check(history.write);
  if (access != Access::kAtomic) check(history.atomic);
  if (access != Access::kRead) std::ranges::for_each(history.reads, check);
  if (access == Access::kWrite) history.write = now;
  if (access == Access::kAtomic) history.atomic = now;
  if (access == Access::kRead) {
    if (history.reads[0] && !is_same_thread(*history.reads[0], now))
      history.reads[1] = history.reads[0];
    history.reads[0] = now;
  }
  return history.write && (report.memory != Memory::kShared || history.write->block == now.block);
}

}  // namespace

void look_for_race(const volatile void* address, size_t size, Access access) {
  const Unwatched unwatched;
  const Region* const region = region_at(address);
  if (!region || region->memory != Memory::kShared) look_for_stream_race(address, size, access);
  // Other memory has the static variables that the first thread to come sets up.
  if (!region || !region->holds(address, size) || size == 0) return;
  KernelReport report = report_of(Event::kRace, address, access != Access::kRead);
  // A vector counts as its words, since another thread may use one of them alone.
  bool written = false;
  for (size_t offset = 0; offset < size; offset += sizeof(uint32_t))
    written |= note_access(report.address + offset, access, report);
  const auto* const bytes = reinterpret_cast<const uint8_t*>(report.address);
  report.event = Event::kUnwrittenRead;
  if (!written && region->mapping &&
      std::all_of(bytes, bytes + size, [](uint8_t b) { return b == settings.poison; })) {
    stop(report);
  }
}

void look_for_stream_race(const volatile void* address, size_t size, Access access) {
  if (settings.stop != Settings::Stop::kAtRaces || !in_call || size == 0) return;
  const Entry entry;
  const auto start = reinterpret_cast<uintptr_t>(address);
  const Work* const work = running_work;
  for (const Footprint& earlier : footprints()) {
    if ((work ? work->clock : host_clock()).includes(earlier.stream, earlier.number)) continue;
    for (const auto& [other, bytes] : earlier.bytes) {
      if ((other != access || access == Access::kWrite) && bytes.overlaps(start, start + size))
        stop(report_of(Event::kStreamRace, address, access != Access::kRead));
    }
  }
  if (!work) return;
  if (footprints().empty() || footprints().back().number != work->number)
    footprints().push_back({work->stream, work->number, {}});
  footprints().back().bytes[access].add(start, start + size);
}

void forget_footprints() { footprints().clear(); }

void note_absent_lane() {
  if (settings.stop == Settings::Stop::kAtRaces)
    stop({.event = Event::kUnwrittenRead, .memory = Memory::kLane});
}

void forget_accesses() {
  if (!histories().empty()) histories() = {};
}

}  // namespace tensorvet::emulation
