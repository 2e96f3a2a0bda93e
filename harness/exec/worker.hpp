#pragma once

#include <chrono>
#include <functional>
#include <memory>

#include "exec/pace.hpp"
#include "exec/process.hpp"

namespace tensorvet {

using Clock = std::chrono::steady_clock;
inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Thrown out of a wait once the run is over. The call at hand has no outcome.
struct Cancelled {};

/// How to start an implementation.
struct Launch {
  /// What the user wrote, for messages.
  std::string spec;
  std::vector<std::string> command;
  bool show_output = false;
  /// If set, why it cannot run here. It is then skipped as if it lacked its device.
  std::string unavailable;
};

struct Job {
  const Case* c;
  Placement placement;
};

/// The supervisor's handle on one isolated implementation. It restarts the process as needed.
class Worker {
 public:
  /// Starts the implementation. Throws SetupError if it does not load.
  Worker(Launch launch, std::function<bool()> cancelled);

  const Hello& hello() const { return hello_; }

  /// Runs at least the first job, and returns the outcomes of those that ran. It returns early
  /// after a crash or a hang, or once the batch has taken a while. `timeout` is in seconds for a
  /// small case, and grows with the case. `meanwhile` is called while the implementation works.
  std::span<const Outcome> run(std::span<const Job> jobs, double timeout,
                               const std::function<void()>& meanwhile = {});

  /// Makes sure that the next call is the first of its process.
  void refresh();

  const Pace& pace() const { return pace_; }

 private:
  void start();
  void start_calls();
  void stop_calls();
  std::optional<Signal> wait();
  size_t submit(std::span<const Job> jobs);
  Signal watch(double timeout, bool& timed_out);
  Outcome obituary(bool timed_out, double limit) const;

  Launch launch_;
  std::function<bool()> cancelled_;
  std::unique_ptr<Process> process_;
  Hello hello_;
  /// The process that makes the calls, or 0.
  pid_t caller_ = 0;
  bool used_ = false;
  Pace pace_;
  /// For each job of the batch, its time limit over that of a small case.
  std::vector<double> scales_;
  std::vector<Outcome> outcomes_;
};

}  // namespace tensorvet
