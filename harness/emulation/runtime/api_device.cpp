// Errors, and what the one emulated device says of itself.

#include <utility>

#include "emulation/runtime/state.hpp"

using namespace tensorvet::emulation;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* text;
};

ErrorText text_of(cudaError_t error) {
  static constexpr ErrorText kTexts[] = {
      {cudaSuccess, "cudaSuccess", "no error"},
      {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration",
       "invalid configuration argument"},
      {cudaErrorInvalidPitchValue, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
      {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
      {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
      {cudaErrorNotReady, "cudaErrorNotReady", "device not ready"},
      {cudaErrorNotSupported, "cudaErrorNotSupported", "operation not supported"}};
  for (const ErrorText& known : kTexts) {
    if (known.error == error) return known;
  }
  return {error, "unrecognized error code", "unrecognized error code"};
}

cudaError_t answer(int* to, int64_t value) {
  if (!to) return noted(cudaErrorInvalidValue);
  *to = static_cast<int>(value);
  return cudaSuccess;
}

}  // namespace

cudaError_t tensorvet::emulation::noted(cudaError_t error) { return last_error = error; }

/// The limits are those of compute capability 8.0. It has few multiprocessors, so that a launch
/// which fills the device stays small, and its threads loop.
const cudaDeviceProp& tensorvet::emulation::device_properties() {
  static constexpr cudaDeviceProp kDevice{.name = "tensorvet emulation",
                                          .totalGlobalMem = size_t{16} << 30,
                                          .totalConstMem = 64 << 10,
                                          .sharedMemPerBlock = 48 << 10,
                                          .sharedMemPerBlockOptin = 163 << 10,
                                          .sharedMemPerMultiprocessor = 164 << 10,
                                          .major = 8,
                                          .minor = 0,
                                          .warpSize = warpSize,
                                          .maxThreadsPerBlock = 1024,
                                          .maxThreadsDim = {1024, 1024, 64},
                                          .maxGridSize = {INT32_MAX, 65535, 65535},
                                          .multiProcessorCount = 2,
                                          .maxThreadsPerMultiProcessor = 2048,
                                          .maxBlocksPerMultiProcessor = 32,
                                          .regsPerBlock = 65536,
                                          .regsPerMultiprocessor = 65536,
                                          .l2CacheSize = 4 << 20,
                                          .unifiedAddressing = 1,
                                          .managedMemory = 1,
                                          .concurrentKernels = 1,
                                          .canMapHostMemory = 1,
                                          .memoryBusWidth = 5120,
                                          .textureAlignment = 512};
  return kDevice;
}

cudaError_t cudaPeekAtLastError() {
  has_unread_error = false;
  return last_error;
}
cudaError_t cudaGetLastError() {
  has_unread_error = false;
  return std::exchange(last_error, cudaSuccess);
}
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).text; }

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* device) { return answer(device, 0); }
cudaError_t cudaSetDevice(int device) {
  return device == 0 ? cudaSuccess : noted(cudaErrorInvalidDevice);
}
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaDeviceSetLimit(cudaLimit, size_t) { return cudaSuccess; }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device == 0) *properties = device_properties();
  return cudaSetDevice(device);
}

cudaError_t cudaMemGetInfo(size_t* available, size_t* total) {
  *available = *total = device_properties().totalGlobalMem;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const cudaDeviceProp& p = device_properties();
  const std::pair<cudaDeviceAttr, size_t> values[] = {
      {cudaDevAttrMaxThreadsPerBlock, p.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, p.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, p.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, p.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, p.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, p.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, p.maxGridSize[2]},
      {cudaDevAttrMaxSharedMemoryPerBlock, p.sharedMemPerBlock},
      {cudaDevAttrTotalConstantMemory, p.totalConstMem},
      {cudaDevAttrWarpSize, p.warpSize},
      {cudaDevAttrMaxRegistersPerBlock, p.regsPerBlock},
      {cudaDevAttrMultiProcessorCount, p.multiProcessorCount},
      {cudaDevAttrL2CacheSize, p.l2CacheSize},
      {cudaDevAttrMaxThreadsPerMultiProcessor, p.maxThreadsPerMultiProcessor},
      {cudaDevAttrComputeCapabilityMajor, p.major},
      {cudaDevAttrComputeCapabilityMinor, p.minor},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, p.sharedMemPerMultiprocessor},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, p.sharedMemPerBlockOptin},
      {cudaDevAttrMaxRegistersPerMultiprocessor, p.regsPerMultiprocessor},
      {cudaDevAttrUnifiedAddressing, p.unifiedAddressing},
      {cudaDevAttrManagedMemory, p.managedMemory},
      {cudaDevAttrCooperativeLaunch, p.cooperativeLaunch},
      {cudaDevAttrMemoryPoolsSupported, 1},
      {cudaDevAttrMaxBlocksPerMultiprocessor, p.maxBlocksPerMultiProcessor}};
  for (const auto& [name, known] : values) {
    if (name == attribute && device == 0) return answer(value, static_cast<int64_t>(known));
  }
  return noted(device == 0 ? cudaErrorInvalidValue : cudaErrorInvalidDevice);
}
