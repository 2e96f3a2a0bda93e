#include <fcntl.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "cli/options.hpp"
#include "core/error.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr double kMaxSeconds = 1e8;

/// An option that is given once for each value, so that it never swallows a file name after it.
CLI::Option* add_repeated(CLI::App& app, const char* name, std::vector<std::string>& values,
                          const char* type, const char* help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

void add_terms(CLI::App& app, std::string& like, std::string& precision) {
  app.add_option("--like", like, "Where libraries differ, require this one's behaviour")
      ->check(CLI::IsMember({"pytorch", "onnxruntime", "numpy"}));
  app.add_option("--precision", precision,
                 "strict, the default, asks for float32 arithmetic; native allows 16-bit")
      ->check(CLI::IsMember({"native", "strict"}));
}

void add_run_options(CLI::App& app, RunOptions& o) {
  add_repeated(app, "--impl", o.impls, "SPEC",
               "cpu (the default), cuda, an adapter, a shared library or a .py file; repeatable");
  add_repeated(app, "--option", o.plugin_options, "[SPEC:]KEY=VALUE", "Pass an option to plug-ins");
  // The command that replays a disagreement joins the flags of two implementations.
  const auto set_python = [&o](const std::vector<std::string>& given) {
    o.python = given.front();
    if (std::ranges::count(given, o.python) == std::ssize(given)) return;
    throw CLI::ValidationError("--python", "all implementations of a run share one interpreter");
  };
  app.add_option_function<std::vector<std::string>>(
         "--python", set_python, "The interpreter that has the library under test")
      ->allow_extra_args(false)
      ->type_name("INTERPRETER");
  add_repeated(app, "--op", o.ops, "OP", "Only this operation; repeatable");
  add_repeated(app, "--rule", o.rule_patterns, "GLOB", "Only cases about such a rule; repeatable");
  add_repeated(app, "--known", o.known, "FILE", "Accept the failures listed there; repeatable");
  CLI::Option* const baseline =
      app.add_option("--baseline", o.baseline, "Accept what this build gets wrong in the same way")
          ->type_name("SPEC");
  app.add_option("--baseline-python", o.baseline_python, "The interpreter of the baseline")
      ->type_name("INTERPRETER")
      ->needs(baseline);
  add_terms(app, o.like, o.precision);
  app.add_flag("--agree", o.agree,
               "Where the rules allow several behaviours, require the same one");
  app.add_flag("--fail-fast", o.fail_fast, "Stop at each implementation's first finding");
  app.add_flag("--fail-on-stale", o.fail_on_stale, "Fail if a known failure no longer fails");
  app.add_flag("--no-shrink", o.no_shrink, "Report failures as they come, without shrinking them");
  app.add_option("--min-cases", o.min_cases, "Fail if fewer cases than this are judged")
      ->check(CLI::Range(int64_t{0}, INT64_MAX).description(""))
      ->type_name("N");
  app.add_option("--startup-timeout", o.startup_timeout,
                 "Seconds for an operation's first calls, which may compile (default 30)")
      ->check(CLI::Range(0.01, kMaxSeconds).description(""))
      ->type_name("SECONDS");
  app.add_option("--timeout", o.timeout,
                 "Seconds after which a small call is slow; 4 times that is a hang (default 4)")
      ->check(CLI::Range(0.01, kMaxSeconds).description(""))
      ->type_name("SECONDS");
  app.add_option("--out", o.out, "Save each finding there (for fuzz, ./findings by default)")
      ->type_name("DIR");
  app.add_option("--json", o.json, "Write the results; - is standard output")->type_name("FILE");
  app.add_option("--junit", o.junit, "Write JUnit XML")->type_name("FILE");
  app.add_option("--markdown", o.markdown, "Append a summary for a CI job's page")
      ->type_name("FILE");
  app.add_option("--write-known", o.write_known, "Write a --known file that accepts this run")
      ->type_name("FILE")
      ->excludes(baseline);
  app.add_flag("-v,--verbose", o.verbose,
               "Show whole messages, all that is unsupported or known, and the inputs");
  app.add_flag("--show-output", o.show_output, "Pass on what the implementation prints");
}

void add_filters(CLI::App& app, RunOptions& o) {
  add_repeated(app, "--case", o.case_patterns, "GLOB", "Only cases with such an id; repeatable");
}

void add_engine(CLI::App& app, RunOptions& o, const char* help) {
  app.add_option("--engine", o.engine, help)->check(CLI::IsMember({"generate", "libfuzzer"}));
}

void add_check(CLI::App& app, RunOptions& o) {
  CLI::App& check = *app.add_subcommand("check", "Run the built-in suite, or your case files");
  check.add_option("paths", o.paths, "Case files, folders of them, or ONNX node-test folders")
      ->type_name("FILE|DIR");
  add_run_options(check, o);
  add_filters(check, o);
  check.add_flag("--large", o.large,
                 "Run cases past the limits of 16 and 32 bits instead of the suite");
  check.footer(R"(Examples:
  tensorvet check
  tensorvet check --impl onnxruntime --python .venv/bin/python
  tensorvet check --impl ./kernel.so --impl cpu --agree --rule 'grid_sample.cubic*'
  tensorvet check --impl kernel.py my-cases/ --junit results.xml)");
}

void add_fuzz(CLI::App& app, RunOptions& o) {
  CLI::App& fuzz = *app.add_subcommand("fuzz", "Generate cases, and shrink and group the failures");
  add_run_options(fuzz, o);
  fuzz.add_option("--time", o.seconds, "Stop after this long (default 10, unless --cases is given)")
      ->check(CLI::Range(0.001, kMaxSeconds).description(""))
      ->type_name("SECONDS");
  fuzz.add_option("--cases", o.cases, "Stop after this many cases")
      ->check(CLI::Range(int64_t{1}, INT64_MAX).description(""))
      ->type_name("N");
  fuzz.add_option("--seed", o.seed, "The same seed gives the same cases (default: a random one)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  fuzz.add_option("--jobs", o.jobs, "Workers to run at once (default 1)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  fuzz.add_option("--shapes", o.shapes, "Repeat this many calls of each operation with new values")
      ->check(CLI::Range(1, 10'000).description(""))
      ->type_name("N");
  add_engine(fuzz, o, "libfuzzer follows coverage, under ASan and UBSan");
  fuzz.add_option("--corpus", o.corpus, "Where libfuzzer keeps its inputs from run to run")
      ->type_name("DIR");
  fuzz.footer(R"(Examples:
  tensorvet fuzz --impl torch --python .venv/bin/python --time 60
  tensorvet fuzz --impl ./kernel.so --op grid_sample --seed 1 --cases 100000 --jobs 4
  tensorvet fuzz --impl ./instrumented.so --engine libfuzzer --corpus corpus --time 600)");
}

void add_replay(CLI::App& app, RunOptions& o) {
  CLI::App& replay = *app.add_subcommand("replay", "Run saved findings and libFuzzer inputs again");
  replay.add_option("paths", o.paths, "Findings, raw libFuzzer inputs, or folders of them")
      ->type_name("FILE|DIR");
  replay.add_flag("--allow-empty", o.allow_empty,
                  "Accept folders without findings, and exit with 77 if there is nothing else");
  replay.add_option("--inline", o.inline_case, "One case, as a finding's replay line has it")
      ->type_name("JSON");
  add_run_options(replay, o);
  add_engine(replay, o, "libfuzzer runs the cases under the sanitizers of that engine");
  add_filters(replay, o);
  replay
      .add_option("--debugger", o.debugger,
                  "Run one finding under this command, such as \"gdb --args\"")
      ->type_name("COMMAND");
  replay.footer(R"(Examples:
  tensorvet replay --impl ./kernel.so findings/
  tensorvet replay --impl ./kernel.so --op grid_sample crash-5f2a9c --out findings
  tensorvet replay --impl ./kernel.so findings/one.json --debugger "gdb --args")");
}

void add_verify(CLI::App& app, VerifyOptions& o) {
  CLI::App& verify = *app.add_subcommand("verify", "Judge results that you already have");
  verify.add_option("paths", o.paths, "Case files, in which each `expect` is a result to judge")
      ->required()
      ->type_name("FILE");
  add_terms(verify, o.like, o.precision);
  verify.add_option("--json", o.json, "Write the verdicts as JSON; - is standard output")
      ->type_name("FILE");
  verify.footer(R"(Exit status: 1 if a result is wrong, 2 if the bounds leave most of one free.

Examples:
  tensorvet verify my-model.json)");
}

void add_list(CLI::App& app, ListOptions& o) {
  CLI::App& list = *app.add_subcommand("list", "Show operations, rules, features and adapters");
  list.add_option("topic", o.topic, "Only this; by default all but the features")
      ->check(CLI::IsMember({"operations", "rules", "features", "adapters"}));
  list.add_option("--python", o.python, "The interpreter in which to try the adapters")
      ->type_name("INTERPRETER");
  list.add_option("--json", o.json, "Write it as JSON; - is standard output")->type_name("FILE");
  list.footer(R"(Examples:
  tensorvet list rules
  tensorvet list adapters --python .venv/bin/python)");
}

void add_diff(CLI::App& app, DiffOptions& o) {
  CLI::App& diff =
      *app.add_subcommand("diff", "List what was fixed, regressed or became unsupported");
  diff.add_option("old", o.before, "Results that --json wrote")->required()->type_name("OLD.json");
  diff.add_option("new", o.after, "Those of a later version")->required()->type_name("NEW.json");
  diff.add_flag("-v,--verbose", o.verbose, "List every case");
  diff.footer(R"(Exit status: 1 if anything regressed or became unsupported.

Examples:
  tensorvet check --impl onnxruntime --python old/bin/python --json old.json
  tensorvet check --impl onnxruntime --python new/bin/python --json new.json
  tensorvet diff old.json new.json)");
}

void add_report(CLI::App& app, ReportOptions& o) {
  CLI::App& report = *app.add_subcommand("report", "Make one web page from any number of results");
  report.add_option("paths", o.paths, "Results that --json wrote")
      ->required()
      ->type_name("RESULT.json");
  report.add_option("--html", o.html, "The page; - is standard output")
      ->required()
      ->type_name("FILE");
  report.footer(R"(Examples:
  tensorvet check --impl cpu --impl torch --json check.json
  tensorvet report check.json fuzz.json --html report.html)");
}

void add_retest(CLI::App& app, RunOptions& o) {
  CLI::App& verb =
      *app.add_subcommand("retest", "Run the finding on standard input, for an exported test");
  verb.add_option("plugin", o.impls, "What --impl takes")
      ->required()
      ->expected(1)
      ->allow_extra_args(false)
      ->type_name("SPEC");
  verb.add_option("options", o.plugin_options, "Replace the finding's options")
      ->type_name("KEY=VALUE");
  verb.add_option("--python", o.python, "The interpreter that has the library under test")
      ->type_name("INTERPRETER");
  verb.footer(R"(Examples:
  tensorvet retest ./kernel.so < findings/one.json)");
}

void add_export(CLI::App& app, ExportOptions& o) {
  CLI::App& verb =
      *app.add_subcommand("export", "Turn a finding into a test, or a script for a bug report");
  verb.add_option("path", o.path, "A saved finding, results, a case file, or a folder of them")
      ->required()
      ->type_name("FILE|DIR");
  verb.add_option("--to", o.to, "A script, a GoogleTest file, or an ONNX node-test folder")
      ->required()
      ->check(CLI::IsMember({"python", "gtest", "onnx"}));
  verb.add_option("-o,--out", o.out, "A file, or a folder for several (default: standard output)")
      ->type_name("PATH");
  verb.add_option("--case", o.case_pattern, "Only cases with such an id")->type_name("GLOB");
  verb.add_option("--impl", o.impl, "Call this library or plug-in, not the finding's")
      ->type_name("SPEC");
  add_repeated(verb, "--option", o.plugin_options, "KEY=VALUE", "Replaces the finding's options");
  verb.add_option("--python", o.python, "For --to onnx: an interpreter that has onnx")
      ->type_name("INTERPRETER");
  verb.footer(R"(Examples:
  tensorvet export findings/torch-grid_sample-padding-memory-1f2e3d4c.json --to python > bug.py
  tensorvet export findings/ --to gtest --out regressions_test.cpp
  tensorvet export results.json --to onnx --case 'grid_sample/*' --out node-tests)");
}

void add_build(CLI::App& app, BuildOptions& o) {
  CLI::App& build = *app.add_subcommand("build", "Compile C, C++ or CUDA sources into a plug-in");
  build
      .add_option("sources", o.sources, "Sources, objects and libraries; compiler flags follow --")
      ->required()
      ->type_name("SOURCE");
  build.add_option("-o,--out", o.out, "The shared library to write")->required()->type_name("FILE");
  build.add_flag("--sanitize", o.sanitize, "Add ASan, UBSan and, under clang, libFuzzer coverage");
  CLI::Option* const emulate =
      build.add_flag("--emulate-cuda", o.emulate_cuda,
                     "Compile CUDA sources for the host, so that they run without a GPU");
  build.add_flag("--object", o.object, "Compile one source to an object file, for a build system")
      ->needs(emulate);
  build.add_flag("-v,--verbose", o.verbose, "Print each command");
  build.footer(R"($CC, $CXX and $CUDACXX name the compilers.

Examples:
  tensorvet build plugin.cpp kernel.cpp -o kernel.so
  tensorvet build plugin.cu kernel.cu --emulate-cuda -o kernel.so
  tensorvet build plugin.c -o kernel.so --sanitize -- -Iinclude -DFAST=1 -Llib -lkernel)");
}

int run(int argc, char** argv) {
  CLI::App app("Finds faults in contiguity tests, DLPack exchange and GridSample.", "tensorvet");
  app.set_version_flag("--version", "tensorvet " TENSORVET_VERSION);
  app.require_subcommand(1);
  app.get_formatter()->column_width(34);
  RunOptions options;
  ListOptions list;
  DiffOptions diff;
  ReportOptions report;
  ExportOptions exported;
  BuildOptions build;
  VerifyOptions verify;
  if (argc > 1 && std::string_view(argv[1]) == "build") {
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    if (dashes != argv + argc) build.flags.assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  // Not by CLI11's envname(): verbs share these, and one that is not run would overwrite the flag.
  if (const char* const python = std::getenv("TENSORVET_PYTHON"); python && *python) {
    options.python = list.python = exported.python = python;
  }
  add_check(app, options);
  add_fuzz(app, options);
  add_replay(app, options);
  add_verify(app, verify);
  add_build(app, build);
  add_export(app, exported);
  add_retest(app, options);
  add_diff(app, diff);
  add_report(app, report);
  add_list(app, list);
  app.footer(
      "`tensorvet VERB --help` has examples. $TENSORVET_PYTHON is the default for --python.\n"
      "Exit status: 0 clean, 1 findings, 2 could not run, 77 no device, 130 interrupted.");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc == 1) std::fputs(app.help().c_str(), stderr);
    return argc > 1 && app.exit(error) == 0 ? kExitClean : kExitCouldNotRun;
  }

  options.verb = app.get_subcommands().front()->get_name();
  if (options.verb == "build") return build_command(build);
  if (options.verb == "verify") return verify_command(verify);
  if (options.verb == "diff") return diff_command(diff);
  if (options.verb == "report") return report_command(report);
  if (options.verb == "export") return export_command(exported);
  if (options.verb == "list") return list_command(list);
  // A wrapper names itself here, so that the replay commands that get printed work as they are.
  const char* const wrapper = std::getenv("TENSORVET_COMMAND");
  options.program = wrapper ? wrapper : argv[0];
  options.arguments.assign(argv + 1, argv + argc);
  if (options.impls.empty()) options.impls = {"cpu"};
  return options.verb == "retest" ? retest_command(options) : run_command(options);
}

/// A closed pipe or a limit on file size must come back as an error, not end the command. And a
/// standard stream that is closed must not lend its number to a file or a socket.
void prepare_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (int fd = 0; fd <= STDERR_FILENO; ++fd) {
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

void print_error(const char* label, const std::string& message) {
  std::istringstream lines(message);
  for (std::string line; std::getline(lines, line); label = "  ") {
    std::fprintf(stderr, "%s%s\n", label, printable(line).c_str());
  }
}

}  // namespace
}  // namespace tensorvet

int main(int argc, char** argv) {
  tensorvet::prepare_streams();
  try {
    return tensorvet::run(argc, argv);
  } catch (const tensorvet::SetupError& error) {
    tensorvet::print_error("tensorvet: ", error.what());
    tensorvet::print_error("hint: ", error.hint());
  } catch (const std::exception& error) {
    tensorvet::print_error("tensorvet: ", error.what());
  } catch (...) {  // A wait that an interrupt cut short.
    return tensorvet::kExitInterrupted;
  }
  return tensorvet::kExitCouldNotRun;
}
