// Streams and events. Work is done as it is enqueued, so only their handles have any state.

#include <chrono>
#include <map>
#include <optional>

#include "emulation/runtime/state.hpp"

using namespace tensorvet::emulation;

namespace {

using Time = std::chrono::steady_clock::time_point;

uintptr_t last_handle = 0x1000;

/// With the time at which an event was recorded. Never destroyed, as for memory.
std::map<const void*, std::optional<Time>>& handles() {
  static auto* const all = new std::map<const void*, std::optional<Time>>;
  return *all;
}

template <class Handle>
cudaError_t create(Handle* handle) {
  const Entry entry;
  if (!handle) return noted(cudaErrorInvalidValue);
  *handle = reinterpret_cast<Handle>(++last_handle);
  handles().emplace(*handle, std::nullopt);
  return cudaSuccess;
}

cudaError_t require(const void* handle) {
  const Entry entry;
  return handles().contains(handle) ? cudaSuccess : noted(cudaErrorInvalidResourceHandle);
}

cudaError_t destroy(const void* handle) {
  const Entry entry;
  return handles().erase(handle) != 0 ? cudaSuccess : noted(cudaErrorInvalidResourceHandle);
}

}  // namespace

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return create(stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return create(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return create(stream);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy(stream); }

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  const bool built_in = !stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread;
  return built_in ? cudaSuccess : require(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return cudaStreamQuery(stream); }

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  const cudaError_t error = cudaStreamQuery(stream);
  return error ? error : require(event);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  const cudaError_t error = cudaStreamQuery(stream);
  if (!error) function(data);
  return error;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return create(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return create(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy(event); }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return require(event); }
cudaError_t cudaEventQuery(cudaEvent_t event) { return require(event); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Entry entry;
  const cudaError_t error = cudaStreamWaitEvent(stream, event);
  if (!error) handles()[event] = Time::clock::now();
  return error;
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const Entry entry;
  if (require(start) || require(end) || !handles()[start] || !handles()[end]) {
    return noted(cudaErrorInvalidResourceHandle);
  }
  *milliseconds =
      std::chrono::duration<float, std::milli>(*handles()[end] - *handles()[start]).count();
  return cudaSuccess;
}
