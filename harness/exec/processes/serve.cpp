#include "exec/processes/serve.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/error.hpp"
#include "exec/memory/fault_handler.hpp"
#include "exec/memory/memory_bound.hpp"
#include "exec/processes/debugged.hpp"
#include "exec/processes/preload.hpp"
#include "exec/processes/process_table.hpp"

namespace tensorvet {
namespace {

/// A batch ends early once its replies are this large, so that the next one is sure to fit.
constexpr size_t kMaxReplyBytes = size_t{16} << 20;

Shared* shared = nullptr;

/// exit() rather than _exit() would run the library's destructors, which can hang or crash.
[[noreturn]] void quit() {
  std::fflush(nullptr);
  _exit(0);
}

void run_batch(Invoker& invoker, Request& request, MemoryBound& bound, const HostHooks& hooks) {
  std::span<std::byte> requests(shared->request_area);
  std::span<std::byte> replies(shared->reply_area);
  for (uint32_t i = 0; i < shared->requests; ++i) {
    const auto give_up = [&](std::string why) {
      write(replies, Observation{.ending = Ending::kHarnessFailed, .message = std::move(why)});
      shared->needs_restart = true;
    };
    try {
      read(requests, request);
      bound.turn(request.loads_model);
      const Observation& seen = invoker.invoke(request);
      const bool out_of_memory = shared->out_of_memory.exchange(false);
      if (out_of_memory && may_follow_from_memory_bound(seen)) {
        write(replies, Observation{.ending = Ending::kHeavy});
      } else {
        write(replies, seen);
      }
      const bool broken =
          seen.has(Fault::Type::kInternalError) || seen.has(Fault::Type::kInvalidStatus);
      shared->needs_restart = invoker.needs_restart() ||
                              (hooks.restart_after_internal_error && broken) ||
                              (out_of_memory && bound.is_crowded());
    } catch (const SetupError& error) {
      give_up(std::string(error.what()) + "; " + error.hint());
    } catch (const std::bad_alloc&) {
      if (!request.loads_model) {
        give_up("it is out of memory; see `ulimit -v`");
      } else {
        write(replies, Observation{.ending = Ending::kHeavy});
        shared->needs_restart = true;
      }
    }
    shared->done = i + 1;
    if (shared->stop || shared->needs_restart ||
        Shared::kAreaBytes - replies.size() > kMaxReplyBytes) {
      return;
    }
  }
}

[[noreturn]] void serve_calls(Invoker& invoker, const HostHooks& hooks) {
  watch_faults(invoker, *shared);
  shared->pid = getpid();
  Request request;
  MemoryBound bound(shared->out_of_memory);
  for (Signal reply = Signal::kReady; send(kSocketFd, reply); reply = Signal::kDone) {
    if (receive(kSocketFd) != Signal::kBatch) break;
    run_batch(invoker, request, bound, hooks);
  }
  quit();
}

int wait_for(int pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

/// A fork loses all other threads, and CUDA's state. Some thread pools stop themselves at a fork,
/// so the threads are counted after a trial.
bool survives_fork(const Device& device, const HostHooks& hooks) {
  if (device.driver() || std::getenv("TENSORVET_NO_FORK")) return false;
  const int child = hooks.fork();
  if (child == 0) _exit(0);
  if (child > 0) wait_for(child);
  return child > 0 && !has_other_threads();
}

/// Keeps this process as it is after loading, and makes calls in copies of it. A crash then costs
/// milliseconds, where importing a library again can take seconds.
[[noreturn]] void serve_by_forking(Invoker& invoker, const HostHooks& hooks) {
  while (const std::optional<Signal> signal = receive(kSocketFd)) {
    if (signal != Signal::kStart) continue;  // Meant for a copy that died before it could read it.
    const int child = hooks.fork();
    if (child < 0) break;
    if (child == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      serve_calls(invoker, hooks);
    }
    shared->wait_status = wait_for(child);
    remove_files_left_by(child);
    send(kSocketFd, Signal::kExit);
  }
  quit();
}

}  // namespace

void become_worker() {
  stop_preloading();
  if (is_debugged()) return;
  // Idle threads would otherwise spin on the cores that the harness and other jobs need.
  setenv("OMP_WAIT_POLICY", "passive", 0);
  // A limit of 1 also stops the core dumps that are piped to a handler.
  const rlimit no_core{1, 1};
  const rlimit none{0, 0};
  if (setrlimit(RLIMIT_CORE, &no_core) != 0) setrlimit(RLIMIT_CORE, &none);
  void* const memory =
      mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED, kMemoryFd, 0);
  if (memory == MAP_FAILED && errno == ENOMEM) _exit(kNoAddressSpaceStatus);
  if (memory == MAP_FAILED) {
    std::fputs("This is tensorvet's worker, which only the tensorvet command can start.\n", stderr);
    _exit(2);
  }
  shared = static_cast<Shared*>(memory);
  close(kMemoryFd);
  fcntl(kSocketFd, F_SETFD, FD_CLOEXEC);
  start_reaper(*shared);
}

void note_compiling(bool begins) {
  if (shared) shared->compiling += begins ? 1 : -1;
}

void serve(const LoadedPlugin& loaded, const HostHooks& hooks) {
  if (is_debugged()) serve_debugger(loaded);
  prepare_tracing();
  Hello hello = loaded.hello;
  std::optional<Invoker> invoker;
  try {
    if (hello.state == Hello::State::kReady) invoker.emplace(loaded, hooks.collect_garbage);
  } catch (const CudaError& error) {
    hello.state = error.is_absence() ? Hello::State::kNoDevice : Hello::State::kFailed;
    hello.message = error.what();
  } catch (const SetupError& error) {
    hello = {Hello::State::kNoRoom, error.what(), error.hint()};
  }
  std::fflush(nullptr);
  const bool forking = invoker && survives_fork(invoker->device(), hooks);
  std::span<std::byte> area(shared->reply_area);
  write(area, hello);
  if (!send(kSocketFd, Signal::kHello) || !invoker) quit();
  if (forking) serve_by_forking(*invoker, hooks);
  if (receive(kSocketFd) == Signal::kStart) serve_calls(*invoker, hooks);
  quit();
}

}  // namespace tensorvet
