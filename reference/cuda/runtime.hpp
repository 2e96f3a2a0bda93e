// Everything that the kernels and their launches need of CUDA.
#pragma once

#include <cuda_runtime.h>

#include "common/checks.hpp"

namespace tensorvet::reference::cuda {

inline constexpr DLDeviceType kDevice = kDLCUDA;

inline Status checked(std::string_view call, cudaError_t error) {
  if (error == cudaSuccess) return {};
  return failure(TENSORVET_INTERNAL_ERROR, call, " failed with ", cudaGetErrorName(error), ": ",
                 cudaGetErrorString(error));
}

inline Status find_device() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  // A machine with no driver at all reports an insufficient one, of version 0.
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if ((error == cudaErrorInsufficientDriver && driver == 0) || error == cudaErrorStubLibrary) {
    return failure(TENSORVET_NO_DEVICE, "there is no NVIDIA driver");
  }
  if (error == cudaErrorNoDevice) return failure(TENSORVET_NO_DEVICE, "there is no CUDA device");
  return checked("cudaGetDeviceCount", error);
}

inline Status wait_for(void* stream) {
  return checked("cudaStreamSynchronize", cudaStreamSynchronize(static_cast<cudaStream_t>(stream)));
}

inline Status device_allocate(int64_t bytes, void*& memory) {
  return checked("cudaMalloc", cudaMalloc(&memory, static_cast<size_t>(bytes)));
}

inline void device_free(void* memory) { cudaFree(memory); }

inline Status zero_on_stream(void* memory, int64_t bytes, void* stream) {
  if (bytes == 0) return {};
  return checked("cudaMemsetAsync", cudaMemsetAsync(memory, 0, static_cast<size_t>(bytes),
                                                    static_cast<cudaStream_t>(stream)));
}

inline Status allocate_on_stream(int64_t bytes, void*& memory, void* stream) {
  return checked("cudaMallocAsync", cudaMallocAsync(&memory, static_cast<size_t>(bytes),
                                                    static_cast<cudaStream_t>(stream)));
}

inline void free_on_stream(void* memory, void* stream) {
  cudaFreeAsync(memory, static_cast<cudaStream_t>(stream));
}

template <typename Arguments>
Status launch(void (*kernel)(Arguments), unsigned blocks, unsigned threads, void* stream,
              Arguments arguments) {
  void* pointers[] = {&arguments};
  return checked("cudaLaunchKernel", cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), pointers,
                                                      0, static_cast<cudaStream_t>(stream)));
}

// Loads through the read-only cache, which also tells the compiler that no store aliases it.
template <typename T>
__device__ __forceinline__ T load_read_only(const T* address) {
  if constexpr (std::is_class_v<T>) {
    return {__ldg(&address->bits)};
  } else {
    return __ldg(address);
  }
}

}  // namespace tensorvet::reference::cuda
