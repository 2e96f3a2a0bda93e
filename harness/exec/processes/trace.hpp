#pragma once

// The stack of a worker, from its signal handler to the supervisor.

#include <atomic>
#include <csignal>
#include <span>
#include <string_view>

#include "core/verdicts/stack.hpp"

namespace tensorvet {

/// Asks a worker for its stack.
inline const int kTraceSignal = SIGRTMIN + 5;

/// It lies in shared memory.
struct Trace {
  static constexpr size_t kMaxFrames = 64;
  struct Address {
    char module[1024];
    uint64_t offset;
  };

  /// Set by the first thread that begins to write it, and when that has ended.
  std::atomic<bool> taken;
  std::atomic<bool> complete;
  size_t depth;
  Address addresses[kMaxFrames];
  /// As Python's faulthandler writes it.
  size_t python_size;
  char python[1 << 16];

  void clear() {
    taken = complete = false;
    depth = python_size = 0;
  }
  /// The native frames have only a module and an offset. Python's follow them.
  Stack read() const;
};

/// Does all that take_trace() cannot do in a signal handler.
void prepare_tracing();
/// From now on a trace includes what `signal` makes this process write to the returned file.
int trace_python(int signal);
/// Writes the calling thread's stack, from the interrupted place if `context` is a signal's.
void take_trace(Trace& trace, void* context = nullptr);
/// Appends return addresses, up to the first that is null. Safe in a signal handler.
void add_returns(Trace& trace, std::span<void* const> returns);

/// The frames of the last thread in a dump of faulthandler's, which is the main one.
Stack python_frames(std::string_view dump);

}  // namespace tensorvet
