// check, fuzz and replay: they differ only in where their cases come from.

#include <unistd.h>

#include <random>

#include "cli/installation.hpp"
#include "cli/outputs.hpp"
#include "cli/sources.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "ops/operations.hpp"
#include "run/interrupt.hpp"
#include "run/libfuzzer.hpp"
#include "run/results.hpp"

namespace tensorvet {
namespace {

constexpr double kDefaultSeconds = 10;

Settings settings_of(const RunOptions& options) {
  Settings settings{.operations = operations(),
                    .timeout = options.timeout,
                    .like = options.like,
                    .fail_fast = options.fail_fast,
                    .out = options.out,
                    .program = shell_word(options.program),
                    .verb = options.verb};
  if (options.verb == "fuzz" && options.out.empty()) settings.out = "findings";
  if (options.large) settings.sources += " --large";
  for (const std::string& path : options.paths) settings.sources += " " + shell_word(path);
  for (const std::string& path : options.known) settings.known.read(path, operations());
  return settings;
}

FuzzPlan plan_of(const RunOptions& options, Operations selected) {
  FuzzPlan plan{selected, options.seed ? *options.seed : std::random_device{}(), options.seconds,
                options.cases, options.jobs};
  if (!plan.seconds && !plan.cases) plan.seconds = kDefaultSeconds;
  // The time is for the whole run.
  if (plan.seconds) *plan.seconds /= static_cast<double>(std::max<size_t>(options.impls.size(), 1));
  return plan;
}

std::unique_ptr<LibFuzzer> libfuzzer_of(const RunOptions& options, Operations selected) {
  if (options.engine == "libfuzzer") {
    const LibFuzzer::Folders folders{lib_folder(), share_folder() / "corpus", options.corpus};
    return std::make_unique<LibFuzzer>(folders, selected);
  }
  if (!options.corpus.empty()) throw SetupError("--corpus needs --engine libfuzzer");
  return nullptr;
}

int exit_status(const Json& results) {
  bool findings = false;
  bool ran = false;
  bool idle = false;
  for (const Json& implementation : results.at("implementations")) {
    if (implementation.contains("skipped")) continue;
    findings |= !implementation.at("findings").empty();
    ran = true;
    idle |= implementation.at("passed") == 0 && implementation.at("known") == 0;
  }
  if (findings) return kExitFindings;
  if (interrupted()) return kExitInterrupted;
  if (!ran) return kExitNoDevice;
  return idle ? kExitCouldNotRun : kExitClean;
}

}  // namespace

int run_command(const RunOptions& options) {
  const Settings settings = settings_of(options);
  const bool fuzzing = options.verb == "fuzz";
  const std::vector<const Operation*> selected = selected_operations(options);
  FuzzPlan plan = plan_of(options, selected);
  const std::vector<Case> cases = fuzzing ? std::vector<Case>() : load_cases(options);
  require_writable_outputs(options);
  if (!settings.out.empty()) require_writable(settings.out);
  const std::unique_ptr<LibFuzzer> libfuzzer = libfuzzer_of(options, selected);
  plan.libfuzzer = libfuzzer.get();

  // All of them load before any runs, so that a slip in the last one shows at once.
  std::list<Session> sessions;
  for (const std::string& spec : options.impls) {
    const Target target = resolve(spec, options);
    sessions.emplace_back(settings, libfuzzer ? libfuzzer->host(target) : target);
  }
  catch_interrupts();
  for (Session& session : sessions) {
    if (fuzzing) {
      session.fuzz(plan);
    } else {
      session.check(cases);
    }
  }
  std::vector<Difference> differences;
  if (!interrupted()) differences = find_differences(sessions);
  for (const Difference& difference : differences) {
    if (options.agree) require_agreement(difference);
  }

  Json results = to_results(options.verb, sessions, differences, operations());
  if (fuzzing) results["seed"] = plan.seed;
  write_outputs(results, options);
  return exit_status(results);
}

}  // namespace tensorvet
