#include "emulation/runtime/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <deque>
#include <map>

namespace tensorvet::emulation {
namespace {

constexpr size_t kGuardBytes = size_t{16} << 20;
/// A freed allocation is kept until so many others are, so that a late use of it shows.
constexpr size_t kQuarantined = 16;
constexpr size_t kMaxKeptBytes = size_t{1} << 20;
constexpr size_t kMaxBytes = size_t{16} << 30;

struct Regions {
  std::map<const std::byte*, Region> by_mapping;
  std::deque<Region*> freed;
  std::array<Region, 32> declared;
  size_t declared_count = 0;
};

/// Never destroyed, since a plug-in may free memory in its own static destructors.
Regions& regions() {
  static auto* const all = new Regions;
  return *all;
}

size_t page_size() {
  static const auto size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return size;
}

size_t whole_pages(size_t size) { return (size + page_size() - 1) / page_size() * page_size(); }

void mark_edges(const Region& region, bool known) {
  const auto start = reinterpret_cast<uintptr_t>(region.start);
  page_bits = std::countr_zero(page_size());
  for (const uintptr_t page : {start >> page_bits, (start + region.size - 1) >> page_bits}) {
    Edge& edge = edge_of(page);
    if (known && region.size != 0) edge = {page, &region};
    if (!known && edge.region == &region) edge = {};
  }
}

Region* map(size_t accessible) {
  const size_t size = accessible + 2 * kGuardBytes;
  void* const memory =
      mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  auto* const mapping = static_cast<std::byte*>(memory);
  mprotect(mapping + kGuardBytes, accessible, PROT_READ | PROT_WRITE);
  return &(regions().by_mapping[mapping] = {.mapping = mapping, .mapped = size});
}

void unmap(const Region& region) {
  mark_edges(region, false);
  std::byte* const mapping = region.mapping;
  munmap(mapping, region.mapped);
  regions().by_mapping.erase(mapping);
}

/// A mapping costs more than a small call does.
Region* reuse(size_t accessible) {
  std::deque<Region*>& freed = regions().freed;
  while (freed.size() > kQuarantined) {
    Region* const oldest = freed.front();
    freed.pop_front();
    if (oldest->mapped == accessible + 2 * kGuardBytes && accessible <= kMaxKeptBytes) {
      mark_edges(*oldest, false);
      return oldest;
    }
    unmap(*oldest);
  }
  return nullptr;
}

Region* owner_of(const volatile void* address) {
  const auto* const at = static_cast<const std::byte*>(const_cast<const void*>(address));
  auto& all = regions().by_mapping;
  auto next = all.upper_bound(at);
  if (next == all.begin()) return nullptr;
  Region& region = (--next)->second;
  return at < region.mapping + region.mapped ? &region : nullptr;
}

}  // namespace

void refuse_access(const Region& region, const volatile void* address, bool writes) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  const bool on_host = side == Side::kHost && region.users == Region::Users::kKernels;
  const bool wrong_side =
      on_host || (side == Side::kKernel && region.users == Region::Users::kHost);
  stop({.event = region.freed ? Event::kUseAfterFree
                 : wrong_side ? Event::kWrongSide
                              : Event::kStrayAccess,
        .memory = region.memory,
        .writes = writes,
        .address = at,
        .offset = static_cast<int64_t>(at - reinterpret_cast<uintptr_t>(region.start)),
        .size = static_cast<int64_t>(region.size)});
}

Region* allocate(size_t size, size_t alignment, Memory memory, Region::Users users) {
  if (size > kMaxBytes) return nullptr;
  const size_t accessible = whole_pages(size);
  Region* region = reuse(accessible);
  if (!region) region = map(accessible);
  if (!region) return nullptr;
  std::byte* const window = region->mapping + kGuardBytes;
  std::memset(window, settings.poison, accessible);
  *region = {window + (accessible - size) / alignment * alignment,
             size,
             memory,
             users,
             false,
             region->mapping,
             region->mapped};
  mark_edges(*region, true);
  return region;
}

bool release(const void* start) {
  Region* const region = owner_of(start);
  if (!region || region->start != start || region->freed || region->memory != Memory::kAllocation)
    return false;
  region->freed = true;
  if (region->size <= kMaxKeptBytes) {
    std::memset(region->start, settings.poison, region->size);
  } else if (mmap(region->mapping, region->mapped, PROT_NONE,
                  MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED) {
    return false;
  }
  regions().freed.push_back(region);
  return true;
}

Region& resizable(size_t size) {
  static Region& region = *map(0);
  if (region.start && size == region.size) return region;
  mark_edges(region, false);
  // It grows into the guard at its back, which is far wider than any shared memory.
  region.start = region.mapping + kGuardBytes;
  const auto [low, high] = std::minmax({whole_pages(size), whole_pages(region.size)});
  if (low != high)
    mprotect(region.start + low, high - low,
             size > region.size ? PROT_READ | PROT_WRITE : PROT_NONE);
  region.size = size;
  region.memory = Memory::kShared;
  mark_edges(region, true);
  return region;
}

const Region* region_at(const volatile void* address) {
  for (size_t i = 0; i < regions().declared_count; ++i) {
    if (regions().declared[i].holds(address)) return &regions().declared[i];
  }
  return owner_of(address);
}

size_t live_allocations() { return regions().by_mapping.size() - regions().freed.size(); }

void declare(const void* start, size_t size, Memory memory) {
  Regions& all = regions();
  if (all.declared_count == all.declared.size()) return;
  Region& region = all.declared[all.declared_count++];
  region = {static_cast<std::byte*>(const_cast<void*>(start)), size, memory,
            memory == Memory::kTensor ? Region::Users::kKernels : Region::Users::kHost};
  mark_edges(region, true);
}

void forget_declared() {
  Regions& all = regions();
  while (all.declared_count != 0) mark_edges(all.declared[--all.declared_count], false);
}

}  // namespace tensorvet::emulation
