#include "cli/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/printable.hpp"
#include "ops/operations.hpp"
#include "report/ci.hpp"
#include "report/terminal.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

struct ReportFile {
  enum class Format : uint8_t { kJson, kJUnit, kMarkdown, kKnownList };
  const std::string& path;
  Format format;
};

std::vector<ReportFile> report_files(const RunOptions& options) {
  using enum ReportFile::Format;
  std::vector<ReportFile> files;
  for (const ReportFile& file :
       {ReportFile{options.json, kJson}, ReportFile{options.junit, kJUnit},
        ReportFile{options.markdown, kMarkdown}, ReportFile{options.write_known, kKnownList}}) {
    if (!file.path.empty()) files.push_back(file);
  }
  return files;
}

void write_report(const ReportFile& file, const Json& results, const Records& records,
                  const std::function<std::string()>& known_list) {
  using enum ReportFile::Format;
  if (file.format == kJson) return write_file(file.path, to_pretty(results));
  if (file.format == kKnownList) return write_file(file.path, known_list());
  if (file.format == kJUnit) return write_file(file.path, to_junit(records));
  // A job's page is shared by all its steps.
  append_to_file(file.path, to_markdown(records));
}

}  // namespace

void warn(const std::string& text) {
  std::fprintf(stderr, "tensorvet: warning: %s\n", printable(text).c_str());
}

void require_writable_outputs(const RunOptions& options) {
  std::set<std::filesystem::path> taken;
  for (const ReportFile& output : report_files(options)) {
    const std::filesystem::path path = output.path;
    if (!taken.insert(path.lexically_normal()).second && path != "/dev/null") {
      throw SetupError(output.path + ": two reports cannot both be written there");
    }
    if (std::filesystem::is_directory(path)) throw SetupError(output.path + ": this is a folder");
    if (path != "-" && !std::filesystem::exists(path)) require_writable(path.parent_path());
  }
}

void write_outputs(const Json& results, const std::function<std::string()>& known_list,
                   const RunOptions& options) {
  const Records records = to_records(results, "the results", operations());
  std::string errors;
  const auto write = [&](const ReportFile& file) {
    try {
      write_report(file, results, records, known_list);
    } catch (const SetupError& error) {
      errors += std::string(error.what()) + "\n";
    }
  };
  // Files come first, since a pipe can block. Standard output belongs to a report that asks for it.
  const std::vector<ReportFile> files = report_files(options);
  const auto piped = std::ranges::find_if(files, [](auto& file) { return file.path == "-"; });
  const bool taken = piped != files.end();
  for (const ReportFile& file : files) {
    if (file.path != "-") write(file);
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
