#include "cli/run_steps.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstdlib>

#include "cli/installation.hpp"
#include "cli/tool.hpp"
#include "core/error.hpp"
#include "core/files/temporary_folder.hpp"
#include "core/text.hpp"
#include "exec/processes/debugged.hpp"
#include "exec/processes/preload.hpp"
#include "report/wording.hpp"
#include "run/subject.hpp"
#include "triage/locate.hpp"

namespace tensorvet {
namespace {

void require_one_call(const std::vector<Case>& cases, const RunOptions& options) {
  if (cases.size() != 1 || options.impls.size() != 1) {
    throw SetupError(fmt::format("--debugger takes one case and one --impl, not {} and {}",
                                 cases.size(), options.impls.size()),
                     "name one file, or pick a case with --case");
  }
  for (const std::string* path :
       {&options.json, &options.junit, &options.markdown, &options.write_known, &options.out}) {
    if (!path->empty())
      throw SetupError("--debugger writes no reports, so nothing would go to " + *path);
  }
}

/// Prefers the placement in which the call faults, since the debugger then stops at that line.
Trial try_for_debugger(const Case& c, Subject& subject) {
  Trial back = subject.run(c, {});
  if (!back.observation.stack.empty()) return back;
  Trial front = subject.run(c, {.front = true});
  return !front.observation.stack.empty() || !back.failed() ? front : back;
}

DebugPlan plan_for(const Trial& trial, Subject& subject, const TimeLimits& limits) {
  DebugPlan plan{trial.placement};
  if (trial.hung()) plan.hang_seconds = limits.call;
  if (trial.observation.ending == Ending::kFaulted && !trial.observation.stack.empty() &&
      !trial.observation.has(Fault::Type::kInternalError) &&
      !trial.observation.has(Fault::Type::kExit)) {
    return plan;
  }
  // A debugger would stop at each read of a hidden input, so only writes are watched.
  const auto stopped = trial.failed() && !trial.hung()
                           ? stop_at_access(trial, subject, Placement::Watch::kWrites)
                           : std::nullopt;
  if (stopped) return {stopped->placement};
  plan.stop_before_call = !trial.hung();
  return plan;
}

void add_to_variable(const char* name, const std::string& options) {
  const char* const old = std::getenv(name);
  setenv(name, (old ? old + (":" + options) : options).c_str(), 1);
}

/// `python3` is often a script that picks an interpreter, which a debugger cannot load.
std::string real_interpreter(const std::string& python) {
  return output_of({python, "-c", "import sys; sys.stdout.write(sys.executable)"});
}

}  // namespace

int debug_case(const std::vector<Case>& cases, const Settings& settings,
               const RunOptions& options) {
  require_one_call(cases, options);
  const std::string program = options.debugger.substr(0, options.debugger.find(' '));
  if (program.find_first_of("='\"$~") == std::string::npos && !is_program(program)) {
    throw SetupError(fmt::format("--debugger: there is no program {}", program));
  }
  const Target target = resolve(options.impls[0], options);
  Trial trial;
  DebugPlan plan;
  {
    Subject subject(target, settings, [] { return false; });
    if (subject.hello().state == Hello::State::kNoDevice) {
      fmt::print(stderr, "tensorvet: skipped: {}\n", printable(subject.hello().message));
      return kExitNoDevice;
    }
    trial = try_for_debugger(cases[0], subject);
    if (trial.verdict.kind == Kind::kUnsupported) {
      throw SetupError("the case is unsupported: " + to_words(trial.verdict.why_unsupported));
    }
    plan = plan_for(trial, subject, settings.limits);
    fmt::print(
        stderr, "tensorvet: it {}\n",
        trial.failed() ? printable(to_words(trial, subject.policy()).summary) : "passes this case");
  }
  if (plan.stop_before_call) {
    fmt::print(stderr,
               "tensorvet: the debugger stops just before the call; set breakpoints there\n");
  }
  const TemporaryFolder folder("tensorvet-debug");
  const std::string calls = folder.path() / "calls";
  write_debug_calls(calls, trial.c, plan);
  Words worker = target.launch.command;
  if (target.library.empty()) worker[0] = real_interpreter(worker[0]);
  if (!target.launch.preload.empty()) setenv(kPreloadVariable, target.launch.preload.c_str(), 1);
  setenv(kDebugVariable, calls.c_str(), 1);
  add_to_variable("ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0");
  add_to_variable("UBSAN_OPTIONS", "abort_on_error=1");
  // The option is a command for the shell. The worker's words are its arguments, and stay text.
  Words command{"/bin/sh", "-c", options.debugger + R"( "$@")", "sh"};
  command.insert(command.end(), worker.begin(), worker.end());
  // Ctrl-C is for the debugger. A handler, unlike SIG_IGN, is not passed on to that.
  std::signal(SIGINT, [](int) {});
  succeeds(command);
  return trial.failed() ? kExitFindings : kExitClean;
}

}  // namespace tensorvet
