#pragma once

// Finds the access that makes a result depend on the order of the threads. A kernel can have a race
// and be right, so this only explains a wrong result, under Settings::Stop::kAtRaces.

#include <cstddef>
#include <cstdint>

namespace tensorvet::emulation {

enum class Access : uint8_t { kRead, kWrite, kAtomic };

/// Stops the call at a race, or at a read of shared or allocated memory that still holds poison.
void look_for_race(const volatile void* address, size_t size, Access access);
void forget_accesses();

/// Stops the call at an access, by the running work or else by the host, to bytes that earlier work
/// has used without being waited for.
void look_for_stream_race(const volatile void* address, size_t size, Access access);
void forget_footprints();

/// So that an earlier launch has no part in where this one's threads are interrupted.
void forget_reads();

}  // namespace tensorvet::emulation
