#pragma once

#include <string>

#include "cli/tool.hpp"

namespace tensorvet {

/// What an extension needs in order to build against the PyTorch of one interpreter.
struct TorchFlags {
  /// `out` is the file to build, which names the module. Throws SetupError.
  TorchFlags(const std::string& python, const std::string& out, const Compiler& compiler);

  Words compile;
  Words link;
};

}  // namespace tensorvet
