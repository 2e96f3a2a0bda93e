/* Stands in for CUDA's header of this name, when CUDA source is compiled for the host. */
#pragma once

#include "cuda_runtime_api.h"

#ifdef __cplusplus
#include <algorithm>
#include <cstring>

#include "launch.h"

#ifdef __CUDACC__
#include <cassert>
#include <cstdio>

#include "device_atomics.h"
#include "device_maths.h"
#include "device_threads.h"
#endif

#define TENSORVET_TYPED(name)                                                                      \
  template <class T, class... Rest>                                                                \
  auto name(T** memory, Rest... rest) -> std::enable_if_t<!std::is_same_v<T, void>, cudaError_t> { \
    return name((void**)memory, rest...);                                                          \
  }
TENSORVET_TYPED(cudaMalloc)
TENSORVET_TYPED(cudaMallocPitch)
TENSORVET_TYPED(cudaMallocManaged)
TENSORVET_TYPED(cudaMallocHost)
TENSORVET_TYPED(cudaHostAlloc)
TENSORVET_TYPED(cudaHostGetDevicePointer)
#undef TENSORVET_TYPED

template <class T>
cudaError_t cudaMallocAsync(T** memory, size_t size, cudaStream_t stream) {
  return cudaMallocAsync((void**)memory, size, stream);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}

namespace tensorvet::emulation {

/// Null if the bytes do not lie within the symbol.
template <class T>
char* within(const T& symbol, size_t offset, size_t size) {
  return offset <= sizeof(T) && size <= sizeof(T) - offset ? (char*)&symbol + offset : nullptr;
}

}  // namespace tensorvet::emulation

template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t size, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpy(tensorvet::emulation::within(symbol, offset, size), from, size, kind);
}

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& symbol, const void* from, size_t size,
                                    size_t offset = 0, cudaMemcpyKind kind = cudaMemcpyHostToDevice,
                                    cudaStream_t = nullptr) {
  return cudaMemcpyToSymbol(symbol, from, size, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t size, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpy(to, tensorvet::emulation::within(symbol, offset, size), size, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t = nullptr) {
  return cudaMemcpyFromSymbol(to, symbol, size, offset, kind);
}

template <class T>
cudaError_t cudaGetSymbolAddress(void** address, const T& symbol) {
  *address = (void*)&symbol;
  return cudaSuccess;
}

template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute,
                                 int value) {
  return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel, cudaFuncCache) {
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel, int threads,
                                                          size_t) {
  *blocks = std::min(2048 / std::max(threads, 1), 32);
  return cudaSuccess;
}

/// A size that any kernel's __launch_bounds__ is likely to allow.
template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel, size_t = 0,
                                               int limit = 0) {
  *threads = limit > 0 ? std::min(limit, 128) : 128;
  *blocks = 8;
  return cudaSuccess;
}
#endif
