#include "emulation/runtime/streams.hpp"

#include <algorithm>
#include <list>
#include <utility>
#include <vector>

#include "emulation/runtime/grid.hpp"

namespace tensorvet::emulation {
namespace {

struct Stream {
  unsigned flags = cudaStreamDefault;
  bool destroyed = false;
  /// By PyTorch's record_stream().
  bool is_recorded = false;
  Clock clock;
  std::list<Work> pending;
};

struct Streams {
  std::map<cudaStream_t, Stream> all{{cudaStreamLegacy, {}}, {cudaStreamPerThread, {}}};
  std::map<cudaEvent_t, Marker> events;
  Clock host;
  bool asked = false;
  uint64_t last_work = 0;
  uintptr_t last_handle = 0x1000;
  /// PyTorch's.
  cudaStream_t current = nullptr;
};

/// Never destroyed, since a plug-in may use a stream in its own static destructors.
Streams& streams() {
  static auto* const state = new Streams;
  return *state;
}

cudaStream_t named(cudaStream_t stream) { return stream ? stream : cudaStreamLegacy; }

Stream& stream_at(cudaStream_t stream) { return streams().all.at(named(stream)); }

/// PyTorch's own operators run at once here, where a device would run them on the current stream.
/// So whatever that stream waits for must run at once too.
bool keeps_pace_with_host(cudaStream_t stream) {
  return !in_call || (takes_host_tensors &&
                      (stream == streams().current || flags_of(stream) != cudaStreamNonBlocking));
}

void run_all_of(const Clock& clock);

void run_first(Stream& stream) {
  const Work work = std::move(stream.pending.front());
  stream.pending.pop_front();
  --pending_work;
  run_all_of(work.clock);
  running_work = &work;
  work.run();
  running_work = nullptr;
}

/// The stream, if it has yet to run the work of that number.
Stream* still_before(cudaStream_t handle, uint64_t number) {
  const auto found = streams().all.find(handle);
  if (found == streams().all.end()) return nullptr;
  Stream& stream = found->second;
  return !stream.pending.empty() && stream.pending.front().number <= number ? &stream : nullptr;
}

void run_all_of(const Clock& clock) {
  // A host function may free a tensor, and so have the harness wait.
  if (running_work) return;
  for (const auto& [handle, number] : clock.last) {
    while (Stream* const stream = still_before(handle, number)) run_first(*stream);
  }
}

}  // namespace

void Clock::join(const Clock& other) {
  for (const auto& [stream, number] : other.last) {
    uint64_t& own = last[stream];
    own = std::max(own, number);
  }
}

bool Clock::includes(cudaStream_t stream, uint64_t number) const {
  const auto found = last.find(stream);
  return found != last.end() && found->second >= number;
}

cudaStream_t create_stream(unsigned flags) {
  const auto handle = reinterpret_cast<cudaStream_t>(++streams().last_handle);
  streams().all[handle].flags = flags;
  return handle;
}

void destroy_stream(cudaStream_t stream) {
  stream_at(stream).destroyed = true;
  if (!in_call) forget_order();
}

bool is_stream(cudaStream_t stream) {
  const auto found = streams().all.find(named(stream));
  return found != streams().all.end() && !found->second.destroyed;
}

unsigned flags_of(cudaStream_t stream) { return stream_at(stream).flags; }

Clock clock_of(cudaStream_t stream) {
  Clock clock = streams().host;
  clock.join(stream_at(stream).clock);
  // The default stream and those without cudaStreamNonBlocking wait for each other.
  if (flags_of(stream) == cudaStreamNonBlocking) return clock;
  for (const auto& [handle, other] : streams().all) {
    const bool is_default = handle == cudaStreamLegacy || named(stream) == cudaStreamLegacy;
    if (is_default && other.flags != cudaStreamNonBlocking) clock.join(other.clock);
  }
  return clock;
}

void enqueue(cudaStream_t stream, std::function<void()> run, void* enqueued_at) {
  Stream& own = stream_at(stream);
  const uint64_t number = ++streams().last_work;
  own.clock = clock_of(stream);
  own.clock.last[named(stream)] = number;
  own.pending.push_back({named(stream), number, own.clock, std::move(run), enqueued_at});
  ++pending_work;
  if (keeps_pace_with_host(stream)) return wait_for_nothing_but({stream});
  if (!settings.interrupts || settings.stop == Settings::Stop::kAtRaces) run_all_of(own.clock);
}

void make_wait(cudaStream_t stream, const Clock& clock) {
  stream_at(stream).clock.join(clock);
  if (keeps_pace_with_host(stream)) wait_for_nothing_but({stream});
}

const Clock& host_clock() { return streams().host; }

bool has_run(const Clock& clock) {
  return std::ranges::none_of(
      clock.last, [](const auto& entry) { return still_before(entry.first, entry.second); });
}

void wait_for(const Clock& clock) {
  if (running_work) return;
  std::vector<Stream*> busy;
  for (auto& [handle, stream] : streams().all) {
    if (!stream.pending.empty()) busy.push_back(&stream);
  }
  for (Sequence order(std::max<size_t>(busy.size(), 1)); !has_run(clock);) {
    Stream& stream = *busy[order.next()];
    while (!stream.pending.empty() && !has_run(clock)) run_first(stream);
  }
  streams().host.join(clock);
}

bool poll(const Clock& clock) {
  bool& asked = streams().asked;
  if (!has_run(clock) && !std::exchange(asked, !asked)) return false;
  wait_for(clock);
  return true;
}

void wait_for_device() {
  if (running_work) return;
  Clock everything;
  for (const auto& [handle, stream] : streams().all) everything.join(stream.clock);
  wait_for(everything);
  // The search for a race needs to know what the host has waited for.
  if (settings.stop != Settings::Stop::kAtRaces) forget_order();
}

void forget_order() {
  Streams& state = streams();
  std::erase_if(state.all, [](const auto& entry) { return entry.second.destroyed; });
  state.host = {};
  state.asked = false;
  for (auto& [handle, stream] : state.all) stream.clock = {};
  for (auto& [handle, event] : events()) event.clock = {};
}

std::map<cudaEvent_t, Marker>& events() { return streams().events; }

void wait_for_nothing_but(std::initializer_list<cudaStream_t> wanted) {
  if (running_work) return;
  for (cudaStream_t stream : wanted) {
    const Clock clock = clock_of(stream);
    run_all_of(clock);
    streams().host.join(clock);
  }
}

void keep_memory_for(cudaStream_t stream) {
  const Entry entry;
  if (is_stream(stream)) stream_at(stream).is_recorded = true;
}

void finish_recorded_streams() {
  for (auto& [handle, stream] : streams().all) {
    if (stream.is_recorded) run_all_of(stream.clock);
  }
}

cudaStream_t current_stream() { return streams().current; }

void set_current_stream(cudaStream_t stream) {
  const Entry entry;
  streams().current = stream;
  if (is_stream(stream)) wait_for_nothing_but({stream});
}

}  // namespace tensorvet::emulation
