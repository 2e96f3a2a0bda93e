#pragma once

// The memory that kernels may use, and where each piece of it ends.

#include <vector>

#include "emulation/runtime/state.hpp"

namespace tensorvet::emulation {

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

/// A cache, for each side, of ranges in which any access is right.
struct Window {
  uintptr_t start = 0;
  size_t size = 0;
};
inline Window windows[2][128];
inline Window& window_of(uintptr_t address, Side by) {
  return windows[by == Side::kKernel][(address >> 12) * 0x9E3779B97F4A7C15 >> 57];
}

/// Stops the call unless that side may make the access. `by` is kRuntime for a copy, which may use
/// the memory of either side.
void check_range(const volatile void* address, size_t size, bool writes, Side by);

inline bool is_known(const volatile void* address, size_t size, Side by) {
  const auto at = reinterpret_cast<uintptr_t>(address);
  const Window& window = window_of(at, by);
  const uintptr_t offset = at - window.start;
  return offset < window.size && size <= window.size - offset;
}

/// As check_range() for the host or a kernel, and faster.
inline void check_access(const volatile void* address, size_t size, bool writes, Side by) {
  if (!is_known(address, size, by)) check_range(address, size, writes, by);
}

/// What is known of an access, for a report of that event.
KernelReport report_of(Event event, const volatile void* address, bool writes);
/// Whether the address lies in a program or library, as __device__ and __constant__ variables do.
bool is_static(const volatile void* address);

/// Set once kernels have memory that cannot be told from the host's, such as from their own malloc.
inline bool has_unknown_memory = false;
inline bool knows_device_memory() { return in_call && !takes_host_tensors && !has_unknown_memory; }
/// The most bytes that the call has allocated or set in one piece.
inline size_t largest_fill = 0;

/// Poisoned, and as close before an inaccessible page as `alignment` allows. Null without room.
Region* allocate(size_t size, size_t alignment, Memory memory, Region::Users users);
/// False unless `start` is that of an allocation of that kind.
bool release(const void* start, Memory memory);
/// For dynamic shared memory, which keeps its address and starts after an inaccessible page.
Region& resizable(size_t size);
/// The region whose pages or guards hold an address, or null.
const Region* region_at(const volatile void* address);
bool is_allocated_here(const void* address);
/// From now on, region_at() also knows the tensors that the other emulation has allocated.
void meet(const Link* other);
/// Each allocation takes three of the process's mappings, of which there are about 65,000.
bool has_too_many_allocations();

void declare(const void* start, size_t size, Memory memory);
/// From now on, any access to what has been declared is too late.
void withdraw_declared();
void forget_declared();

}  // namespace tensorvet::emulation
