// check, fuzz and replay: they differ only in where their cases come from.

#include <fmt/format.h>

#include <sched.h>

#include <random>

#include "cli/installation.hpp"
#include "cli/node_tests.hpp"
#include "cli/run_steps.hpp"
#include "cli/sources.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "ops/operations.hpp"
#include "report/wording.hpp"
#include "run/interrupt.hpp"
#include "run/libfuzzer.hpp"
#include "run/results.hpp"
#include "triage/known_file.hpp"

namespace tensorvet {
namespace {

constexpr double kDefaultSeconds = 10;

TimeLimits limits_of(const RunOptions& options) {
  // compute-sanitizer sets this for the program that it runs. It patches each kernel at its first
  // launch, and slows it many times over.
  const double factor = std::getenv("NV_SANITIZER_INJECTION_PORT_BASE") ? 30 : 1;
  const TimeLimits usual;
  return {options.timeout.value_or(usual.call * factor),
          options.startup_timeout.value_or(usual.startup * factor)};
}

/// The run's command, without the flags that write its results to a file.
std::string command_of(const RunOptions& options) {
  std::string command = shell_word(options.program);
  for (size_t i = 0; i < options.arguments.size(); ++i) {
    const std::string& word = options.arguments[i];
    const std::string flag = word.substr(0, word.find('='));
    if (flag == "--json" || flag == "--junit" || flag == "--markdown") {
      i += flag == word;
    } else if (flag != "--fail-fast" && flag != "--fail-on-stale") {
      command += " " + shell_word(word);
    }
  }
  return command;
}

/// The flags other than those of an implementation or a policy that bear on a finding.
std::string replay_flags_of(const RunOptions& options) {
  std::string flags;
  if (options.timeout) flags += fmt::format(" --timeout {}", *options.timeout);
  if (options.startup_timeout)
    flags += fmt::format(" --startup-timeout {}", *options.startup_timeout);
  if (options.no_shrink) flags += " --no-shrink";
  if (options.engine == "libfuzzer") flags += " --engine libfuzzer";
  return flags;
}

const std::vector<Case>& built_in_suite() {
  static const std::vector<Case> suite = load_cases({.paths = {share_folder() / "suite"}}).cases;
  return suite;
}

Settings settings_of(const RunOptions& options) {
  Settings settings{.limits = limits_of(options),
                    .triage = {.shrink = !options.no_shrink,
                               .exact = !options.write_known.empty(),
                               .timed = options.verb == "fuzz" && !options.cases},
                    .policy = {options.like, precision_named(options.precision)},
                    .suite = built_in_suite,
                    .shard = options.shard,
                    .definitions = options.definitions,
                    .replays = options.verb == "replay",
                    .fail_fast = options.fail_fast,
                    .fail_on_stale = options.fail_on_stale,
                    .min_cases = options.min_cases,
                    .out = options.out,
                    .program = shell_word(options.program),
                    .replay_flags = replay_flags_of(options),
                    .command = command_of(options)};
  if (options.verb == "fuzz" && options.out.empty()) settings.out = kDefaultOut;
  for (const std::string& path : options.known) read_known(path, registry(), settings.known);
  settings.operations = registry().all();
  for (const KnownEntry& entry : settings.known.entries()) {
    const std::optional<std::string> warning = warning_about(entry);
    if (!warning || settings.triage.exact) continue;
    warn(fmt::format("{}: known[{}] {}", entry.list->file, entry.index, *warning));
  }
  if (!options.baseline.empty()) {
    RunOptions before = options;
    if (!options.baseline_python.empty()) before.python = options.baseline_python;
    settings.baseline = resolve(options.baseline, before);
  }
  if (!options.reference.empty()) settings.reference = resolve(options.reference, options);
  return settings;
}

/// A whole runtime has many crashes, and one worker would spend most of its time on restarts.
unsigned default_jobs(const RunOptions& options, Operations selected) {
  constexpr int64_t kManyOperators = 16;
  constexpr int kMostJobs = 4;
  const auto is_onnx = [](const Operation* op) { return op->spec().from_examples; };
  cpu_set_t cores;
  if (options.cases || std::ranges::count_if(selected, is_onnx) < kManyOperators ||
      sched_getaffinity(0, sizeof cores, &cores) != 0) {
    return 1;
  }
  return static_cast<unsigned>(std::clamp(CPU_COUNT(&cores), 1, kMostJobs));
}

FuzzPlan plan_of(const RunOptions& options, Operations selected) {
  FuzzPlan plan{selected,
                !options.ops.empty() || !options.definitions.empty(),
                options.seed ? *options.seed : std::random_device{}(),
                options.seconds,
                options.cases,
                options.jobs.value_or(default_jobs(options, selected))};
  if (options.verb == "fuzz" || options.large) plan.rules = selected_rules(options, selected);
  plan.shapes = options.shapes;
  if (!plan.seconds && !plan.cases) plan.seconds = kDefaultSeconds;
  // The time is for the whole run.
  if (plan.seconds) *plan.seconds /= static_cast<double>(std::max<size_t>(options.impls.size(), 1));
  return plan;
}

std::unique_ptr<LibFuzzer> libfuzzer_of(const RunOptions& options, Operations selected) {
  if (options.engine == "libfuzzer") {
    if (std::ranges::any_of(selected, [](auto* op) { return op->spec().from_examples; })) {
      throw SetupError(
          "--engine libfuzzer takes native plug-ins, and ONNX operators need a Python one");
    }
    if (options.shapes || !options.rule_patterns.empty()) {
      throw SetupError(
          "--engine libfuzzer picks its own cases, so it takes neither --rule nor --shapes");
    }
    const LibFuzzer::Folders folders{lib_folder(), share_folder() / "corpus", options.corpus};
    return std::make_unique<LibFuzzer>(folders, selected);
  }
  if (!options.corpus.empty()) throw SetupError("--corpus needs --engine libfuzzer");
  return nullptr;
}

/// Compares the implementations, and notes what each was asked for and not judged on.
std::vector<Difference> review(std::list<Session>& sessions, const RunOptions& options,
                               const LoadedCases& loaded, FuzzPlan plan) {
  if (interrupted()) return {};
  // `check` has no seed, and gives the same result each time.
  if (options.verb != "fuzz") plan.seed = 0;
  const bool generates = options.agree && (options.verb == "fuzz" || samples_everything(options));
  Comparison comparison = compare(sessions, {loaded.cases, generates ? &plan : nullptr});
  for (const Difference& difference : comparison.differences) {
    if (options.agree) require_agreement(difference);
  }
  for (Session& session : sessions) note_gaps(session, options, loaded, comparison);
  return std::move(comparison.differences);
}

int exit_status(std::list<Session>& sessions, const RunOptions& options) {
  bool errors = false;
  bool findings = false;
  int ran = 0;
  bool too_few = false;
  for (Session& session : sessions) {
    const Ledger& ledger = session.ledger();
    const RunStatus run_status(ledger);
    errors |= !ledger.errors.empty();
    findings |= run_status.has_new_findings || run_status.fails_as_stale;
    ran += !ledger.skipped;
    too_few |= run_status.too_few || (!ledger.skipped && run_status.judged == 0);
    for (const std::string& error : ledger.errors) {
      std::fprintf(stderr, "tensorvet: %s\n", printable(error).c_str());
    }
  }
  if (interrupted()) return kExitInterrupted;
  if (errors) return kExitCouldNotRun;
  if (findings) return kExitFindings;
  if (ran < (options.agree ? 2 : 1)) return kExitNoDevice;
  return too_few ? kExitCouldNotRun : kExitClean;
}

}  // namespace

int run_command(const RunOptions& options) {
  if (options.agree && options.impls.size() < 2) {
    throw SetupError("--agree compares implementations, and this run has only one",
                     "give --impl twice or more; `--impl cpu` is the reference");
  }
  for (const std::string& path : options.definitions) registry().define(path);
  const bool fuzzing = options.verb == "fuzz";
  const std::vector<ExampleCall> examples = load_examples(options);
  const LoadedCases loaded = fuzzing ? LoadedCases() : load_cases(options, examples);
  const std::vector<const Operation*> selected = selected_operations(options);
  Settings settings = settings_of(options);
  settings.examples = examples;
  FuzzPlan plan = plan_of(options, selected);
  const std::vector<Case>& cases = loaded.cases;
  if (options.allow_empty && cases.empty()) {
    std::fputs("tensorvet: there are no findings to replay\n", stderr);
    return kExitNoDevice;
  }
  if (settings.reference && options.verb != "replay" &&
      std::ranges::none_of(selected, &Operation::is_generic)) {
    throw SetupError(
        "--reference is for declared operations and ONNX operators, and this run has none",
        "give --define FILE; the built-in operations have their own oracles");
  }
  if (!fuzzing) {
    settings.policy.precision = loaded.precision;
    // A list needs cases that are smallest for this implementation.
    if (!settings.triage.exact) settings.shrunk = loaded.shrunk;
    settings.leaks = loaded.leaks;
    std::ranges::for_each(loaded.warnings, warn);
  }
  if (!options.debugger.empty()) return debug_case(cases, settings, options);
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
      // Generated cases have no id for --case to match.
      const bool grows = options.large && options.case_patterns.empty();
      for (const InvalidCase& c : loaded.invalid) session.ledger().tally.invalid.insert(c.id);
      session.check(cases, grows ? Operations(selected) : Operations(), plan.rules);
    }
  }
  const std::vector<Difference> differences = review(sessions, options, loaded, plan);

  Json results = to_results(options.verb, sessions, differences, settings.operations);
  if (fuzzing) results["seed"] = plan.seed;
  write_outputs(results, [&] { return to_known_list(sessions, options.write_known); }, options);
  return exit_status(sessions, options);
}

}  // namespace tensorvet
