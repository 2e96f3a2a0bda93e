#include "emulation/runtime/memory.hpp"

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <span>
#include <utility>

namespace tensorvet::emulation {
namespace {

constexpr size_t kGuardBytes = size_t{16} << 20;
/// A freed allocation is kept until so many others are, so that a late use of it shows.
constexpr size_t kQuarantined = 16;
constexpr size_t kMaxKeptBytes = size_t{1} << 20;
constexpr size_t kMaxBytes = size_t{16} << 30;
constexpr size_t kMaxLiveAllocations = 8192;

struct Regions {
  std::map<const std::byte*, Region> by_mapping;
  std::deque<Region*> freed;
  std::vector<Region> declared;
  std::vector<const Link*> others;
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

Window pages_of(const volatile void* address, size_t size) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  return {at & -page_size(), whole_pages((at & (page_size() - 1)) + size)};
}

bool has_windows = false;

void forget_windows() {
  if (std::exchange(has_windows, false))
    std::memset(static_cast<void*>(windows), 0, sizeof windows);
}

/// The segment of a program or library that holds an address, or an empty window.
Window segment_at(uintptr_t address) {
  // Nearly every such access is to the plug-in's own variables, and the search takes a lock.
  static Window recent[4];
  static size_t found = 0;
  for (const Window& segment : recent) {
    if (address - segment.start < segment.size) return segment;
  }
  Window wanted{address};
  const auto look = [](dl_phdr_info* object, size_t, void* data) {
    Window& window = *static_cast<Window*>(data);
    for (const auto& header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const uintptr_t start = object->dlpi_addr + header.p_vaddr;
      if (header.p_type != PT_LOAD || window.start - start >= header.p_memsz) continue;
      window = {start, header.p_memsz};
      return 1;
    }
    return 0;
  };
  if (dl_iterate_phdr(look, &wanted) != 0) recent[found++ % std::size(recent)] = wanted;
  return wanted;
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
    if (oldest->mapped == accessible + 2 * kGuardBytes && accessible <= kMaxKeptBytes)
      return oldest;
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

KernelReport report_of(Event event, const volatile void* address, bool writes) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  const Region* const region = region_at(address);
  if (!region) return {.event = event, .writes = writes, .address = at};
  return {.event = event,
          .memory = region->memory,
          .writes = writes,
          .address = at,
          .offset = static_cast<int64_t>(at - reinterpret_cast<uintptr_t>(region->start)),
          .size = static_cast<int64_t>(region->size)};
}

bool is_static(const volatile void* address) {
  return segment_at(reinterpret_cast<uintptr_t>(address)).size != 0;
}

void check_range(const volatile void* address, size_t size, bool writes, Side by) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  // An access through a null pointer is left to its signal.
  if (size == 0 || at < page_size()) return;
  const Entry entry;
  Window window = pages_of(address, 1);
  if (const Region* const region = region_at(address)) {
    const auto refuse = [&](Event event) { stop(report_of(event, address, writes)); };
    if (region->freed) refuse(region->mapping ? Event::kUseAfterFree : Event::kLateAccess);
    if ((by == Side::kHost && region->users == Region::Users::kKernels) ||
        (by == Side::kKernel && region->users == Region::Users::kHost)) {
      refuse(Event::kWrongSide);
    }
    if (!region->holds(address, size)) {
      // The first byte that lies outside.
      if (region->holds(address)) address = region->start + region->size;
      refuse(Event::kStrayAccess);
    }
    window = {reinterpret_cast<uintptr_t>(region->start), region->size};
  } else if (by == Side::kKernel && knows_device_memory()) {
    window = segment_at(at);
    if (window.size == 0)
      stop({.event = Event::kWrongSide, .memory = Memory::kHost, .writes = writes, .address = at});
  }
  if (by == Side::kRuntime) return;
  window_of(at, by) = window;
  has_windows = true;
}

Region* allocate(size_t size, size_t alignment, Memory memory, Region::Users users) {
  largest_fill = std::max(largest_fill, size);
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
  forget_windows();
  return region;
}

bool release(const void* start, Memory memory) {
  Region* const region = owner_of(start);
  if (!region || region->start != start || region->freed || region->memory != memory) return false;
  region->freed = true;
  forget_windows();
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
  forget_windows();
  // It grows into the guard at its back, which is far wider than any shared memory.
  region.start = region.mapping + kGuardBytes;
  const auto [low, high] = std::minmax({whole_pages(size), whole_pages(region.size)});
  if (low != high)
    mprotect(region.start + low, high - low,
             size > region.size ? PROT_READ | PROT_WRITE : PROT_NONE);
  region.size = size;
  region.memory = Memory::kShared;
  return region;
}

const Region* region_at(const volatile void* address) {
  for (const Region& region : regions().declared) {
    const Window pages = pages_of(region.start, region.size);
    if (reinterpret_cast<uintptr_t>(address) - pages.start < pages.size) return &region;
  }
  if (const Region* const own = owner_of(address)) return own;
  for (const Link* other : regions().others) {
    KernelReport known;
    other->report(const_cast<const void*>(address), &known);
    if (known.memory != Memory::kOwnTensor) continue;
    static Region foreign;
    auto* const start = reinterpret_cast<std::byte*>(known.address - known.offset);
    foreign = {start,
               static_cast<size_t>(known.size),
               known.memory,
               Region::Users::kBoth,
               known.event == Event::kUseAfterFree,
               start};
    return &foreign;
  }
  return nullptr;
}

bool is_allocated_here(const void* address) { return owner_of(address) != nullptr; }

void meet(const Link* other) { regions().others.push_back(other); }

bool has_too_many_allocations() {
  return regions().by_mapping.size() - regions().freed.size() > kMaxLiveAllocations;
}

void declare(const void* start, size_t size, Memory memory) {
  using enum Region::Users;
  if (size == 0) return;
  const Region::Users users = memory != Memory::kTensor ? kHost
                              : takes_host_tensors      ? kBoth
                                                        : kKernels;
  regions().declared.push_back(
      {static_cast<std::byte*>(const_cast<void*>(start)), size, memory, users});
  forget_windows();
}

void withdraw_declared() {
  for (Region& region : regions().declared) region.freed = true;
  forget_windows();
}

void forget_declared() {
  regions().declared.clear();
  forget_windows();
}

}  // namespace tensorvet::emulation
