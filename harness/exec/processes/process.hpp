#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "exec/processes/wire.hpp"

namespace tensorvet {

/// A spawned worker, in a process group of its own, with the socket and memory that it shares. It
/// ends when that socket closes, and so do all the processes that it has started.
class Process {
 public:
  /// Its standard output and error are kept, or with `show_output` go to our standard error.
  /// Unless `preload` is empty, it is the process's LD_PRELOAD.
  Process(const std::vector<std::string>& command, bool show_output,
          const std::string& preload = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  Shared& shared() const { return *shared_; }
  void send(Signal signal) const;
  /// The next signal, or nothing within that time. The process's own end is a kExit too.
  std::optional<Signal> wait(int milliseconds);
  /// Waits for less than a second until wait() would have something to say, and leaves it unread.
  bool has_news(int microseconds) const;
  bool alive() const { return pid_ != 0; }
  /// How the last kExit came about. Throws SetupError if a limit of this machine was the cause.
  Observation death() const;
  /// If someone asked the worker to end, asks this process the same, and returns true.
  bool pass_on_outside_signal() const;

  /// The end of what it has printed.
  std::string output() const;
  /// Forgets what it has printed, and frees shared memory that a large case has used.
  void tidy(size_t used_bytes);

 private:
  struct Descriptor {
    int fd = -1;
    ~Descriptor();
  };

  struct Unmap {
    void operator()(Shared* shared) const;
  };

  void spawn(const std::vector<std::string>& command, int socket, bool show_output,
             const std::string& preload);
  void end();

  Descriptor socket_;
  Descriptor memory_;
  Descriptor log_;
  std::unique_ptr<Shared, Unmap> shared_;
  pid_t pid_ = 0;
  int wait_status_ = 0;
};

}  // namespace tensorvet
