#pragma once

// The memory that kernels may use, and where each piece of it ends.

#include <vector>

#include "emulation/runtime/state.hpp"

namespace tensorvet::emulation {

/// The logarithm of the size of a page. It is set before any region exists.
inline int page_bits = 0;

struct Region {
  enum class Users : uint8_t { kKernels, kHost, kBoth };

  std::byte* start = nullptr;
  size_t size = 0;
  Memory memory = Memory::kUnknown;
  Users users = Users::kKernels;
  bool freed = false;
  /// The inaccessible pages on both sides included. Empty for the harness's memory.
  std::byte* mapping = nullptr;
  size_t mapped = 0;

  bool holds(const volatile void* address, size_t bytes = 1) const {
    const uintptr_t offset =
        reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start);
    return offset < size && bytes <= size - offset;
  }
};

/// Guard pages stop an access only once it leaves a page. This table knows the first and the last
/// page of each region, and so stops the rest. An entry that is overwritten only loses that.
struct Edge {
  uintptr_t page = ~uintptr_t{0};
  const Region* region = nullptr;
};
inline Edge edges[1024];
inline Edge& edge_of(uintptr_t page) { return edges[page * 0x9E3779B97F4A7C15 >> 54]; }
[[noreturn]] void refuse_access(const Region& region, const volatile void* address, bool writes);

/// `by` is kRuntime for a copy, which may use the memory of either side.
inline void check_access(const volatile void* address, size_t size, bool writes, Side by) {
  const uintptr_t page = reinterpret_cast<uintptr_t>(address) >> page_bits;
  const Edge& edge = edge_of(page);
  if (edge.page != page) return;
  const Region& region = *edge.region;
  const bool foreign = by == (region.users == Region::Users::kHost ? Side::kKernel : Side::kHost) &&
                       region.users != Region::Users::kBoth;
  if (!region.holds(address, size) || region.freed || foreign)
    refuse_access(region, address, writes);
}

/// Poisoned, and as close before an inaccessible page as `alignment` allows. Null without room.
Region* allocate(size_t size, size_t alignment, Memory memory, Region::Users users);
/// False unless `start` is that of an allocation.
bool release(const void* start);
/// For dynamic shared memory, which keeps its address and starts after an inaccessible page.
Region& resizable(size_t size);
/// The region whose bytes or guards hold an address, or null.
const Region* region_at(const volatile void* address);
size_t live_allocations();

void declare(const void* start, size_t size, Memory memory);
void forget_declared();

}  // namespace tensorvet::emulation
