// The functions of the runtime API that allocate, copy and set.

#include <algorithm>
#include <cstring>

#include "emulation/runtime/memory.hpp"
#include "emulation/runtime/races.hpp"
#include "emulation/runtime/streams.hpp"

using namespace tensorvet::emulation;

namespace {

constexpr size_t kAllocationAlignment = 256;
constexpr size_t kPitchAlignment = 512;
/// A driver holds so much of a copy from pageable memory itself, and waits for a larger one.
constexpr size_t kStagedBytes = size_t{1} << 20;

cudaError_t allocate_for(Region::Users users, void** memory, size_t size) {
  const Entry entry;
  if (!memory) return noted(cudaErrorInvalidValue);
  const Region* const region =
      size == 0 ? nullptr : allocate(size, kAllocationAlignment, Memory::kAllocation, users);
  *memory = region ? region->start : nullptr;
  return region || size == 0 ? cudaSuccess : noted(cudaErrorMemoryAllocation);
}

/// Host memory is pinned if CUDA has allocated it, and pageable otherwise.
enum class Place : uint8_t { kDevice, kPinned, kPageable };

/// `said` is where the kind of a copy says that it lies. Only that tells a __device__ variable from
/// one of the host.
Place place_of(const void* address, Place said) {
  const Region* const region = region_at(address);
  if (!region) return is_static(address) || !knows_device_memory() ? said : Place::kPageable;
  if (region->users == Region::Users::kBoth) return Place::kPinned;
  return region->users == Region::Users::kKernels ? Place::kDevice : Place::kPageable;
}

/// `height` rows of `width` bytes.
struct Rows {
  const void* start;
  size_t pitch;
  size_t width;
  size_t height;

  std::byte* operator[](size_t row) const {
    return static_cast<std::byte*>(const_cast<void*>(start)) + row * pitch;
  }
  /// A device refuses a copy that leaves its allocation, or worse. Either way it is a fault.
  void check(bool writes) const {
    check_range(start, (height - 1) * pitch + width, writes, Side::kRuntime);
  }
  void use(Access access) const {
    check(access == Access::kWrite);
    for (size_t row = 0; row < height; ++row) look_for_stream_race((*this)[row], width, access);
  }
  void copy_from(const Rows& from) const {
    for (size_t row = 0; row < height; ++row) std::memmove((*this)[row], from[row], width);
  }
};

/// How a function of the API was called.
struct Call {
  void* return_address;
  cudaStream_t stream = nullptr;
  /// Its name lacks Async. Even so, it may not wait for work that stays on the device.
  bool is_synchronous = false;
};

cudaError_t copy(Rows to, Rows from, cudaMemcpyKind kind, Call call) {
  const Entry entry;
  if (!is_stream(call.stream)) return noted(cudaErrorInvalidResourceHandle);
  if (to.width > to.pitch || to.width > from.pitch) return noted(cudaErrorInvalidPitchValue);
  if (to.width == 0 || to.height == 0) return cudaSuccess;
  const auto said = [&](cudaMemcpyKind one_way) {
    return kind == one_way || kind == cudaMemcpyDeviceToDevice ? Place::kDevice : Place::kPageable;
  };
  const Place target = place_of(to.start, said(cudaMemcpyHostToDevice));
  const Place source = place_of(from.start, said(cudaMemcpyDeviceToHost));
  from.check(false);
  to.check(true);
  if (!to.start || !from.start ||
      (target == Place::kPageable && said(cudaMemcpyHostToDevice) == Place::kDevice) ||
      (source == Place::kPageable && said(cudaMemcpyDeviceToHost) == Place::kDevice)) {
    return noted(cudaErrorInvalidValue);
  }
  const size_t size = to.width * to.height;
  const bool waits =
      target == Place::kPageable || (source == Place::kPageable && size > kStagedBytes) ||
      (call.is_synchronous && (source != Place::kDevice || target != Place::kDevice));
  std::vector<std::byte> staged(source == Place::kPageable && !waits ? size : 0);
  const auto rows_of = [to](const std::vector<std::byte>& bytes) {
    return Rows{bytes.data(), to.width, to.width, to.height};
  };
  if (!staged.empty()) rows_of(staged).copy_from(from);
  enqueue(
      call.stream,
      [to, from, rows_of, staged = std::move(staged)] {
        if (staged.empty()) from.use(Access::kRead);
        to.use(Access::kWrite);
        to.copy_from(staged.empty() ? from : rows_of(staged));
      },
      call.return_address);
  if (waits) wait_for_stream(call.stream);
  return cudaSuccess;
}

cudaError_t set(Rows rows, int value, Call call) {
  const Entry entry;
  if (!is_stream(call.stream)) return noted(cudaErrorInvalidResourceHandle);
  if (rows.width == 0 || rows.height == 0) return cudaSuccess;
  const Place place = place_of(rows.start, Place::kDevice);
  rows.check(true);
  if (!rows.start || rows.width > rows.pitch || place == Place::kPageable)
    return noted(cudaErrorInvalidValue);
  largest_fill = std::max(largest_fill, rows.width * rows.height);
  enqueue(
      call.stream,
      [rows, value] {
        rows.use(Access::kWrite);
        for (size_t row = 0; row < rows.height; ++row) std::memset(rows[row], value, rows.width);
      },
      call.return_address);
  if (call.is_synchronous && place == Place::kPinned) wait_for_stream(call.stream);
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaMalloc(void** memory, size_t size) {
  return allocate_for(Region::Users::kKernels, memory, size);
}

cudaError_t cudaMallocAsync(void** memory, size_t size, cudaStream_t stream) {
  const Entry entry;
  return is_stream(stream) ? cudaMalloc(memory, size) : noted(cudaErrorInvalidResourceHandle);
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

cudaError_t cudaHostRegister(void* memory, size_t size, unsigned) {
  has_unknown_memory = true;
  return memory && size != 0 ? cudaSuccess : noted(cudaErrorInvalidValue);
}
cudaError_t cudaHostUnregister(void*) { return cudaDeviceSynchronize(); }

cudaError_t cudaFree(void* memory) {
  const Entry entry;
  if (!memory) return cudaSuccess;
  wait_for_device();
  return release(memory, Memory::kAllocation) ? cudaSuccess : noted(cudaErrorInvalidValue);
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  const Entry entry;
  if (!is_stream(stream)) return noted(cudaErrorInvalidResourceHandle);
  if (!memory) return cudaSuccess;
  const Region* const region = region_at(memory);
  if (!region || region->start != memory || region->freed || region->memory != Memory::kAllocation)
    return noted(cudaErrorInvalidValue);
  enqueue(
      stream,
      [memory] {
        if (!release(memory, Memory::kAllocation))
          stop(report_of(Event::kUseAfterFree, memory, true));
      },
      __builtin_return_address(0));
  return cudaSuccess;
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

cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind kind) {
  return copy({to, size, size, 1}, {from, size, size, 1}, kind,
              {__builtin_return_address(0), nullptr, true});
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return copy({to, size, size, 1}, {from, size, size, 1}, kind,
              {__builtin_return_address(0), stream});
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, cudaMemcpyKind kind) {
  return copy({to, to_pitch, width, height}, {from, from_pitch, width, height}, kind,
              {__builtin_return_address(0), nullptr, true});
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return copy({to, to_pitch, width, height}, {from, from_pitch, width, height}, kind,
              {__builtin_return_address(0), stream});
}

cudaError_t cudaMemset(void* memory, int value, size_t size) {
  return set({memory, size, size, 1}, value, {__builtin_return_address(0), nullptr, true});
}

cudaError_t cudaMemsetAsync(void* memory, int value, size_t size, cudaStream_t stream) {
  return set({memory, size, size, 1}, value, {__builtin_return_address(0), stream});
}

cudaError_t cudaMemset2D(void* memory, size_t pitch, int value, size_t width, size_t height) {
  return set({memory, pitch, width, height}, value, {__builtin_return_address(0), nullptr, true});
}

cudaError_t cudaMemset2DAsync(void* memory, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return set({memory, pitch, width, height}, value, {__builtin_return_address(0), stream});
}

void tensorvet::emulation::take_host_tensors() { takes_host_tensors = true; }

void* tensorvet::emulation::allocate_tensor(size_t size) {
  const Entry entry;
  if (!in_call || size == 0 || has_too_many_allocations()) return nullptr;
  const Region* const region =
      allocate(size, kAllocationAlignment, Memory::kOwnTensor, Region::Users::kBoth);
  return region ? region->start : nullptr;
}

bool tensorvet::emulation::release_tensor(void* memory) {
  const Entry entry;
  if (pending_work != 0) finish_recorded_streams();
  return release(memory, Memory::kOwnTensor);
}
