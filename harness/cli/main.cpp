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
#include "report/record.hpp"

namespace tensorvet {
namespace {

constexpr double kMaxSeconds = 1e8;

/// `type` stands for the value in the help.
CLI::Option* add_value(CLI::App& app, const char* name, auto& value, const char* type,
                       const char* help) {
  return app.add_option(name, value, help)->type_name(type);
}

CLI::Validator between(auto least, auto most) { return CLI::Range(least, most).description(""); }

/// An option that is given once for each value, so that it never swallows a file name after it.
CLI::Option* add_repeated(CLI::App& app, const char* name, std::vector<std::string>& values,
                          const char* type, const char* help) {
  return app.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

/// Some CI systems count from 0, so 0 is another name for the last part.
std::pair<size_t, size_t> read_shard(const std::string& text) {
  int part = -1;
  int count = 0;
  char slash = 0;
  std::istringstream words(text);
  words >> part >> slash >> count;
  if (words.fail() || !words.eof() || slash != '/' || count < 1 || count > kMaxShards || part < 0 ||
      part > count) {
    throw CLI::ValidationError(
        "--shard", "give I/N, with I from 1 to N and N up to " + std::to_string(kMaxShards));
  }
  return {part == 0 ? count : part, count};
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
  add_repeated(app, "--define", o.definitions, "FILE",
               "Test the operations that this file declares; repeatable");
  add_value(app, "--reference", o.reference, "SPEC",
            "Compare the results of declared and ONNX operations with this implementation's");
  add_repeated(app, "--op", o.ops, "OP",
               "Only such operations, as in grid_sample, onnx:Conv or 'onnx:*'; repeatable");
  app.add_option_function<std::string>(
         "--shard", [&o](const std::string& text) { o.shard = read_shard(text); },
         "Only the I-th of N parts of the operations; `report` joins the results")
      ->type_name("I/N");
  add_repeated(app, "--rule", o.rule_patterns, "GLOB", "Only cases about such a rule; repeatable");
  add_repeated(app, "--known", o.known, "FILE", "Accept the failures listed there; repeatable");
  CLI::Option* const baseline = add_value(app, "--baseline", o.baseline, "SPEC",
                                          "Accept what this build gets wrong in the same way");
  add_value(app, "--baseline-python", o.baseline_python, "INTERPRETER",
            "The interpreter of the baseline")
      ->needs(baseline);
  add_terms(app, o.like, o.precision);
  app.add_flag("--agree", o.agree,
               "Where the rules allow several behaviours, require the same one");
  app.add_flag("--fail-fast", o.fail_fast, "Stop at each implementation's first finding");
  app.add_flag("--fail-on-stale", o.fail_on_stale, "Fail if a known failure no longer fails");
  app.add_flag("--no-shrink", o.no_shrink, "Report failures as they come, without shrinking them");
  add_value(app, "--min-cases", o.min_cases, "N", "Fail if fewer cases than this are judged")
      ->check(between(int64_t{0}, INT64_MAX));
  add_value(app, "--startup-timeout", o.startup_timeout, "SECONDS",
            "Seconds for an operation's first calls, which may compile (default 30)")
      ->check(between(0.01, kMaxSeconds));
  add_value(app, "--timeout", o.timeout, "SECONDS",
            "Seconds after which a small call is slow; 4 times that is a hang (default 4)")
      ->check(between(0.01, kMaxSeconds));
  add_value(app, "--out", o.out, "DIR",
            "Save each finding there (for fuzz, ./findings by default)");
  add_value(app, "--json", o.json, "FILE", "Write the results; - is standard output");
  add_value(app, "--junit", o.junit, "FILE", "Write JUnit XML");
  add_value(app, "--markdown", o.markdown, "FILE", "Append a summary for a CI job's page");
  add_value(app, "--write-known", o.write_known, "FILE",
            "Write a --known file that accepts this run")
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
  add_value(check, "paths", o.paths, "FILE|DIR",
            "Case files, folders of them, ONNX node-test folders or one-node models");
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
  add_value(fuzz, "paths", o.paths, "FILE|DIR",
            "ONNX node-test folders or one-node models, as examples");
  add_run_options(fuzz, o);
  add_value(fuzz, "--time", o.seconds, "SECONDS",
            "Stop after this long (default 10, unless --cases is given)")
      ->check(between(0.001, kMaxSeconds));
  add_value(fuzz, "--cases", o.cases, "N", "Stop after this many cases")
      ->check(between(int64_t{1}, INT64_MAX));
  fuzz.add_option("--seed", o.seed, "The same seed gives the same cases (default: a random one)")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("N");
  add_value(
      fuzz, "--jobs", o.jobs, "N",
      "Workers to run at once (default 1, and up to 4 for a timed run of many ONNX operators)")
      ->check(between(1, 1024));
  add_value(fuzz, "--shapes", o.shapes, "N",
            "Repeat this many calls of each operation with new values")
      ->check(between(1, 10'000));
  add_engine(fuzz, o, "libfuzzer follows coverage, under ASan and UBSan");
  add_value(fuzz, "--corpus", o.corpus, "DIR", "Where libfuzzer keeps its inputs from run to run");
  fuzz.footer(R"(Examples:
  tensorvet fuzz --impl torch --python .venv/bin/python --time 60
  tensorvet fuzz --impl ./kernel.so --op grid_sample --seed 1 --cases 100000 --jobs 4
  tensorvet fuzz --impl onnxruntime --python .venv/bin/python --op 'onnx:*' --time 600
  tensorvet fuzz --define ops.json --impl ./kernels.so --reference reference.py
  tensorvet fuzz --impl ./instrumented.so --engine libfuzzer --corpus corpus --time 600)");
}

void add_replay(CLI::App& app, RunOptions& o) {
  CLI::App& replay = *app.add_subcommand("replay", "Run saved findings and libFuzzer inputs again");
  add_value(replay, "paths", o.paths, "FILE|DIR",
            "Findings, raw libFuzzer inputs, or folders of them");
  replay.add_flag("--allow-empty", o.allow_empty,
                  "Accept folders without findings, and exit with 77 if there is nothing else");
  add_value(replay, "--inline", o.inline_case, "JSON",
            "One case, as a finding's replay line has it");
  add_run_options(replay, o);
  add_engine(replay, o, "libfuzzer runs the cases under the sanitizers of that engine");
  add_filters(replay, o);
  add_value(replay, "--debugger", o.debugger, "COMMAND",
            "Run one finding under this command, such as \"gdb --args\"");
  replay.footer(R"(Examples:
  tensorvet replay --impl ./kernel.so findings/
  tensorvet replay --impl ./kernel.so --op grid_sample crash-5f2a9c --out findings
  tensorvet replay --impl ./kernel.so findings/one.json --debugger "gdb --args")");
}

void add_verify(CLI::App& app, VerifyOptions& o) {
  CLI::App& verify = *app.add_subcommand("verify", "Judge results that you already have");
  add_value(verify, "paths", o.paths, "FILE",
            "Case files, in which each `expect` is a result to judge")
      ->required();
  add_terms(verify, o.like, o.precision);
  add_value(verify, "--json", o.json, "FILE", "Write the verdicts as JSON; - is standard output");
  verify.footer(R"(Exit status: 1 if a result is wrong, 2 if the bounds leave most of one free.

Examples:
  tensorvet verify my-model.json)");
}

void add_list(CLI::App& app, ListOptions& o) {
  CLI::App& list = *app.add_subcommand("list", "Show operations, rules, features and adapters");
  list.add_option("topic", o.topic, "Only this; by default all but the features")
      ->check(CLI::IsMember({"operations", "rules", "features", "adapters"}));
  add_value(list, "--python", o.python, "INTERPRETER",
            "The interpreter in which to try the adapters");
  add_repeated(list, "--define", o.definitions, "FILE",
               "Show the operations that this file declares; repeatable");
  add_value(list, "--json", o.json, "FILE", "Write it as JSON; - is standard output");
  list.footer(R"(Examples:
  tensorvet list rules
  tensorvet list adapters --python .venv/bin/python)");
}

void add_diff(CLI::App& app, DiffOptions& o) {
  CLI::App& diff =
      *app.add_subcommand("diff", "List what was fixed, regressed or became unsupported");
  add_value(diff, "old", o.before, "OLD.json", "Results that --json wrote")->required();
  add_value(diff, "new", o.after, "NEW.json", "Those of a later version")->required();
  diff.add_flag("-v,--verbose", o.verbose, "List every case");
  diff.footer(R"(Exit status: 1 if anything regressed or became unsupported.

Examples:
  tensorvet check --impl onnxruntime --python old/bin/python --json old.json
  tensorvet check --impl onnxruntime --python new/bin/python --json new.json
  tensorvet diff old.json new.json)");
}

void add_report(CLI::App& app, ReportOptions& o) {
  CLI::App& report = *app.add_subcommand("report", "Make one web page from any number of results");
  add_value(report, "paths", o.paths, "RESULT.json", "Results that --json wrote")->required();
  add_value(report, "--html", o.html, "FILE", "The page; - is standard output")->required();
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
  add_value(verb, "options", o.plugin_options, "KEY=VALUE", "Replace the finding's options");
  add_value(verb, "--python", o.python, "INTERPRETER",
            "The interpreter that has the library under test");
  verb.footer(R"(Examples:
  tensorvet retest ./kernel.so < findings/one.json)");
}

void add_export(CLI::App& app, ExportOptions& o) {
  CLI::App& verb =
      *app.add_subcommand("export", "Turn a finding into a test, or a script for a bug report");
  add_value(verb, "path", o.path, "FILE|DIR",
            "A saved finding, results, a case file, or a folder of them")
      ->required();
  verb.add_option("--to", o.to, "A script, a GoogleTest file, or an ONNX node-test folder")
      ->required()
      ->check(CLI::IsMember({"python", "gtest", "onnx"}));
  add_value(verb, "-o,--out", o.out, "PATH",
            "A file, or a folder for several (default: standard output)");
  add_value(verb, "--case", o.case_pattern, "GLOB", "Only cases with such an id");
  add_value(verb, "--impl", o.impl, "SPEC", "Call this library or plug-in, not the finding's");
  add_repeated(verb, "--option", o.plugin_options, "KEY=VALUE", "Replaces the finding's options");
  add_value(verb, "--python", o.python, "INTERPRETER",
            "For --to onnx: an interpreter that has onnx");
  verb.footer(R"(Examples:
  tensorvet export findings/torch-grid_sample-padding-memory-1f2e3d4c.json --to python > bug.py
  tensorvet export findings/ --to gtest --out regressions_test.cpp
  tensorvet export results.json --to onnx --case 'grid_sample/*' --out node-tests)");
}

void add_build(CLI::App& app, BuildOptions& o) {
  CLI::App& build = *app.add_subcommand("build", "Compile C, C++ or CUDA sources into a plug-in");
  add_value(build, "sources", o.sources, "SOURCE",
            "Sources, objects and libraries; compiler flags follow --")
      ->required();
  add_value(build, "-o,--out", o.out, "FILE", "The shared library to write")->required();
  build.add_flag("--sanitize", o.sanitize, "Add ASan, UBSan and, under clang, libFuzzer coverage");
  CLI::Option* const emulate =
      build.add_flag("--emulate-cuda", o.emulate_cuda,
                     "Compile CUDA sources for the host, so that they run without a GPU");
  CLI::Option* const torch =
      build.add_flag("--torch", o.torch, "Make a PyTorch extension that takes CPU tensors")
          ->needs(emulate);
  add_value(build, "--python", o.python, "PATH", "The interpreter that has that PyTorch")
      ->needs(torch);
  build.add_flag("--object", o.object, "Compile one source to an object file, for a build system")
      ->needs(emulate)
      ->excludes(torch);
  build.add_flag("-v,--verbose", o.verbose, "Print each command");
  build.footer(R"($CC, $CXX and $CUDACXX name the compilers.

Examples:
  tensorvet build plugin.cpp kernel.cpp -o kernel.so
  tensorvet build plugin.cu kernel.cu --emulate-cuda -o kernel.so
  tensorvet build ext.cpp ext.cu --emulate-cuda --torch --python .venv/bin/python -o ext.so
  tensorvet build plugin.c -o kernel.so --sanitize -- -Iinclude -DFAST=1 -Llib -lkernel)");
}

int run(int argc, char** argv) {
  CLI::App app("Finds faults in tensor kernels.", "tensorvet");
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
    options.python = list.python = exported.python = build.python = python;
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
  if (options.impls.empty() && options.ops.empty() && !options.definitions.empty()) {
    throw SetupError("--define needs --impl, since cpu has only the built-in operations");
  }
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
