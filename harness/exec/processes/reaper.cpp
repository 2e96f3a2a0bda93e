#include "exec/processes/serve.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "exec/processes/process_table.hpp"

namespace tensorvet {
namespace {

constexpr int kEndingSignals[] = {SIGINT, SIGTERM, SIGHUP};
/// An idle worker ends by itself when the socket closes, which lets a tool that watches it report.
constexpr int kGraceMilliseconds = 50;

Shared* reaper_memory = nullptr;

/// A service manager or a CI runner signals every process at once. That says nothing of a case.
void note_if_from_outside(int signal, pid_t sender) {
  if (sender == 0 || getpgid(sender) != getpgrp()) reaper_memory->outside_signal = signal;
}

void on_ending_signal(int signal, siginfo_t* info, void*) {
  note_if_from_outside(signal, info->si_pid);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool is_ignored(int signal) {
  struct sigaction now{};
  return sigaction(signal, nullptr, &now) == 0 && now.sa_handler == SIG_IGN;
}

class Reaper {
 public:
  Reaper(pid_t worker, const sigset_t& signals)
      : worker_(worker), signals_(signalfd(-1, &signals, SFD_NONBLOCK)) {}

  [[noreturn]] void run() {
    pollfd watched[] = {{signals_, POLLIN, 0}, {kSocketFd, POLLRDHUP, 0}};
    while (!status_ && watched[1].revents == 0) {
      poll(watched, 2, -1);
      take_signals();
      reap(WNOHANG);
    }
    if (!status_) poll(watched, 1, kGraceMilliseconds);
    // The children of each process that is killed become this one's.
    while (reap(WNOHANG)) {
      const std::vector<int> children = children_of(getpid());
      if (children.empty()) break;
      for (const int child : children) kill(child, SIGKILL);
      reap(0);
    }
    take_signals();
    end_as(status_.value_or(SIGKILL));
  }

 private:
  void take_signals() const {
    for (signalfd_siginfo info; ::read(signals_, &info, sizeof info) == sizeof info;) {
      const auto signal = static_cast<int>(info.ssi_signo);
      if (signal != SIGCHLD) note_if_from_outside(signal, static_cast<pid_t>(info.ssi_pid));
    }
  }

  /// Returns whether any child is left.
  bool reap(int first_flags) {
    for (int flags = first_flags;; flags = WNOHANG) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, flags);
      if (pid <= 0) return pid == 0;
      remove_files_left_by(pid);
      if (pid == worker_) status_ = status;
    }
  }

  [[noreturn]] static void end_as(int status) {
    if (WIFSIGNALED(status)) {
      sigset_t none;
      sigemptyset(&none);
      std::signal(WTERMSIG(status), SIG_DFL);
      sigprocmask(SIG_SETMASK, &none, nullptr);
      std::raise(WTERMSIG(status));
    }
    _exit(WEXITSTATUS(status));
  }

  pid_t worker_;
  int signals_;
  std::optional<int> status_;
};

}  // namespace

void start_reaper(Shared& shared) {
  reaper_memory = &shared;
  sigset_t watched;
  sigset_t before;
  sigemptyset(&watched);
  sigaddset(&watched, SIGCHLD);
  for (const int signal : kEndingSignals) {
    if (!is_ignored(signal)) sigaddset(&watched, signal);
  }
  sigprocmask(SIG_BLOCK, &watched, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  shared.reaper = getpid();
  const pid_t worker = fork();
  if (worker < 0) {
    std::perror("cannot fork");
    _exit(2);
  }
  if (worker > 0) Reaper(worker, watched).run();

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  struct sigaction action{};
  action.sa_sigaction = on_ending_signal;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : kEndingSignals) {
    if (sigismember(&watched, signal)) sigaction(signal, &action, nullptr);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

void remove_files_left_by(int pid) {
  // LLVM's and Intel's OpenMP runtimes. A /dev/shm that is full of these kills later processes.
  char name[64];
  std::snprintf(name, sizeof name, "/__KMP_REGISTERED_LIB_%d_%u", pid, getuid());
  shm_unlink(name);
}

}  // namespace tensorvet
