#pragma once

// Finding the user's compilers.

#include <cstdint>
#include <filesystem>
#include <optional>

#include "cli/tool.hpp"

namespace tensorvet {

enum class Language : uint8_t { kC, kCxx, kCuda, kCompiled };
std::optional<Language> language_of(const std::filesystem::path& file);

/// The command in an environment variable, or else the first of `usual` that is on the PATH.
Words compiler_from(const char* variable, const Words& usual);

/// A compiler for the host. These throw SetupError if there is none.
struct Compiler {
  /// Only clang gives libFuzzer coverage, so it comes first for `sanitize`.
  static Compiler of(Language language, bool sanitize);
  /// $CXX if that is clang, and otherwise one from the PATH.
  static Compiler for_emulation();

  Words command;
  bool clang = false;
};

}  // namespace tensorvet
