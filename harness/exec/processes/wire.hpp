#pragma once

// What passes between the supervisor and a worker. Both are built together, so the encoding is
// not versioned. Data goes through shared memory; single bytes on a socket say when to look.

#include <atomic>
#include <chrono>
#include <span>

#include "core/operation.hpp"
#include "core/verdicts/observation.hpp"
#include "emulation/kernel_report.hpp"
#include "exec/processes/trace.hpp"

namespace tensorvet {

using Clock = std::chrono::steady_clock;
inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// One call, as a worker needs it.
struct Request {
  std::string op;
  /// Those that it gives. The inputs that it updates come after them.
  size_t outputs = 1;
  std::vector<Tensor> inputs;
  std::vector<Attribute> attributes;
  Offer offer;
  std::optional<Demand> demand;
  int64_t output_bytes = 0;
  std::optional<Runs> backed;
  Placement placement;
  std::vector<size_t> in_place;
  bool is_generic = false;
  bool is_invalid = false;
  /// The call loads a model, which may ask for any amount of memory.
  bool loads_model = false;
};

Request make_request(const Case& c, Placement placement);

/// What a worker says once its plug-in has loaded, or has failed to.
struct Hello {
  /// kNoRoom: the plug-in loaded, but a limit of this machine keeps the harness from calling it.
  enum class State : uint8_t { kReady, kNoDevice, kFailed, kNoRoom };
  struct Support {
    std::string op;
    std::string feature;
    std::string values;
  };

  State state = State::kReady;
  std::string message;
  std::string hint;
  std::string name;
  std::string version;
  std::vector<Support> supports;
  /// Whether a host of another language makes the calls, and hands over capsules.
  bool hosted = false;
  bool emulated = false;
};

/// The descriptors on which a worker finds the socket and the shared memory.
inline constexpr int kSocketFd = 3;
inline constexpr int kMemoryFd = 4;
/// How a worker ends that cannot map the shared memory.
inline constexpr int kNoAddressSpaceStatus = 125;

enum class Signal : char {
  kHello = 'H',  // The Hello is in the reply area.
  kStart = 'S',  // Start a process for calls.
  kReady = 'R',  // It runs, and Shared::pid is set.
  kBatch = 'B',  // Run the requests.
  kDone = 'D',   // The batch has ended, perhaps early.
  kExit = 'X'    // The process for calls has died, and Shared::wait_status is set.
};

/// The shared memory. Only the pages that get used are backed.
struct Shared {
  static constexpr size_t kAreaBytes = size_t{1} << 30;

  uint32_t requests;
  /// Observations written so far. If the worker dies, the next request is to blame.
  std::atomic<uint32_t> done;
  /// Asks the worker to end the batch after the call at hand.
  std::atomic<bool> stop;
  /// The worker's state can no longer be trusted.
  bool needs_restart;
  int pid;
  int wait_status;
  /// The process that cleans up after the worker, once there is one.
  std::atomic<int> reaper;
  /// The signal with which someone other than the plug-in asked the worker to end.
  std::atomic<int> outside_signal;
  /// Set by a dying worker if it touched memory that it must not.
  std::atomic<bool> faulted;
  Fault fault;
  /// Set along with the trace, where CUDA is emulated.
  KernelReport kernel;
  EventLog events;
  Trace trace;
  /// Of the heap block that `fault` is about.
  Trace allocation;
  /// Rises while a call is made again to see whether a deleter runs late.
  std::atomic<uint32_t> repeats;
  /// Above 0 while the call compiles or loads code, which its time limit is not meant for.
  std::atomic<int> compiling;
  /// An allocation of the call at hand has failed at the bound on memory.
  std::atomic<bool> out_of_memory;

  alignas(4096) std::byte request_area[kAreaBytes];
  std::byte reply_area[kAreaBytes];
};

/// Whether a failed allocation could by itself have ended a call in this way.
inline bool may_follow_from_memory_bound(const Observation& seen) {
  return seen.ending != Ending::kReturned && !seen.has(Fault::Type::kStrayAccess);
}

/// Each of these advances `area` past what it wrote or read, and throws std::length_error at the
/// area's end.
void write(std::span<std::byte>& area, const Case& c, const CallPlan& plan, Placement placement);
void write(std::span<std::byte>& area, const Observation& observation);
void write(std::span<std::byte>& area, const Hello& hello);
void read(std::span<std::byte>& area, Request& request);
void read(std::span<std::byte>& area, Observation& observation);
void read(std::span<std::byte>& area, Hello& hello);

/// False once the other side has gone.
bool send(int socket, Signal signal);
std::optional<Signal> receive(int socket);

}  // namespace tensorvet
