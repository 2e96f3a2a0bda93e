#include "run/libfuzzer.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "exec/fuzzer_link.hpp"
#include "exec/library_file.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

fs::path make_temporary_folder() {
  std::string name = fs::temp_directory_path() / "tensorvet-corpus-XXXXXX";
  if (mkdtemp(name.data())) return name;
  throw SetupError(fmt::format("{}: cannot create: {}", name, std::strerror(errno)),
                   "name a folder with --corpus");
}

std::vector<std::string> start_of_command(const fs::path& program, std::string_view role,
                                          const Target& hosted) {
  std::vector<std::string> command{program, std::string(role)};
  if (!hosted.library.empty()) {
    command.push_back(fmt::format("{}{}", fuzzer_flag::kPlugin, hosted.library.string()));
  }
  for (const std::string& option : hosted.options) {
    command.push_back(fmt::format("{}{}", fuzzer_flag::kOption, option));
  }
  return command;
}

}  // namespace

LibFuzzer::LibFuzzer(Folders folders, Operations operations)
    : folders_(std::move(folders)), operations_(operations), temporary_(folders_.corpus.empty()) {
  for (const Operation* op : operations) {
    if (fs::exists(program(*op))) continue;
    throw SetupError(fmt::format("--engine libfuzzer: {} is missing", program(*op).string()),
                     "build the target tensorvet_fuzzers with clang, or leave out --engine");
  }
  // libFuzzer would take a relative name that starts with a dash for a flag.
  folders_.corpus = fs::absolute(temporary_ ? make_temporary_folder() : folders_.corpus);
  for (const Operation* op : operations) {
    require_writable(folders_.corpus / op->name());
    fs::create_directories(folders_.corpus / op->name());
  }
}

LibFuzzer::~LibFuzzer() {
  std::error_code ignored;
  if (temporary_) fs::remove_all(folders_.corpus, ignored);
}

fs::path LibFuzzer::program(const Operation& op) const {
  return folders_.targets / fmt::format("fuzz-{}", op.name());
}

Target LibFuzzer::host(Target target) const {
  const std::string& spec = target.launch.spec;
  if (spec == "cuda" || target.library.empty()) {
    throw SetupError(
        fmt::format("--engine libfuzzer cannot drive {}: it takes coverage from native code on the "
                    "CPU, so it needs cpu or a shared library",
                    spec),
        "leave out --engine: the default one drives every implementation");
  }
  if (spec == "cpu") {
    target.library.clear();  // Each target has an instrumented copy built in.
  } else if (!reports_coverage(target.library)) {
    fmt::print(stderr,
               "tensorvet: {} gives libFuzzer no coverage, so only the oracle's guides it\n"
               "hint: build it with clang and -fsanitize=fuzzer-no-link,address\n",
               printable(spec));
  }
  target.launch.command = start_of_command(program(*operations_[0]), fuzzer_flag::kWorker, target);
  return target;
}

std::vector<std::string> LibFuzzer::command(const Target& hosted, const Settings& settings,
                                            const Operation& op, uint64_t seed) const {
  std::vector<std::string> command = start_of_command(program(op), fuzzer_flag::kLinked, hosted);
  command.insert(command.end(),
                 {fmt::format("{}{}", fuzzer_flag::kLike, settings.like),
                  fmt::format("-seed={}", SeededChoices(seed).between(1, INT32_MAX)),
                  fmt::format("-max_len={}", kUsefulInputBytes),
                  fmt::format("-verbosity={:d}", hosted.launch.show_output),
                  // The engine keeps the time and saves the findings. Leaks and large allocations
                  // are no kind of finding, and a worker could not repeat them.
                  "-timeout=0", "-exact_artifact_path=/dev/null", "-detect_leaks=0",
                  "-rss_limit_mb=0", "-print_funcs=0", folders_.corpus / op.name()});
  if (fs::is_directory(folders_.seeds / op.name())) command.push_back(folders_.seeds / op.name());
  return command;
}

}  // namespace tensorvet
