#pragma once

// Compiles one C++ or CUDA source for the emulation.

#include <filesystem>
#include <functional>
#include <string>

#include "cli/tool.hpp"

namespace tensorvet {

std::filesystem::path emulation_headers();

/// So that one command line serves with and without --emulate-cuda: drops the flags that only nvcc
/// knows, and puts the toolkit's headers after the emulation's.
Words flags_for_emulation(const Words& flags);

struct EmulatedSource {
  std::string path;
  Language language;
  /// clang, with the flags for C++.
  Words command;
  bool sanitize;
  /// nvcc's -rdc=true.
  bool links_device_code;
  /// Whether it is part of a PyTorch extension.
  bool torch;
};

/// `run` runs one step, and throws SetupError if that fails.
void compile_emulated(const EmulatedSource& source, const std::string& object,
                      const std::function<void(const Words&)>& run);

}  // namespace tensorvet
