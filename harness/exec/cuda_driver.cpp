#include "exec/cuda_driver.hpp"

#include <dlfcn.h>

#include <string>

namespace tensorvet {
namespace {

constexpr unsigned kNonBlockingStream = 1;

}  // namespace

template <class... Arguments>
void CudaDriver::call(const char* name, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  if (!function) throw CudaError(std::string("the CUDA driver lacks ") + name, -1);
  const int code = function(arguments...);
  if (code == 0) return;
  const char* error = nullptr;
  using Namer = int (*)(int, const char**);
  if (const auto namer = reinterpret_cast<Namer>(dlsym(library_, "cuGetErrorName"))) {
    namer(code, &error);
  }
  throw CudaError(std::string(name) + " reports " + (error ? error : std::to_string(code)), code);
}

CudaDriver::CudaDriver() : library_(dlopen("libcuda.so.1", RTLD_NOW)) {
  if (!library_) throw CudaError("there is no CUDA driver (libcuda.so.1)", -1);
  int device = 0;
  void* context = nullptr;
  call("cuInit", 0U);
  call("cuDeviceGet", &device, 0);
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
  call("cuStreamCreate", &stream_, kNonBlockingStream);
}

std::byte* CudaDriver::allocate(size_t size) const {
  std::byte* memory = nullptr;
  call("cuMemAlloc_v2", &memory, size);
  return memory;
}

void CudaDriver::free(std::byte* memory) const { call("cuMemFree_v2", memory); }

void CudaDriver::fill(std::byte* memory, uint8_t value, size_t size) const {
  call("cuMemsetD8_v2", memory, value, size);
}

void CudaDriver::upload(std::byte* device, const std::byte* host, size_t size) const {
  call("cuMemcpyHtoD_v2", device, host, size);
}

void CudaDriver::download(std::byte* host, const std::byte* device, size_t size) const {
  call("cuMemcpyDtoH_v2", host, device, size);
}

void CudaDriver::synchronize() const { call("cuCtxSynchronize"); }

}  // namespace tensorvet
