#include "cli/node_tests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "cli/installation.hpp"
#include "cli/tool.hpp"
#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "ops/common/onnx.hpp"
#include "ops/onnx/operation.hpp"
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

bool has_models(const fs::path& path) {
  const auto is_model = [](const fs::path& file) { return file.extension() == ".onnx"; };
  if (!fs::is_directory(path)) return is_model(path);
  const fs::recursive_directory_iterator entries(path);
  return std::any_of(begin(entries), end(entries), is_model);
}

bool selects_onnx(const RunOptions& options) {
  return std::ranges::any_of(options.ops,
                             [](auto& name) { return name.starts_with(onnx::kPrefix); });
}

std::vector<ExampleCall> load_examples(const RunOptions& options) {
  const bool fuzzing = options.verb == "fuzz";
  std::vector<std::string> patterns;
  std::vector<std::string> paths;
  std::vector<std::string_view> skipped;
  for (const fs::path path : options.paths) {
    if (has_models(path)) {
      paths.push_back(path.filename() == "model.onnx" ? fs::absolute(path).parent_path() : path);
    } else if (fuzzing) {
      throw SetupError(path.string() + ": this is no ONNX model, and no folder with one");
    }
  }
  if (fuzzing || (options.verb == "check" && options.paths.empty())) {
    std::ranges::copy_if(options.ops, std::back_inserter(patterns),
                         [](auto& name) { return name.starts_with(onnx::kPrefix); });
  }
  if (patterns.empty() && paths.empty()) return {};
  for (const Operation* op : operations()) {
    if (!fuzzing && !selects_onnx(options)) skipped.push_back(op->part<OnnxOperator>().onnx_type());
  }
  const Json request{
      {"patterns", patterns}, {"paths", paths}, {"skip", skipped}, {"outputs", !fuzzing}};
  const std::string text =
      output_of({options.python, share_folder() / "host" / "tensorvet_onnx_examples.py",
                 request.dump(-1, ' ', true, Json::error_handler_t::replace)});
  // The reader has said why.
  if (text.empty()) throw SetupError("cannot read the examples of ONNX operators");
  const std::string source = "the examples of ONNX operators";
  const Json json = Json::parse(text, nullptr, false);
  if (json.is_discarded())
    throw SetupError(fmt::format("{} did not print {}", options.python, source));
  return onnx::read_examples(Node(json, source), registry());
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
