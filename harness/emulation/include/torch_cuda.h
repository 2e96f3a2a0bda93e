// Stands in for those headers of c10/cuda and ATen/cuda that need PyTorch's CUDA libraries.
#pragma once

#include <ATen/Context.h>
#include <c10/core/Allocator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/Stream.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/util/Exception.h>
#include <c10/util/Logging.h>
#include <c10/util/irange.h>

#include <utility>

#include "cuda.h"
#include "stand_in.h"

#define C10_CUDA_CHECK(...) ::c10::cuda::check(__VA_ARGS__)
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define C10_CUDA_ERROR_HANDLED(...) __VA_ARGS__
#define C10_CUDA_CLEAR_ERROR() static_cast<void>(cudaGetLastError())
#define C10_CUDA_IGNORE_ERROR(...) ((__VA_ARGS__) != cudaSuccess ? C10_CUDA_CLEAR_ERROR() : void())
#define C10_CUDA_CHECK_WARN C10_CUDA_IGNORE_ERROR
#define TORCH_DSA_KERNEL_LAUNCH(kernel, blocks, threads, bytes, stream, ...) \
  do {                                                                       \
    kernel<<<blocks, threads, bytes, stream>>>(__VA_ARGS__, nullptr, 0);     \
    C10_CUDA_KERNEL_LAUNCH_CHECK();                                          \
  } while (0)

// Hidden, since each extension in a process has an emulation of its own.
#pragma GCC visibility push(hidden)

namespace c10::cuda {

inline void check(cudaError_t error) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  TORCH_CHECK(false, "CUDA error: ", cudaGetErrorString(error));
}

inline DeviceIndex device_count() noexcept { return 1; }
inline DeviceIndex current_device() { return 0; }
inline cudaError_t GetDevice(DeviceIndex* device) { return *device = 0, cudaSuccess; }
inline cudaError_t SetDevice(DeviceIndex device) { return cudaSetDevice(device); }
inline void set_device(DeviceIndex device) { check(SetDevice(device)); }
inline void device_synchronize() { check(cudaDeviceSynchronize()); }
inline void stream_synchronize(cudaStream_t stream) { check(cudaStreamSynchronize(stream)); }
inline void memcpy_and_sync(void* to, const void* from, int64_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  check(cudaMemcpyAsync(to, from, size, kind, stream));
  stream_synchronize(stream);
}

/// Its id is its handle.
class CUDAStream {
 public:
  enum Unchecked { UNCHECKED };
  explicit CUDAStream(Stream stream) : stream_(stream) {}
  CUDAStream(Unchecked, Stream stream) : stream_(stream) {}

  bool operator==(const CUDAStream& other) const { return stream_ == other.stream_; }
  bool operator!=(const CUDAStream& other) const { return stream_ != other.stream_; }
  operator cudaStream_t() const { return stream(); }
  operator Stream() const { return stream_; }
  cudaStream_t stream() const { return reinterpret_cast<cudaStream_t>(id()); }
  Stream unwrap() const { return stream_; }
  StreamId id() const { return stream_.id(); }
  Device device() const { return stream_.device(); }
  DeviceIndex device_index() const { return stream_.device_index(); }
  DeviceType device_type() const { return DeviceType::CUDA; }
  int priority() const { return 0; }
  bool is_capturing() const { return false; }
  bool query() const { return cudaStreamQuery(stream()) == cudaSuccess; }
  void synchronize() const { stream_synchronize(stream()); }

 private:
  Stream stream_;
};

inline CUDAStream getStreamFromExternal(cudaStream_t stream, DeviceIndex) {
  return CUDAStream(Stream(Stream::UNSAFE, Device(kCUDA, 0), reinterpret_cast<StreamId>(stream)));
}
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return getStreamFromExternal({}, 0); }
inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) {
  return getStreamFromExternal(tensorvet::emulation::current_stream(), 0);
}
inline void setCurrentCUDAStream(CUDAStream stream) {
  tensorvet::emulation::set_current_stream(stream);
}
inline CUDAStream getStreamFromPool(int /*priority*/ = 0, DeviceIndex = -1) {
  static cudaStream_t pool[32];
  static unsigned taken = 0;
  cudaStream_t& stream = pool[taken++ % 32];
  if (!stream) check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return getStreamFromExternal(stream, 0);
}

class CUDAEvent {
 public:
  CUDAEvent(unsigned flags = cudaEventDisableTiming) {
    check(cudaEventCreateWithFlags(&event_, flags));
  }
  CUDAEvent(CUDAEvent&& other) noexcept : event_(std::exchange(other.event_, nullptr)) {}
  CUDAEvent& operator=(CUDAEvent&& other) noexcept {
    std::swap(event_, other.event_);
    return *this;
  }
  ~CUDAEvent() {
    if (event_) cudaEventDestroy(event_);
  }

  operator cudaEvent_t() const { return event_; }
  cudaEvent_t event() const { return event_; }
  void record(const CUDAStream& stream = getCurrentCUDAStream()) {
    check(cudaEventRecord(event_, stream));
  }
  void block(const CUDAStream& stream) { check(cudaStreamWaitEvent(stream, event_)); }
  bool query() const { return cudaEventQuery(event_) == cudaSuccess; }
  void synchronize() const { check(cudaEventSynchronize(event_)); }
  float elapsed_time(const CUDAEvent& later) const {
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, event_, later.event_));
    return milliseconds;
  }

 private:
  cudaEvent_t event_ = nullptr;
};

namespace CUDACachingAllocator {
inline Allocator* get() { return GetAllocator(kCPU); }
inline void* raw_alloc(size_t size) { return get()->raw_allocate(size); }
inline void* raw_alloc_with_stream(size_t size, cudaStream_t) { return raw_alloc(size); }
inline void raw_delete(void* memory) { get()->raw_deallocate(memory); }
inline void recordStream(const DataPtr&, CUDAStream stream) {
  tensorvet::emulation::keep_memory_for(stream);
}
inline void emptyCache() {}
}  // namespace CUDACachingAllocator

enum class CaptureStatus : int { None, Active, Invalidated };
inline CaptureStatus currentStreamCaptureStatusMayInitCtx() { return CaptureStatus::None; }
inline CaptureStatus currentStreamCaptureStatus() { return CaptureStatus::None; }

namespace impl {

/// PyTorch's own guards of devices and streams are built on this.
struct CUDAGuardImpl final : c10::impl::DeviceGuardImplInterface {
  static constexpr DeviceType static_type = DeviceType::CUDA;
  CUDAGuardImpl() = default;
  explicit CUDAGuardImpl(DeviceType) {}

  DeviceType type() const override { return static_type; }
  Device getDevice() const override { return {static_type, 0}; }
  void setDevice(Device device) const override { set_device(device.index()); }
  void uncheckedSetDevice(Device) const noexcept override {}
  Device exchangeDevice(Device device) const override { return setDevice(device), getDevice(); }
  Stream getStream(Device) const noexcept override { return getCurrentCUDAStream(); }
  Stream getDefaultStream(Device) const override { return getDefaultCUDAStream(); }
  Stream exchangeStream(Stream stream) const noexcept override {
    const Stream before = getCurrentCUDAStream();
    setCurrentCUDAStream(CUDAStream(stream));
    return before;
  }
  void synchronizeStream(const Stream& stream) const override { CUDAStream(stream).synchronize(); }
  // Not every release declares this one.
  void* getStreamNativeHandle(const Stream stream) const { return CUDAStream(stream).stream(); }
  /// Autograd would start a thread for each.
  DeviceIndex deviceCount() const noexcept override { return 0; }
};

}  // namespace impl
}  // namespace c10::cuda

namespace at::cuda {

inline cudaDeviceProp* getDeviceProperties(c10::DeviceIndex device) {
  static cudaDeviceProp properties;
  c10::cuda::check(cudaGetDeviceProperties(&properties, device < 0 ? 0 : device));
  return &properties;
}
inline cudaDeviceProp* getCurrentDeviceProperties() { return getDeviceProperties(0); }
inline c10::Allocator* getCUDADeviceAllocator() { return c10::cuda::CUDACachingAllocator::get(); }
inline int warp_size() { return warpSize; }
inline int64_t getNumGPUs() { return 1; }
inline bool is_available() { return true; }

}  // namespace at::cuda

#pragma GCC visibility pop
