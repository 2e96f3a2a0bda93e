#include "exec/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/error.hpp"

namespace tensorvet {
namespace {

constexpr off_t kOutputTailBytes = 6000;
constexpr off_t kMaxLogBytes = off_t{16} << 20;
constexpr size_t kKeptSharedBytes = size_t{8} << 20;

int checked(int result, const char* action) {
  if (result >= 0) return result;
  throw SetupError(fmt::format("cannot {} for a worker: {}", action, std::strerror(errno)));
}

/// Moves a descriptor above those that a worker's are copied to.
int out_of_the_way(int fd) {
  const int moved = fcntl(checked(fd, "open a descriptor"), F_DUPFD_CLOEXEC, kMemoryFd + 1);
  close(fd);
  return checked(moved, "open a descriptor");
}

}  // namespace

Process::Descriptor::~Descriptor() {
  if (fd >= 0) close(fd);
}

Process::Process(const std::vector<std::string>& command, bool show_output) {
  int pair[2];
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), "open a socket");
  socket_.fd = pair[0];
  const Descriptor theirs{out_of_the_way(pair[1])};
  memory_.fd = out_of_the_way(memfd_create("tensorvet", MFD_CLOEXEC));
  log_.fd = out_of_the_way(memfd_create("tensorvet-output", MFD_CLOEXEC));
  fcntl(log_.fd, F_SETFL, O_APPEND);
  checked(ftruncate(memory_.fd, sizeof(Shared)), "size the shared memory");
  spawn(command, theirs.fd, show_output);
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.fd, 0);
  if (memory == MAP_FAILED) {
    end();
    checked(-1, "map the shared memory");
  }
  shared_ = static_cast<Shared*>(memory);
}

void Process::spawn(const std::vector<std::string>& command, int socket, bool show_output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  const int output = show_output ? STDERR_FILENO : log_.fd;
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, socket, kSocketFd);
  posix_spawn_file_actions_adddup2(&actions, memory_.fd, kMemoryFd);
  // In its own group, a worker does not get the terminal's Ctrl-C, which would look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const int error =
      posix_spawnp(&pid_, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw SetupError(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
}

Process::~Process() {
  // An idle worker ends by itself when the socket closes, which lets a tool that watches it report.
  shutdown(socket_.fd, SHUT_WR);
  pollfd closing{socket_.fd, POLLIN, 0};
  if (alive()) poll(&closing, 1, 50);
  end();
  munmap(shared_, sizeof(Shared));
}

void Process::end() {
  if (!alive()) return;
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  while (waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

void Process::send(Signal signal) const { tensorvet::send(socket_.fd, signal); }

std::optional<Signal> Process::wait(int milliseconds) {
  pollfd waiting{socket_.fd, POLLIN, 0};
  if (poll(&waiting, 1, milliseconds) > 0) {
    if (const std::optional<Signal> signal = receive(socket_.fd)) {
      if (signal == Signal::kExit) wait_status_ = shared_->wait_status;
      return signal;
    }
  } else {
    if (lseek(log_.fd, 0, SEEK_END) > kMaxLogBytes) tidy(0);
    // A process that the worker started may hold the socket open after the worker's death.
    siginfo_t info{};
    waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT);
    if (info.si_pid == 0) return std::nullopt;
  }
  end();
  return Signal::kExit;
}

std::string Process::ending() const {
  if (WIFEXITED(wait_status_))
    return fmt::format("exits with status {}", WEXITSTATUS(wait_status_));
  const int signal = WTERMSIG(wait_status_);
  const char* const name = sigabbrev_np(signal);
  return fmt::format("dies of SIG{} ({})", name ? name : "NAL", strsignal(signal));
}

std::string Process::output() const {
  const off_t size = lseek(log_.fd, 0, SEEK_END);
  std::string text(static_cast<size_t>(std::clamp<off_t>(size, 0, kOutputTailBytes)), '\0');
  const ssize_t got = pread(log_.fd, text.data(), text.size(), size - std::ssize(text));
  text.resize(static_cast<size_t>(std::max<ssize_t>(got, 0)));
  text.erase(text.find_last_not_of(" \n") + 1);
  return text;
}

void Process::tidy(size_t used_bytes) {
  if (lseek(log_.fd, 0, SEEK_END) > 0) checked(ftruncate(log_.fd, 0), "clear the output");
  if (used_bytes <= kKeptSharedBytes) return;
  madvise(shared_->request_area, 2 * Shared::kAreaBytes, MADV_REMOVE);
}

}  // namespace tensorvet
