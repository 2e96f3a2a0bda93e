#include "cli/outputs.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/json.hpp"
#include "ops/operations.hpp"
#include "report/ci.hpp"
#include "report/known_writer.hpp"
#include "report/terminal.hpp"

namespace tensorvet {
namespace {

struct Output {
  const std::string& path;
  std::string (*render)(const Json& results);
};

template <std::string (*kRender)(const Records&)>
std::string from_records(const Json& results) {
  return kRender(to_records(results, "the results", operations()));
}

std::vector<Output> outputs_of(const RunOptions& options) {
  std::vector<Output> outputs;
  for (const Output& output :
       {Output{options.json, to_pretty}, Output{options.junit, from_records<to_junit>},
        Output{options.markdown, from_records<to_markdown>},
        Output{options.write_known, to_known_failures}}) {
    if (!output.path.empty()) outputs.push_back(output);
  }
  return outputs;
}

}  // namespace

void require_writable_outputs(const RunOptions& options) {
  std::set<std::filesystem::path> taken;
  for (const Output& output : outputs_of(options)) {
    const std::filesystem::path path = output.path;
    if (!taken.insert(path.lexically_normal()).second && path != "/dev/null") {
      throw SetupError(output.path + ": two reports cannot both be written there");
    }
    if (std::filesystem::is_directory(path)) throw SetupError(output.path + ": this is a folder");
    if (path != "-" && !std::filesystem::exists(path)) require_writable(path.parent_path());
  }
}

void write_outputs(const Json& results, const RunOptions& options) {
  const std::vector<Output> outputs = outputs_of(options);
  // Standard output belongs to a report that asks for it.
  const bool taken = std::any_of(outputs.begin(), outputs.end(),
                                 [](const Output& output) { return output.path == "-"; });
  const TerminalStyle style{wants_colour(taken ? STDERR_FILENO : STDOUT_FILENO), options.verbose};
  std::fputs(to_terminal(results, style).c_str(), taken ? stderr : stdout);
  const int error = std::fflush(stdout) != 0 || std::ferror(stdout) ? errno : 0;
  for (const Output& output : outputs) write_file(output.path, output.render(results));
  if (error)
    throw SetupError(std::string("standard output: cannot write: ") + std::strerror(error));
}

}  // namespace tensorvet
