#include "exec/processes/debugged.hpp"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <fstream>

#include "core/error.hpp"
#include "core/files/files.hpp"
#include "exec/plugin/invoker.hpp"

namespace tensorvet {
namespace {

/// What a call takes beyond its tensors' data.
constexpr size_t kCallBytes = 1 << 16;

/// Under a tool that is no debugger, such as a profiler, a breakpoint would end the process.
bool has_tracer() {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != "TracerPid:";) {
  }
  int tracer = 0;
  return status >> tracer && tracer != 0;
}

void interrupt_after(double seconds) {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGINT;
  const auto whole = static_cast<time_t>(seconds);
  const itimerspec when{{},
                        {whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)}};
  timer_t timer{};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0) timer_settime(timer, 0, &when, nullptr);
}

void make_debug_calls(const LoadedPlugin& loaded) {
  if (loaded.hello.state != Hello::State::kReady) throw SetupError(loaded.hello.message);
  std::ifstream file(std::getenv(kDebugVariable), std::ios::binary);
  DebugPlan plan;
  if (!file.read(reinterpret_cast<char*>(&plan), sizeof plan)) {
    throw SetupError("only `tensorvet replay --debugger` can start this");
  }
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  // The reader wants as much room as the values take in memory, which is more than in a file.
  bytes.append(kCallBytes, '\0');
  std::span<std::byte> area = std::as_writable_bytes(std::span(bytes));
  Invoker invoker(loaded);
  for (Request request; area.size() > kCallBytes;) {
    read(area, request);
    const bool last = area.size() == kCallBytes;
    if (last && plan.hang_seconds > 0) interrupt_after(plan.hang_seconds);
    if (last && plan.stop_before_call && has_tracer()) std::raise(SIGTRAP);
    invoker.invoke(request);
  }
}

}  // namespace

void write_debug_calls(const std::filesystem::path& file, const Case& c, const DebugPlan& plan) {
  std::string all(reinterpret_cast<const char*>(&plan), sizeof plan);
  const auto add = [&](const Case& call) {
    size_t size = kCallBytes;
    for (const Tensor& tensor : call.inputs) size += tensor.data.size();
    for (const Attribute& item : call.attributes.items()) size += item.text.value_or("").size();
    std::string bytes(size, '\0');
    std::span<std::byte> area = std::as_writable_bytes(std::span(bytes));
    write(area, call, call.op->plan(call), plan.placement);
    all.append(bytes, 0, size - area.size());
  };
  for (const Case& earlier : c.after) add(earlier);
  add(c);
  write_file(file, all);
}

bool is_debugged() { return std::getenv(kDebugVariable) != nullptr; }

void serve_debugger(const LoadedPlugin& loaded) {
  int status = 0;
  try {
    make_debug_calls(loaded);
    std::fputs("tensorvet: the call has returned\n", stderr);
  } catch (const SetupError& error) {
    std::fprintf(stderr, "tensorvet: %s\n", error.what());
    status = 2;
  }
  std::fflush(nullptr);
  _exit(status);
}

}  // namespace tensorvet
