#include "cli/run_steps.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/printable.hpp"
#include "ops/operations.hpp"
#include "report/reports.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {

void warn(const std::string& text) {
  std::fprintf(stderr, "tensorvet: warning: %s\n", printable(text).c_str());
}

void require_writable_outputs(const RunOptions& options) {
  std::set<std::filesystem::path> taken;
  for (const std::string& name :
       {options.json, options.junit, options.markdown, options.write_known}) {
    if (name.empty()) continue;
    const std::filesystem::path path = name;
    if (!taken.insert(path.lexically_normal()).second && path != "/dev/null") {
      throw SetupError(name + ": two reports cannot both be written there");
    }
    if (std::filesystem::is_directory(path)) throw SetupError(name + ": this is a folder");
    if (path != "-" && !std::filesystem::exists(path)) require_writable(path.parent_path());
  }
}

void write_outputs(const Json& results, const std::function<std::string()>& known_list,
                   const RunOptions& options) {
  const Records records = to_records(results, "the results", registry());
  const struct Report {
    std::string path;
    std::function<std::string()> text;
    decltype(&write_file) write = write_file;
  } reports[] = {{options.json, [&] { return to_pretty(results); }},
                 {options.junit, [&] { return to_junit(records); }},
                 // A job's page is shared by all its steps.
                 {options.markdown, [&] { return to_markdown(records); }, append_to_file},
                 {options.write_known, known_list}};
  std::string errors;
  const auto write = [&](const Report& report) {
    try {
      report.write(report.path, report.text());
    } catch (const SetupError& error) {
      errors += std::string(error.what()) + "\n";
    }
  };
  // Files come first, since a pipe can block. Standard output belongs to a report that asks for it.
  const Report* const piped = std::ranges::find(reports, "-", &Report::path);
  const bool taken = piped != std::end(reports);
  for (const Report& report : reports) {
    if (!report.path.empty() && &report != piped) write(report);
  }
  stop_catching_interrupts();
  const TerminalStyle style{wants_colour(taken ? STDERR_FILENO : STDOUT_FILENO), options.verbose};
  std::FILE* const terminal = taken ? stderr : stdout;
  const bool printed = std::fputs(to_terminal(results, records, style).c_str(), terminal) >= 0 &&
                       std::fflush(terminal) == 0;
  // A closed pipe, as after `| head`, is no error: the exit status still tells how the run went.
  if (!printed && !taken && errno != EPIPE && errno != EBADF) {
    errors += std::string("standard output: cannot write: ") + std::strerror(errno) + "\n";
  }
  if (taken) write(*piped);
  if (!errors.empty()) throw SetupError(errors);
}

}  // namespace tensorvet
