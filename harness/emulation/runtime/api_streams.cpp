// The functions of the runtime API for streams and events.

#include <chrono>

#include "emulation/runtime/streams.hpp"

using namespace tensorvet::emulation;

namespace {

cudaError_t bad_handle() { return noted(cudaErrorInvalidResourceHandle); }

template <class Body>
cudaError_t with_stream(cudaStream_t stream, Body body) {
  const Entry entry;
  if (!is_stream(stream)) return bad_handle();
  body();
  return cudaSuccess;
}

cudaError_t query(const Clock& clock) { return poll(clock) ? cudaSuccess : cudaErrorNotReady; }

template <class Function>
cudaError_t enqueue_for_host(cudaStream_t stream, Function function) {
  return with_stream(stream, [&] {
    enqueue(stream, [function] {
      if (in_call) side = Side::kHost;
      function();
      side = Side::kRuntime;
    });
  });
}

}  // namespace

cudaError_t cudaDeviceSynchronize() { return with_stream(nullptr, wait_for_device); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const Entry entry;
  if (!stream || flags > cudaStreamNonBlocking) return noted(cudaErrorInvalidValue);
  *stream = create_stream(flags);
  return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  if (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread) return bad_handle();
  return with_stream(stream, [&] { destroy_stream(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return with_stream(stream, [&] { *flags = flags_of(stream); });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int* priority) {
  return with_stream(stream, [&] { *priority = 0; });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least) *least = 0;
  if (greatest) *greatest = -5;
  return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return with_stream(stream, [&] { *status = cudaStreamCaptureStatusNone; });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  const Entry entry;
  return is_stream(stream) ? query(clock_of(stream)) : bad_handle();
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return with_stream(stream, [&] { wait_for_stream(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  const Entry entry;
  if (!events().contains(event)) return bad_handle();
  return with_stream(stream, [&] { make_wait(stream, events()[event].clock); });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return enqueue_for_host(stream, [=] { function(data); });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data,
                                  unsigned) {
  return enqueue_for_host(stream, [=] { callback(stream, cudaSuccess, data); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  static uintptr_t last_handle = 0;
  const Entry entry;
  if (!event) return noted(cudaErrorInvalidValue);
  *event = reinterpret_cast<cudaEvent_t>(++last_handle);
  events()[*event].flags = flags;
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const Entry entry;
  return events().erase(event) != 0 ? cudaSuccess : bad_handle();
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const Entry entry;
  if (!events().contains(event)) return bad_handle();
  return with_stream(stream, [&] {
    // It is work on the stream, so the default stream's rule holds for it.
    make_wait(stream, clock_of(stream));
    events()[event].clock = clock_of(stream);
    events()[event].time = std::chrono::steady_clock::now();
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const Entry entry;
  if (!events().contains(event)) return bad_handle();
  wait_for(events()[event].clock);
  return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  const Entry entry;
  return events().contains(event) ? query(events()[event].clock) : bad_handle();
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const Entry entry;
  for (cudaEvent_t event : {start, end}) {
    const auto found = events().find(event);
    if (found == events().end() || !found->second.time ||
        (found->second.flags & cudaEventDisableTiming) != 0) {
      return bad_handle();
    }
    if (!has_run(found->second.clock)) return cudaErrorNotReady;
  }
  *milliseconds =
      std::chrono::duration<float, std::milli>(*events()[end].time - *events()[start].time).count();
  return cudaSuccess;
}
