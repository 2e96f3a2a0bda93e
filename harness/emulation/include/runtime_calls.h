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

/// Runs `thread(closure)` as each thread of the grid, unless a device would refuse the launch.
cudaError_t launch(const Configuration& configuration, void (*thread)(void*), void* closure);
/// For __launch_bounds__. If the block has more threads, the launch is refused after all.
bool is_within_bounds(int64_t threads, int64_t = 0, int64_t = 0);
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
void* make_shared(size_t size);
int touch_shared(const volatile void* variable);
void* dynamic_shared();

/// Rounds to a float with 16 bits, so many of them of precision, and returns its bits.
enum class Rounding : uint8_t { kNearest, kZero, kUp, kDown };
uint16_t to_16_bits(double value, int precision, Rounding rounding);
float from_16_bits(uint16_t bits, int precision);

}  // namespace tensorvet::emulation

#pragma GCC visibility pop
