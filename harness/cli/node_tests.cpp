#include "cli/node_tests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "cli/installation.hpp"
#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "ops/common/onnx.hpp"
#include "ops/operations.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// Runs the converter. `transfer` reads or writes the pipe.
void convert(const std::string& python, const char* verb, const fs::path& folder,
             const std::function<void(FILE*)>& transfer) {
  Json operators = Json::object();
  for (const Operation* op : operations()) {
    if (op->part<OnnxOperator>().onnx_type().empty()) continue;
    operators[std::string(op->part<OnnxOperator>().onnx_type())] = {{"op", op->name()},
                                                                    {"inputs", op->spec().inputs}};
  }
  const std::string command =
      fmt::format("exec {} {} {} {} {}", shell_word(python),
                  shell_word((share_folder() / "host" / "tensorvet_node_tests.py").string()),
                  shell_word(operators.dump()), verb, shell_word(folder.string()));
  FILE* const pipe = popen(command.c_str(), verb[0] == 'r' ? "r" : "w");
  if (pipe) transfer(pipe);
  if (pipe && pclose(pipe) == 0) return;
  // The converter has said why.
  throw SetupError(fmt::format("{}: cannot {} ONNX node tests", folder.string(), verb));
}

}  // namespace

bool has_node_tests(const fs::path& folder) {
  const fs::recursive_directory_iterator entries(folder);
  return std::any_of(begin(entries), end(entries),
                     [](const auto& entry) { return entry.path().filename() == "model.onnx"; });
}

std::vector<Case> read_node_tests(const fs::path& folder, const std::string& python) {
  std::string text;
  convert(python, "read", folder, [&](FILE* pipe) {
    char block[4096];
    while (const size_t size = std::fread(block, 1, sizeof block, pipe)) text.append(block, size);
  });
  return parse_cases(text, folder.string(), registry());
}

void write_node_test(const fs::path& folder, const Case& c, const std::string& python) {
  if (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw SetupError(folder.string() + ": this exists already", "name a new folder with --out");
  }
  convert(python, "write", folder,
          [&](FILE* pipe) { std::fputs(to_file_text({c}).c_str(), pipe); });
}

}  // namespace tensorvet
