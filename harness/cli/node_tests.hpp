#pragma once

// ONNX node-test folders. The onnx package reads and writes them, in the interpreter `python`.

#include <filesystem>

#include "cli/options.hpp"
#include "core/examples.hpp"

namespace tensorvet {

/// Whether it is a .onnx file, or a folder with one in or below it.
bool has_models(const std::filesystem::path& path);
/// Whether --op names any `onnx:` operation. A model of a built-in operation is then an example
/// too.
bool selects_onnx(const RunOptions& options);
/// Those of the onnx package that --op selects, and those of the run's paths. It throws SetupError.
std::vector<ExampleCall> load_examples(const RunOptions& options);

/// These throw SetupError. Only the tests of built-in operations are read as cases.
std::vector<Case> read_node_tests(const std::filesystem::path& folder, const std::string& python);
void write_node_test(const std::filesystem::path& folder, const Case& c, const std::string& python);

}  // namespace tensorvet
