// What CUDA source calls before each load and store. See translate/instrument.hpp.

#include "emulation/runtime/races.hpp"

#include <algorithm>
#include <utility>

#include "emulation/runtime/block.hpp"
#include "emulation/runtime/streams.hpp"

namespace tensorvet::emulation {
namespace {

/// A thread that spins on an atomic function gives way after so many.
constexpr unsigned kAtomicsInARow = 256;

/// So does one that reads the same address again and again.
constexpr unsigned kRereadsInARow = 4096;

/// The host is taken to wait for the device when it reads the same address so often.
constexpr unsigned kPolls = 64;

const volatile void* recent_reads[16];
unsigned polls = 0;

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

[[noreturn]] __attribute__((noinline)) void refuse_alignment(const volatile void* address,
                                                             size_t alignment, bool writes) {
  const Unwatched unwatched;
  KernelReport report = report_of(Event::kMisaligned, address, writes);
  report.size = static_cast<int64_t>(alignment);
  stop(report);
}

__attribute__((noinline)) void note_host_read(const volatile void* address) {
  if (std::exchange(recent_read_of(address), address) != address) return;
  const Entry entry;
  if (region_at(address) && ++polls % kPolls == 0) wait_for_device();
}

/// Makes every check but those of note_for_threads(). Returns whether the access is a kernel's.
__attribute__((noinline)) bool check_in_full(const volatile void* address, size_t size,
                                             size_t alignment, bool writes) {
  const Side by = side;
  // Other threads of the host go on while one of them runs a kernel.
  if (by != Side::kHost && !is_in_kernel()) return false;
  check_access(address, size, writes, by);
  const Access access = writes ? Access::kWrite : Access::kRead;
  if (by == Side::kHost) {
    look_for_stream_race(address, size, access);
    if (!writes && pending_work != 0) note_host_read(address);
    return false;
  }
  if (reinterpret_cast<uintptr_t>(address) % alignment != 0 && size != 0)
    refuse_alignment(address, alignment, writes);
  if (settings.stop == Settings::Stop::kAtRaces) look_for_race(address, size, access);
  return true;
}

/// Lets other threads run while this one spins, or before it writes what it has read.
__attribute__((always_inline)) inline void note_for_threads(const volatile void* address,
                                                            bool writes) {
  if (!writes) {
    if (std::exchange(recent_read_of(address), address) == address &&
        ++running_grid->rereads % kRereadsInARow == 0)
      let_others_run();
  } else if (recent_read_of(address) == address && settings.interrupts) {
    interrupt();
  }
}

__attribute__((noinline)) void before_unusual_access(const volatile void* address, size_t size,
                                                     size_t alignment, bool writes) {
  if (check_in_full(address, size, alignment, writes)) note_for_threads(address, writes);
}

/// A kernel spends much of its time here, so the usual access calls nothing.
__attribute__((always_inline)) inline void before_access(const volatile void* address, size_t size,
                                                         size_t alignment, bool writes) {
  if (Fiber::is_stack(address)) return;
  if (side == Side::kKernel && is_known(address, size, Side::kKernel) &&
      (reinterpret_cast<uintptr_t>(address) & (alignment - 1)) == 0 &&
      settings.stop != Settings::Stop::kAtRaces && Fiber::is_stack(__builtin_frame_address(0))) {
    return note_for_threads(address, writes);
  }
  before_unusual_access(address, size, alignment, writes);
}

}  // namespace

bool is_in_kernel() { return side == Side::kKernel && Fiber::is_stack(__builtin_frame_address(0)); }

void forget_reads() {
  std::ranges::fill(recent_reads, nullptr);
  polls = 0;
}

void begin_atomic(const volatile void* address, size_t size) {
  if (!Fiber::is_stack(address)) check_access(address, size, true, Side::kKernel);
  if (reinterpret_cast<uintptr_t>(address) % size != 0) refuse_alignment(address, size, true);
  if (settings.stop == Settings::Stop::kAtRaces) look_for_race(address, size, Access::kAtomic);
  running_grid->synchronizes = true;
  side = Side::kRuntime;
}

void end_atomic() {
  if (++running_grid->atomics % kAtomicsInARow == 0) Block::current->give_way();
  side = Side::kKernel;
}

}  // namespace tensorvet::emulation

extern "C" void tensorvet_load(const void* address, size_t size, size_t alignment) {
  tensorvet::emulation::before_access(address, size, alignment, false);
}

/// For a fixed place in a global variable that no code writes by name.
extern "C" void tensorvet_load_constant(const void* address, size_t size, size_t) {
  using namespace tensorvet::emulation;
  if (settings.stop == Settings::Stop::kAtRaces) check_in_full(address, size, 1, false);
}

extern "C" void tensorvet_store(const void* address, size_t size, size_t alignment) {
  tensorvet::emulation::before_access(address, size, alignment, true);
}

extern "C" void tensorvet_allocates() {
  using namespace tensorvet::emulation;
  if (is_in_kernel()) has_unknown_memory = true;
}

// For source that a build compiles itself, with -fsanitize-coverage=trace-loads,trace-stores.
#define TENSORVET_HOOKS(size)                                                                     \
  extern "C" void __sanitizer_cov_load##size(void* address) { tensorvet_load(address, size, 1); } \
  extern "C" void __sanitizer_cov_store##size(void* address) { tensorvet_store(address, size, 1); }
TENSORVET_HOOKS(1)
TENSORVET_HOOKS(2)
TENSORVET_HOOKS(4)
TENSORVET_HOOKS(8)
TENSORVET_HOOKS(16)
