#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "core/verdicts/probe.hpp"
#include "exec/processes/call_times.hpp"
#include "exec/processes/process.hpp"

namespace tensorvet {

/// Thrown out of a wait once the run is interrupted. The call at hand has no observation.
struct Cancelled {};

/// How to start an implementation.
struct Launch {
  /// What the user wrote, for messages.
  std::string spec;
  std::vector<std::string> command;
  bool show_output = false;
  /// If set, why it cannot run here. It is then skipped as if it lacked its device.
  std::string unavailable;
  /// If set, the value of LD_PRELOAD for the command.
  std::string preload;
};

/// In seconds.
struct TimeLimits {
  /// A small call that takes longer is slow. A larger one gets more.
  double call = 4;
  /// For loading a kernel or compiling it, in the calls up to an operation's first result.
  double startup = 30;

  /// A call that has not returned after this many times its limit is a hang.
  static constexpr double kHangFactor = 4;
};

struct Job {
  const Case* c;
  Placement placement;
  Timeout timeout = Timeout::kFull;
  /// The implementation may go through all of a vast input, so all of it is backed.
  bool sweeps = false;
};

/// The supervisor's handle on one isolated implementation. It restarts the process as needed.
class Worker {
 public:
  /// Starts the implementation. Throws SetupError if it does not load.
  Worker(Launch launch, std::function<bool()> cancelled, TimeLimits limits = {});

  const Hello& hello() const { return hello_; }

  /// What the caller does while the implementation works.
  struct Meanwhile {
    std::function<void()> first;
    /// Gets some of the first observations, in order. The last one that run() returns may differ
    /// from what this got, and this may get more than run() returns.
    std::function<void(const Observation&)> arrived;
  };

  /// Runs at least the first job, and returns what those did that ran. It returns early after a
  /// crash or a hang, or once the batch has taken a while. Throws SetupError if the harness cannot
  /// go on.
  std::span<const Observation> run(std::span<const Job> jobs, const Meanwhile& meanwhile = {});

  /// Makes sure that the next call is the first of its process.
  void refresh();
  /// Whether the last call has cost its process.
  bool restarts() const { return caller_ == 0; }
  /// Whether the implementation must then be loaded again, and cannot just be forked.
  bool reloads() const { return !process_ || !process_->alive(); }
  /// How often it has been loaded, and how many processes have made calls.
  int64_t loads() const { return loads_; }
  int64_t processes() const { return processes_; }
  /// The calls that the process at hand has made.
  size_t calls() const { return restarts() ? 0 : calls_; }

  /// Seconds that a small call may take.
  double limit(Timeout timeout) const;
  /// The calls that passed TimeLimits::call and still returned, since this was last asked.
  int64_t take_slow_calls() { return std::exchange(slow_calls_, 0); }
  /// A clock that stands still while the run is suspended.
  double seconds() const { return seconds_; }

 private:
  struct Allowance {
    /// The job's size, over that of a small case.
    double scale;
    double seconds;
    bool cold;
    /// If set, the call is heavy once it has computed for so long, or has taken `seconds`.
    std::optional<double> heavy_seconds;
  };

  void start();
  void start_calls();
  void stop_calls();
  void ask_for_trace();
  std::optional<Signal> wait();
  Allowance allowance_for(const Job& job, const CallPlan& plan);
  size_t submit(std::span<const Job> jobs);
  Signal watch(std::optional<size_t>& hung);
  bool read_reply(std::span<std::byte>& area, Observation& seen) const;
  size_t follow(std::span<std::byte>& area, const std::function<void(const Observation&)>& arrived);
  size_t read_replies(std::span<std::byte>& area, size_t first);

  Launch launch_;
  std::function<bool()> cancelled_;
  TimeLimits limits_;
  std::unique_ptr<Process> process_;
  Hello hello_;
  /// The process that makes the calls, or 0.
  pid_t caller_ = 0;
  bool used_ = false;
  CallTimes call_times_;
  /// For each operation, how many more calls get the start-up limit.
  std::map<const Operation*, int> cold_calls_;
  int64_t slow_calls_ = 0;
  int64_t loads_ = 0;
  int64_t processes_ = 0;
  size_t calls_ = 0;
  double seconds_ = 0;
  Clock::time_point last_tick_ = Clock::now();
  /// For each job of the batch.
  std::vector<Allowance> allowances_;
  std::vector<Observation> observations_;
};

}  // namespace tensorvet
