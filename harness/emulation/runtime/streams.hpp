#pragma once

// The order of work on streams. During a call, a launch or a copy runs only when the host waits.
// The streams then take turns in the order that the settings ask for, until that wait is over. So
// work that lacks a wait runs too early in some order.

#include <chrono>
#include <functional>
#include <initializer_list>
#include <map>
#include <optional>

#include "emulation/runtime/state.hpp"

namespace tensorvet::emulation {

/// A vector clock: for each stream, the number of its last work that comes before some moment.
struct Clock {
  std::map<cudaStream_t, uint64_t> last;

  void join(const Clock& other);
  bool includes(cudaStream_t stream, uint64_t number) const;
};

struct Work {
  cudaStream_t stream;
  /// Work is numbered in the order in which it is enqueued, from 1 on.
  uint64_t number;
  /// Itself, and all that must run before it.
  Clock clock;
  std::function<void()> run;
  /// Null for a kernel, whose threads have stacks of their own.
  void* enqueued_at;
};

/// What an event has recorded, and when.
struct Marker {
  unsigned flags;
  Clock clock;
  std::optional<std::chrono::steady_clock::time_point> time;
};

inline const Work* running_work = nullptr;
/// How much has been enqueued and has not run.
inline size_t pending_work = 0;

// All of these need an Entry, and a stream that exists.

cudaStream_t create_stream(unsigned flags);
/// Its work still runs.
void destroy_stream(cudaStream_t stream);
bool is_stream(cudaStream_t stream);
unsigned flags_of(cudaStream_t stream);
std::map<cudaEvent_t, Marker>& events();

void enqueue(cudaStream_t stream, std::function<void()> run, void* enqueued_at = nullptr);
/// What new work on the stream would come after.
Clock clock_of(cudaStream_t stream);
void make_wait(cudaStream_t stream, const Clock& clock);
/// What the host has waited for.
const Clock& host_clock();
bool has_run(const Clock& clock);

void wait_for(const Clock& clock);
/// False for work that has not run, but the next time that the host asks for any, it waits.
bool poll(const Clock& clock);
inline void wait_for_stream(cudaStream_t stream) { wait_for(clock_of(stream)); }
void wait_for_device();
/// Once all work has run. To the harness, a clock that outlives its call would look like a leak.
void forget_order();
/// Runs the work for which PyTorch would keep a tensor that is freed.
void finish_recorded_streams();
/// Runs no work that those streams do not wait for.
void wait_for_nothing_but(std::initializer_list<cudaStream_t> streams);

}  // namespace tensorvet::emulation
