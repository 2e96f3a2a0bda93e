// clang calls these before each load and store of CUDA source.

#include "emulation/runtime/races.hpp"

#include <algorithm>
#include <utility>

#include "emulation/runtime/block.hpp"

namespace tensorvet::emulation {
namespace {

/// A thread that spins on an atomic function gives way after so many.
constexpr unsigned kAtomicsInARow = 256;

/// So does one that reads the same address again and again.
constexpr unsigned kRereadsInARow = 4096;

const volatile void* recent_reads[16];

const volatile void*& recent_read_of(const volatile void* address) {
  return recent_reads[reinterpret_cast<uintptr_t>(address) * 0x9E3779B97F4A7C15 >> 60];
}

__attribute__((noinline)) void let_others_run() {
  const Unwatched unwatched;
  Block::current->give_way();
}

__attribute__((noinline)) void interrupt() {
  const Unwatched unwatched;
  Block::current->interrupt();
}

__attribute__((always_inline)) inline void before_access(const volatile void* address, size_t size,
                                                         bool writes) {
  const Side by = side;
  // Other threads of the host go on while one of them runs a kernel.
  if (by == Side::kRuntime || (by == Side::kKernel && !Fiber::is_stack(__builtin_frame_address(0))))
    return;
  check_access(address, size, writes, by);
  if (by == Side::kHost || Fiber::is_stack(address)) return;
  if (settings.stop == Settings::Stop::kAtRaces)
    look_for_race(address, size, writes ? Access::kWrite : Access::kRead);
  if (!writes) {
    if (std::exchange(recent_read_of(address), address) == address &&
        ++running_grid->rereads % kRereadsInARow == 0)
      let_others_run();
  } else if (recent_read_of(address) == address && settings.interrupts) {
    interrupt();
  }
}

}  // namespace

void forget_reads() { std::ranges::fill(recent_reads, nullptr); }

void begin_atomic(const volatile void* address, size_t size) {
  check_access(address, size, true, Side::kKernel);
  if (settings.stop == Settings::Stop::kAtRaces) look_for_race(address, size, Access::kAtomic);
  running_grid->synchronizes = true;
  side = Side::kRuntime;
}

void end_atomic() {
  if (++running_grid->atomics % kAtomicsInARow == 0) Block::current->give_way();
  side = Side::kKernel;
}

}  // namespace tensorvet::emulation

#define TENSORVET_HOOKS(size)                                  \
  extern "C" void __sanitizer_cov_load##size(void* address) {  \
    tensorvet::emulation::before_access(address, size, false); \
  }                                                            \
  extern "C" void __sanitizer_cov_store##size(void* address) { \
    tensorvet::emulation::before_access(address, size, true);  \
  }
TENSORVET_HOOKS(1)
TENSORVET_HOOKS(2)
TENSORVET_HOOKS(4)
TENSORVET_HOOKS(8)
TENSORVET_HOOKS(16)
