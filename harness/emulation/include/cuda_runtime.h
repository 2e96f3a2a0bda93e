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
#include "device_integers.h"
#include "device_maths.h"
#include "device_threads.h"

// Here every lambda runs on both sides.
#define __nv_is_extended_host_device_lambda_closure_type(...) true
#define __nv_is_extended_device_lambda_closure_type(...) false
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
                                    cudaStream_t stream = nullptr) {
  return cudaMemcpyAsync(tensorvet::emulation::within(symbol, offset, size), from, size, kind,
                         stream);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t size, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpy(to, tensorvet::emulation::within(symbol, offset, size), size, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& symbol, size_t size, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost,
                                      cudaStream_t stream = nullptr) {
  return cudaMemcpyAsync(to, tensorvet::emulation::within(symbol, offset, size), size, kind,
                         stream);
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

template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)(Parameters...)) {
  return cudaFuncGetAttributes(attributes, (const void*)kernel);
}

template <class... Parameters>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks,
                                                          void (*kernel)(Parameters...),
                                                          int threads, size_t dynamic_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void*)kernel, threads,
                                                       dynamic_bytes);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, Kernel kernel,
                                                                   int threads, size_t bytes,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, bytes);
}

/// The largest block among those that put the most threads on a multiprocessor.
template <class Kernel, class BytesForThreads>
cudaError_t cudaOccupancyMaxPotentialBlockSizeVariableSMem(int* blocks, int* threads, Kernel kernel,
                                                           BytesForThreads bytes, int limit = 0) {
  cudaFuncAttributes attributes;
  cudaFuncGetAttributes(&attributes, (const void*)kernel);
  if (limit <= 0 || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;
  *blocks = *threads = 0;
  for (int size = limit; size > 0; size = (size - 1) / warpSize * warpSize) {
    int active = 0;
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&active, (const void*)kernel, size, bytes(size));
    if (active * size > *blocks * *threads) *blocks = active, *threads = size;
  }
  int processors = 0;
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  *blocks *= processors;
  return cudaSuccess;
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* blocks, int* threads, Kernel kernel,
                                               size_t bytes = 0, int limit = 0) {
  return cudaOccupancyMaxPotentialBlockSizeVariableSMem(
      blocks, threads, kernel, [bytes](int) { return bytes; }, limit);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSizeWithFlags(int* blocks, int* threads, Kernel kernel,
                                                        size_t bytes = 0, int limit = 0,
                                                        unsigned = 0) {
  return cudaOccupancyMaxPotentialBlockSize(blocks, threads, kernel, bytes, limit);
}
#endif
