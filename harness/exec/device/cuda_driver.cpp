#include "exec/device/cuda_driver.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <string>
#include <utility>

namespace tensorvet {
namespace {

constexpr const char* kDriverName = "libcuda.so.1";

// As cuda.h has them.
constexpr unsigned kNonBlockingStream = 1;
constexpr int kVirtualMemoryAttribute = 102;
constexpr unsigned long long kNoFlags = 0;
struct MemoryLocation {
  int type = 1;  // A device.
  int id;
};
struct AllocationProperties {
  int type = 1;  // Pinned.
  int handle_types = 0;
  MemoryLocation location;
  void* windows_handle = nullptr;
  unsigned char flags[8] = {};
};
struct AccessDescription {
  MemoryLocation location;
  int flags = 3;  // Read and write.
};

template <class... Arguments>
int try_call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function ? function(arguments...) : CudaError::kBrokenDriver;
}

void require_success(void* library, const char* name, int code) {
  if (code == 0) return;
  if (code == CudaError::kBrokenDriver)
    throw CudaError(std::string("the CUDA driver lacks ") + name, code);
  const char* error = nullptr;
  try_call(library, "cuGetErrorName", code, &error);
  throw CudaError(std::string(name) + " reports " + (error ? error : std::to_string(code)), code);
}

template <class... Arguments>
void call_driver(void* library, const char* name, Arguments... arguments) {
  require_success(library, name, try_call(library, name, arguments...));
}

void* open_driver() {
  if (void* const library = dlopen(kDriverName, RTLD_NOW)) return library;
  // The loader's text starts with a path once it has found a file.
  const std::string why = dlerror();
  if (!why.starts_with(kDriverName))
    throw CudaError("the CUDA driver does not load: " + why, CudaError::kBrokenDriver);
  throw CudaError(std::string("there is no CUDA driver (") + kDriverName + ")",
                  CudaError::kNoDriver);
}

/// Null unless something has loaded it. To ask costs a search, so only new libraries lead to one.
void* loaded_driver() {
  static void* library = nullptr;
  static unsigned long long libraries_seen = 0;
  if (library) return library;
  unsigned long long libraries = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* count) {
        *static_cast<unsigned long long*>(count) = info->dlpi_adds;
        return 1;
      },
      &libraries);
  if (std::exchange(libraries_seen, libraries) != libraries)
    library = dlopen(kDriverName, RTLD_NOW | RTLD_NOLOAD);
  return library;
}

}  // namespace

CudaDriver::CudaDriver() : library_(open_driver()) {
  void* context = nullptr;
  call_driver(library_, "cuInit", 0U);
  call_driver(library_, "cuDeviceGet", &device_, 0);
  call_driver(library_, "cuDevicePrimaryCtxRetain", &context, device_);
  call_driver(library_, "cuCtxSetCurrent", context);
  call_driver(library_, "cuStreamCreate", &stream_, kNonBlockingStream);
  int has_virtual_memory = 0;
  try_call(library_, "cuDeviceGetAttribute", &has_virtual_memory, kVirtualMemoryAttribute, device_);
  if (has_virtual_memory == 0 || !dlsym(library_, "cuMemAddressReserve")) return;
  const AllocationProperties properties{.location = {.id = device_}};
  call_driver(library_, "cuMemGetAllocationGranularity", &granule_, &properties, 0);
}

std::byte* CudaDriver::allocate(size_t size) const {
  std::byte* memory = nullptr;
  call_driver(library_, "cuMemAlloc_v2", &memory, size);
  return memory;
}

void CudaDriver::free(std::byte* memory) const { call_driver(library_, "cuMemFree_v2", memory); }

void CudaDriver::fill(std::byte* memory, uint8_t value, size_t size) const {
  call_driver(library_, "cuMemsetD8_v2", memory, value, size);
}

void CudaDriver::upload(std::byte* device, const std::byte* host, size_t size) const {
  call_driver(library_, "cuMemcpyHtoD_v2", device, host, size);
}

void CudaDriver::download(std::byte* host, const std::byte* device, size_t size) const {
  call_driver(library_, "cuMemcpyDtoH_v2", host, device, size);
}

void CudaDriver::synchronize() const { call_driver(library_, "cuCtxSynchronize"); }

std::byte* CudaDriver::reserve(size_t size) const {
  std::byte* start = nullptr;
  call_driver(library_, "cuMemAddressReserve", &start, size, granule_, static_cast<void*>(nullptr),
              kNoFlags);
  return start;
}

void CudaDriver::map(std::byte* address) const {
  const AllocationProperties properties{.location = {.id = device_}};
  const AccessDescription access{properties.location};
  unsigned long long handle = 0;
  call_driver(library_, "cuMemCreate", &handle, granule_, &properties, kNoFlags);
  const int mapped = try_call(library_, "cuMemMap", address, granule_, size_t{0}, handle, kNoFlags);
  // The memory stays for as long as it is mapped.
  call_driver(library_, "cuMemRelease", handle);
  require_success(library_, "cuMemMap", mapped);
  const int opened = try_call(library_, "cuMemSetAccess", address, granule_, &access, size_t{1});
  if (opened != 0) unmap(address);
  require_success(library_, "cuMemSetAccess", opened);
}

void CudaDriver::unmap(std::byte* address) const {
  call_driver(library_, "cuMemUnmap", address, granule_);
}

void check_cuda_contexts() {
  void* const library = loaded_driver();
  int devices = 0;
  // This fails until something has initialised the driver.
  if (!library || try_call(library, "cuDeviceGetCount", &devices) != 0) return;
  for (int ordinal = 0; ordinal < devices; ++ordinal) {
    int device = 0;
    unsigned flags = 0;
    int active = 0;
    call_driver(library, "cuDeviceGet", &device, ordinal);
    call_driver(library, "cuDevicePrimaryCtxGetState", device, &flags, &active);
    if (active == 0) continue;
    void* context = nullptr;
    call_driver(library, "cuDevicePrimaryCtxRetain", &context, device);
    call_driver(library, "cuCtxPushCurrent_v2", context);
    call_driver(library, "cuCtxSynchronize");
    call_driver(library, "cuCtxPopCurrent_v2", &context);
    call_driver(library, "cuDevicePrimaryCtxRelease_v2", device);
  }
}

}  // namespace tensorvet
