#include "run/libfuzzer.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/text.hpp"
#include "exec/processes/fuzzer_link.hpp"
#include "run/library_file.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> start_of_command(const fs::path& program, std::string_view role,
                                          const Target& hosted) {
  std::vector<std::string> command{program, std::string(role)};
  if (!hosted.library.empty() && hosted.library != program) {
    command.push_back(fmt::format("{}{}", fuzzer_flag::kPlugin, hosted.library.string()));
  }
  for (const std::string& option : hosted.options) {
    command.push_back(fmt::format("{}{}", fuzzer_flag::kOption, option));
  }
  return command;
}

}  // namespace

LibFuzzer::LibFuzzer(Folders folders, Operations operations)
    : folders_(std::move(folders)), operations_(operations) {
  if (folders_.corpus.empty()) folders_.corpus = temporary_.emplace("tensorvet-corpus").path();
  // libFuzzer would take a relative name that starts with a dash for a flag.
  folders_.corpus = fs::absolute(folders_.corpus);
  for (const Operation* op : operations) require_writable(folders_.corpus / op->name());
}

fs::path LibFuzzer::program(const Operation& op, const Target& target) const {
  if (is_fuzz_program(target.library)) return target.library;
  // Each target runs any operation that it is told to.
  fs::path own =
      folders_.targets / fmt::format("fuzz-{}", op.is_generic() ? "grid_sample" : op.name());
  if (fs::exists(own)) return own;
  throw SetupError(fmt::format("--engine libfuzzer: {} is missing", own.string()),
                   "build the target tensorvet_fuzzers with clang, or leave out --engine");
}

Target LibFuzzer::host(Target target) const {
  const std::string& spec = target.launch.spec;
  if (spec == "cuda" || target.library.empty()) {
    throw SetupError(
        fmt::format("--engine libfuzzer cannot drive {}: it takes coverage from native code on the "
                    "CPU, so it needs cpu, a shared library or a fuzzer of your own",
                    spec),
        "leave out --engine: the default one drives every implementation");
  }
  if (is_fuzz_program(target.library)) return target;
  // Each is looked for now, so that a missing one shows before anything runs.
  fs::path worker;
  for (const Operation* op : operations_) worker = program(*op, target);
  if (spec == "cpu") {
    target.library.clear();  // Each target has an instrumented copy built in.
  } else if (!reports_coverage(target.library)) {
    fmt::print(stderr,
               "tensorvet: {} gives libFuzzer no coverage, so only the cases' features guide it\n"
               "hint: build it with clang and -fsanitize=fuzzer-no-link,address\n",
               printable(spec));
  }
  target.launch.command = start_of_command(worker, fuzzer_flag::kWorker, target);
  return target;
}

std::vector<std::string> LibFuzzer::command(const Target& hosted, const Settings& settings,
                                            const Operation& op, uint64_t seed) const {
  std::vector<std::string> command =
      start_of_command(program(op, hosted), fuzzer_flag::kLinked, hosted);
  command.insert(command.end(),
                 {fmt::format("{}{}", fuzzer_flag::kLike, settings.policy.like),
                  fmt::format("{}{}", fuzzer_flag::kOperation, op.name()),
                  fmt::format("-seed={}", SeededChoices(seed).between(1, INT32_MAX)),
                  fmt::format("-max_len={}", kUsefulInputBytes),
                  fmt::format("-verbosity={:d}", hosted.launch.show_output),
                  // Its bookkeeping of rare features takes a quarter of the time.
                  "-entropic=0",
                  // A shorter input is no cheaper, and each would cost the writing of a file.
                  "-reduce_inputs=0",
                  // The engine keeps the time and saves the findings. Leaks and large allocations
                  // are no kind of finding, and a worker could not repeat them.
                  "-timeout=0", "-exact_artifact_path=/dev/null", "-detect_leaks=0",
                  "-rss_limit_mb=0", "-print_funcs=0", folders_.corpus / op.name()});
  command.push_back(
      fmt::format("{}{}", fuzzer_flag::kPrecision, name_of(settings.policy.precision)));
  for (const std::string& file : settings.definitions) {
    command.push_back(fmt::format("{}{}", fuzzer_flag::kDefine, file));
  }
  if (fs::is_directory(folders_.seeds / op.name())) command.push_back(folders_.seeds / op.name());
  return command;
}

}  // namespace tensorvet
