// runtime.hpp for a host compiler: a launch runs every thread of every block, one after another.
//
// That is faithful for kernels without barriers or shared memory, as ours are. It tests their
// indexing and logic, and says nothing of races or of the device's arithmetic.
#pragma once

#include <algorithm>

#include "common/checks.hpp"

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(threads, blocks)

namespace tensorvet::reference::cuda {

inline constexpr DLDeviceType kDevice = kDLCPU;

struct Dimension {
  unsigned x;
};
inline thread_local Dimension gridDim, blockDim, blockIdx, threadIdx;

inline Status find_device() { return {}; }

inline Status wait_for(void*) { return {}; }

inline Status device_allocate(int64_t bytes, void*& memory) {
  memory = ::operator new(static_cast<size_t>(bytes));
  return {};
}

inline void device_free(void* memory) { ::operator delete(memory); }

inline Status zero_on_stream(void* memory, int64_t bytes, void*) {
  std::fill_n(static_cast<char*>(memory), bytes, 0);
  return {};
}

inline Status allocate_on_stream(int64_t bytes, void*& memory, void*) {
  return device_allocate(bytes, memory);
}

inline void free_on_stream(void* memory, void*) { device_free(memory); }

template <typename T>
void atomicAdd(T* address, T value) {
  *address += value;
}

template <typename Arguments>
Status launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads, void*,
              Arguments arguments) {
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024) {
    return failure(TENSORVET_INTERNAL_ERROR, "CUDA cannot launch ", blocks, " blocks of ", threads);
  }
  static_assert(sizeof(Arguments) <= 4096, "CUDA's limit on a kernel's parameters");
  gridDim.x = blocks;
  blockDim.x = threads;
  for (blockIdx.x = 0; blockIdx.x < blocks; ++blockIdx.x) {
    for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) kernel(arguments);
  }
  return {};
}

template <typename T>
T load_read_only(const T* address) {
  return *address;
}

}  // namespace tensorvet::reference::cuda
