// What the headers here call in the emulation's runtime.
#pragma once

#include <cstdint>

#include "cuda_runtime_api.h"

#pragma GCC visibility push(hidden)

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace tensorvet::emulation {

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared_bytes;
  cudaStream_t stream;
};

/// Each thread of a launch calls `run(closure)`.
struct Threads {
  void (*run)(void*);
  void* closure;
  /// Of the closure, or 0 if its bytes may not be copied.
  size_t size;
  /// Null if only a call can tell, as for a template whose arguments are deduced.
  const void* kernel;
};

/// Enqueues the threads of a grid, unless a device would refuse the launch.
cudaError_t launch(const Configuration& configuration, const Threads& threads);

extern "C" {
/// While this is set, a kernel only calls tensorvet_kernel() and returns.
extern bool tensorvet_probing;
/// `tensorvet build` reads the bounds from this call, and fills the kernel's address in.
void tensorvet_kernel(int64_t bounds, const void* address) noexcept;
/// Never defined. A build in which a call is left fails with its message.
void tensorvet_uncovered(const char* message);
}
/// Takes the arguments of __launch_bounds__.
constexpr int64_t most_threads(int64_t threads = 0, int64_t = 0, int64_t = 0) { return threads; }

/// Makes an error the last one, and returns it.
cudaError_t noted(cudaError_t error);

/// A line of source, which tells one barrier from another.
struct Site {
  constexpr explicit Site(const char* name = __builtin_FILE(), int number = __builtin_LINE())
      : file(name), line(number) {}
  const char* file;
  int line;
};

/// Waits for the whole block. Returns how many of its threads voted yes.
unsigned wait_for_block(bool vote, Site site);

struct Lanes {
  unsigned present;
  /// Poison, for a lane that is not present.
  uint64_t values[warpSize];
};
/// Waits for the lanes of `mask` that have not ended, and gets the value of each.
void exchange(unsigned mask, uint64_t value, Lanes& lanes);
/// For a shuffle from a lane that is not present.
void note_absent_lane();
/// Waits until no other lane can go on. Returns those that wait at the same site.
unsigned converge(Site site);
unsigned lane();
/// Lets the block's other threads run.
void give_way();

/// No other thread runs between these two.
void begin_atomic(const volatile void* address, size_t size);
void end_atomic();

/// Memory for one __shared__ variable. The first touch in each block poisons it.
struct Region;
extern "C" void* tensorvet_shared(const Region*& variable, size_t size) noexcept;
int touch_shared(const Region*& variable);
extern "C" void* tensorvet_dynamic_shared() noexcept;

// For a PyTorch extension.
void take_host_tensors();
/// Guarded memory, or null outside a call from the harness.
void* allocate_tensor(size_t size);
/// False unless allocate_tensor() has returned it.
bool release_tensor(void* memory);
cudaStream_t current_stream();
void set_current_stream(cudaStream_t stream);
/// For record_stream(): no tensor may be freed before the stream's work has run.
void keep_memory_for(cudaStream_t stream);

/// Rounds to a float with 16 bits, so many of them of precision, and returns its bits.
enum class Rounding : uint8_t { kNearest, kZero, kUp, kDown };
uint16_t to_16_bits(double value, int precision, Rounding rounding);
float from_16_bits(uint16_t bits, int precision);

}  // namespace tensorvet::emulation

#pragma GCC visibility pop
