#include "emulation/runtime/kernels.hpp"

#include <algorithm>
#include <map>

namespace tensorvet::emulation {

/// As translate/instrument.cpp writes it.
struct KernelRecord {
  const void* address;
  int64_t static_bytes;
  /// 0 without __launch_bounds__.
  int64_t bounds;
};

// The linker defines these two, if any source has a kernel.
extern "C" {
extern __attribute__((weak, visibility("hidden"))) const KernelRecord __start_tensorvet_kernels[];
extern __attribute__((weak, visibility("hidden"))) const KernelRecord __stop_tensorvet_kernels[];

bool tensorvet_probing = false;
}

namespace {

const void* probed = nullptr;

Kernel with_device_limits(const KernelRecord& record) {
  const cudaDeviceProp& device = device_properties();
  const int64_t most = device.maxThreadsPerBlock;
  return {
      record.static_bytes, record.bounds > 0 ? std::min(record.bounds, most) : most,
      std::max<int64_t>(static_cast<int64_t>(device.sharedMemPerBlock) - record.static_bytes, 0)};
}

Kernel& entry_of(const void* address) {
  static auto* const all = [] {
    auto* const kernels = new std::map<const void*, Kernel>;
    for (const KernelRecord* record = __start_tensorvet_kernels; record != __stop_tensorvet_kernels;
         ++record) {
      kernels->emplace(record->address, with_device_limits(*record));
    }
    return kernels;
  }();
  return all->try_emplace(address, with_device_limits({})).first->second;
}

}  // namespace

Kernel kernel_at(const void* address) { return entry_of(address); }

const void* kernel_of(const Threads& threads) {
  tensorvet_probing = true;
  threads.run(threads.closure);
  tensorvet_probing = false;
  return probed;
}

void tensorvet_kernel(int64_t, const void* address) noexcept { probed = address; }

}  // namespace tensorvet::emulation

using namespace tensorvet::emulation;

cudaError_t cudaFuncSetAttribute(const void* address, cudaFuncAttribute attribute, int value) {
  const Entry entry;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  Kernel& kernel = entry_of(address);
  const auto most = static_cast<int64_t>(device_properties().sharedMemPerBlockOptin);
  if (value < 0 || kernel.static_bytes + value > most) return noted(cudaErrorInvalidValue);
  kernel.dynamic_limit = value;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* address) {
  const Entry entry;
  const Kernel kernel = kernel_at(address);
  *attributes = {.sharedSizeBytes = static_cast<size_t>(kernel.static_bytes),
                 .maxThreadsPerBlock = static_cast<int>(kernel.most_threads),
                 .numRegs = 32,
                 .ptxVersion = 80,
                 .binaryVersion = 80,
                 .maxDynamicSharedSizeBytes = static_cast<int>(kernel.dynamic_limit),
                 .preferredShmemCarveout = -1};
  return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* address,
                                                          int threads, size_t dynamic_bytes) {
  constexpr size_t kReservedBytes = 1024;
  const Entry entry;
  if (!blocks || threads <= 0) return noted(cudaErrorInvalidValue);
  const Kernel kernel = kernel_at(address);
  const cudaDeviceProp& device = device_properties();
  *blocks = 0;
  if (threads > kernel.most_threads || dynamic_bytes > static_cast<size_t>(kernel.dynamic_limit))
    return cudaSuccess;
  const size_t bytes = kernel.static_bytes + dynamic_bytes + kReservedBytes;
  const int warps = (threads + warpSize - 1) / warpSize;
  *blocks = std::min({device.maxThreadsPerMultiProcessor / (warps * warpSize),
                      device.maxBlocksPerMultiProcessor,
                      static_cast<int>(device.sharedMemPerMultiprocessor / bytes)});
  return cudaSuccess;
}
