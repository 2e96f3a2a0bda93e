#pragma once

// ONNX node-test folders. The onnx package reads and writes them, in the interpreter `python`.

#include <filesystem>

#include "core/cases/case.hpp"

namespace tensorvet {

/// Whether there is a model.onnx in or below a folder.
bool has_node_tests(const std::filesystem::path& folder);

/// These throw SetupError.
std::vector<Case> read_node_tests(const std::filesystem::path& folder, const std::string& python);
void write_node_test(const std::filesystem::path& folder, const Case& c, const std::string& python);

}  // namespace tensorvet
