// The functions of the runtime API that allocate, copy and set.

#include <cstring>

#include "emulation/runtime/memory.hpp"

using namespace tensorvet::emulation;

namespace {

constexpr size_t kAllocationAlignment = 256;
constexpr size_t kPitchAlignment = 512;

cudaError_t allocate_for(Region::Users users, void** memory, size_t size) {
  const Entry entry;
  if (!memory) return noted(cudaErrorInvalidValue);
  const Region* const region =
      size == 0 ? nullptr : allocate(size, kAllocationAlignment, Memory::kAllocation, users);
  *memory = region ? region->start : nullptr;
  return region || size == 0 ? cudaSuccess : noted(cudaErrorMemoryAllocation);
}

/// A device refuses a copy that leaves its allocation, or worse. Either way it is a fault.
void check_range(const void* start, size_t size, bool writes) {
  check_access(start, 1, writes, Side::kRuntime);
  check_access(static_cast<const char*>(start) + size - 1, 1, writes, Side::kRuntime);
}

}  // namespace

cudaError_t cudaMalloc(void** memory, size_t size) {
  return allocate_for(Region::Users::kKernels, memory, size);
}

cudaError_t cudaMallocAsync(void** memory, size_t size, cudaStream_t stream) {
  const cudaError_t error = cudaStreamQuery(stream);
  return error ? error : cudaMalloc(memory, size);
}

cudaError_t cudaMallocPitch(void** memory, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + kPitchAlignment - 1) / kPitchAlignment * kPitchAlignment;
  return cudaMalloc(memory, *pitch * height);
}

cudaError_t cudaMallocHost(void** memory, size_t size) {
  return allocate_for(Region::Users::kBoth, memory, size);
}
cudaError_t cudaMallocManaged(void** memory, size_t size, unsigned) {
  return cudaMallocHost(memory, size);
}
cudaError_t cudaHostAlloc(void** memory, size_t size, unsigned) {
  return cudaMallocHost(memory, size);
}

cudaError_t cudaHostGetDevicePointer(void** device, void* host, unsigned) {
  *device = host;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const Entry entry;
  return !memory || release(memory) ? cudaSuccess : noted(cudaErrorInvalidValue);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  const cudaError_t error = cudaStreamQuery(stream);
  return error ? error : cudaFree(memory);
}

cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* memory) {
  const Entry entry;
  const Region* const region = region_at(memory);
  void* const address = const_cast<void*>(memory);
  if (!region || region->freed || region->users == Region::Users::kHost) {
    *attributes = {cudaMemoryTypeUnregistered, -2, nullptr, address};
  } else if (region->users == Region::Users::kBoth) {
    *attributes = {cudaMemoryTypeManaged, 0, address, address};
  } else {
    *attributes = {cudaMemoryTypeDevice, 0, address, nullptr};
  }
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind) {
  const Entry entry;
  if (size == 0) return cudaSuccess;
  if (!to || !from) return noted(cudaErrorInvalidValue);
  check_range(from, size, false);
  check_range(to, size, true);
  std::memmove(to, from, size);
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const cudaError_t error = cudaStreamQuery(stream);
  return error ? error : cudaMemcpy(to, from, size, kind);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  if (width > to_pitch || width > from_pitch) return noted(cudaErrorInvalidPitchValue);
  cudaError_t error = cudaSuccess;
  for (size_t row = 0; row < height && !error; ++row) {
    error = cudaMemcpy(static_cast<char*>(to) + row * to_pitch,
                       static_cast<const char*>(from) + row * from_pitch, width, kind);
  }
  return error;
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  const cudaError_t error = cudaStreamQuery(stream);
  return error ? error : cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}

cudaError_t cudaMemset(void* memory, int value, size_t size) {
  const Entry entry;
  if (size == 0) return cudaSuccess;
  if (!memory) return noted(cudaErrorInvalidValue);
  check_range(memory, size, true);
  std::memset(memory, value, size);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t size, cudaStream_t stream) {
  const cudaError_t error = cudaStreamQuery(stream);
  return error ? error : cudaMemset(memory, value, size);
}
