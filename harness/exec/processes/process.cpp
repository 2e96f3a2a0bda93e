#include "exec/processes/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/error.hpp"
#include "exec/processes/preload.hpp"

namespace tensorvet {
namespace {

/// Many times what the longest report of a sanitizer takes.
constexpr off_t kOutputTailBytes = off_t{1} << 18;
constexpr off_t kMaxLogBytes = off_t{16} << 20;
constexpr size_t kKeptSharedBytes = size_t{8} << 20;

int checked(int result, const char* action) {
  if (result >= 0) return result;
  const char* hint = "";
  if (errno == EFBIG)
    hint = "shared memory counts as a file, though a sparse one; raise `ulimit -f`";
  if (errno == ENOMEM)
    hint = "it takes much address space, though little memory; raise `ulimit -v`";
  throw SetupError(fmt::format("cannot {} for a worker: {}", action, std::strerror(errno)), hint);
}

bool is_limited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool has_ended(pid_t pid) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid), &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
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

Process::Process(const std::vector<std::string>& command, bool show_output,
                 const std::string& preload) {
  int pair[2];
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), "open a socket");
  socket_.fd = pair[0];
  const Descriptor theirs{out_of_the_way(pair[1])};
  memory_.fd = out_of_the_way(memfd_create("tensorvet", MFD_CLOEXEC));
  log_.fd = out_of_the_way(memfd_create("tensorvet-output", MFD_CLOEXEC));
  fcntl(log_.fd, F_SETFL, O_APPEND);
  checked(ftruncate(memory_.fd, sizeof(Shared)), "size the shared memory");
  void* memory = mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, memory_.fd, 0);
  if (memory == MAP_FAILED) checked(-1, "map the shared memory");
  shared_.reset(static_cast<Shared*>(memory));
  spawn(command, theirs.fd, show_output, preload);
}

void Process::spawn(const std::vector<std::string>& command, int socket, bool show_output,
                    const std::string& preload) {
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
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
  sigset_t ignored_here;
  sigemptyset(&ignored_here);
  sigaddset(&ignored_here, SIGPIPE);
  sigaddset(&ignored_here, SIGXFSZ);
  posix_spawnattr_setsigdefault(&attributes, &ignored_here);

  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const std::string name = std::string(kPreloadVariable) + "=";
  std::string setting = name + preload;
  std::vector<char*> variables;
  for (char** variable = environ; *variable; ++variable) {
    if (preload.empty() || !std::string_view(*variable).starts_with(name))
      variables.push_back(*variable);
  }
  if (!preload.empty()) variables.push_back(setting.data());
  variables.push_back(nullptr);
  const int error =
      posix_spawnp(&pid_, arguments[0], &actions, &attributes, arguments.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw SetupError(fmt::format("cannot run {}: {}", command[0], std::strerror(error)));
}

void Process::Unmap::operator()(Shared* shared) const { munmap(shared, sizeof(Shared)); }

Process::~Process() { end(); }

void Process::end() {
  constexpr int kPollsForKeeper = 10'000;
  if (!alive()) return;
  shutdown(socket_.fd, SHUT_RDWR);
  for (int i = 0; i < kPollsForKeeper && shared_->reaper != 0 && !has_ended(pid_); ++i) {
    // Not sleep_for(), which starts again after each signal, and never ends in a storm of them.
    usleep(300);
  }
  kill(-pid_, SIGKILL);
  kill(pid_, SIGKILL);
  while (waitpid(pid_, &wait_status_, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
}

void Process::send(Signal signal) const { tensorvet::send(socket_.fd, signal); }

bool Process::has_news(int microseconds) const {
  pollfd waiting{socket_.fd, POLLIN, 0};
  const timespec limit{0, microseconds * 1000L};
  return ppoll(&waiting, 1, &limit, nullptr) != 0;
}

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
    if (!has_ended(pid_)) return std::nullopt;
  }
  end();
  return Signal::kExit;
}

Observation Process::death() const {
  Observation seen = Observation::of(WIFEXITED(wait_status_)
                                         ? Fault{Fault::Type::kExit, WEXITSTATUS(wait_status_)}
                                         : Fault{Fault::Type::kSignal, WTERMSIG(wait_status_)});
  const auto blame = [&](int signal, int resource, const char* flag) {
    if (!seen.has(Fault::Type::kSignal) || seen.fault.code != signal || !is_limited(resource))
      return;
    throw SetupError(fmt::format("a worker has reached the limit of `ulimit {}`", flag),
                     "raise it");
  };
  blame(SIGXFSZ, RLIMIT_FSIZE, "-f");
  blame(SIGXCPU, RLIMIT_CPU, "-t");
  if (shared_->reaper == 0 && seen.has(Fault::Type::kExit) &&
      seen.fault.code == kNoAddressSpaceStatus) {
    errno = ENOMEM;
    checked(-1, "map the shared memory");
  }
  if (shared_->faulted) seen.fault = shared_->fault;
  shared_->events.append_to(seen.events);
  seen.printed = output();
  seen.stack = shared_->trace.read();
  seen.allocation = shared_->allocation.read();
  return seen;
}

bool Process::pass_on_outside_signal() const {
  const int signal = shared_->outside_signal;
  const bool asked = signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
  if (asked) std::raise(signal);
  return asked;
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
