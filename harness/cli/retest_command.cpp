// `retest` is what exported tests run: `replay` for one finding on standard input, under its own
// options and policy.

#include <fmt/format.h>

#include <cstdlib>
#include <iostream>
#include <iterator>
#include <sstream>

#include "cli/installation.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/temporary_folder.hpp"
#include "core/printable.hpp"
#include "export/reproducer.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

/// The name that the implementation gives itself. Nothing if it does not load.
std::optional<std::string> loaded_name(const RunOptions& options) {
  try {
    return Worker(resolve(options.impls[0], options).launch, [] { return false; }).hello().name;
  } catch (const SetupError&) {
    return std::nullopt;
  }
}

std::vector<std::string> plugin_options_for(const Record& record, RunOptions options) {
  if (!options.plugin_options.empty()) return options.plugin_options;
  if (const char* const given = std::getenv("TENSORVET_OPTIONS")) {
    std::istringstream words(given);
    return {std::istream_iterator<std::string>(words), {}};
  }
  options.plugin_options = record.options;
  if (record.options.empty() || loaded_name(options)) return record.options;
  // Another plug-in need not know the options of the one that had the fault.
  options.plugin_options.clear();
  const bool is_other = loaded_name(options).value_or(record.name) != record.name;
  return is_other ? options.plugin_options : record.options;
}

std::optional<double> hang_seconds(const FindingRecord& finding) {
  const char* const given = std::getenv("TENSORVET_TIMEOUT");
  if (!given) return finding.kind == "timeout" ? std::optional<double>(kHangSeconds) : std::nullopt;
  char* end = nullptr;
  const double seconds = std::strtod(given, &end);
  if (*end == '\0' && seconds > 0 && seconds < 1e8) return seconds;
  throw SetupError(fmt::format("TENSORVET_TIMEOUT={} is no number of seconds", printable(given)));
}

}  // namespace

int retest_command(RunOptions options) {
  const TemporaryFolder folder("tensorvet-retest");
  const std::string path = folder.path() / "finding.json";
  write_file(path, std::string(std::istreambuf_iterator<char>(std::cin), {}));
  const Record record = read_findings(path, registry()).at(0);
  if (record.findings.size() != 1) throw SetupError("standard input must hold one finding");
  options.verb = "replay";
  options.paths = {path};
  options.no_shrink = true;
  options.like = record.findings[0].policy.like;
  options.plugin_options = plugin_options_for(record, options);
  if (const std::optional<double> seconds = hang_seconds(record.findings[0])) {
    options.timeout = options.startup_timeout = *seconds / TimeLimits::kHangFactor;
  }
  // A test program has none of the worker's hooks, so its sanitizer must stop it.
  setenv("UBSAN_OPTIONS", "halt_on_error=1", 0);
  const int status = run_command(options);
  // CTest would take that status for a skip.
  return status == kExitNoDevice ? kExitCouldNotRun : status;
}

}  // namespace tensorvet
