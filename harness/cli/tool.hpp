#pragma once

// Finding and running another program, such as a compiler, with no shell in between.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tensorvet {

using Words = std::vector<std::string>;

inline void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// Whether `name` is the path of a program, or the name of one on the PATH.
bool is_program(const std::string& name);
/// Runs a command with our own standard streams. Throws SetupError if it cannot be started.
bool succeeds(const Words& command);
enum class Errors : uint8_t { kShown, kHidden };
/// What a command writes to its standard output. Throws SetupError if it cannot be started.
std::string output_of(const Words& command, Errors errors = Errors::kShown);
/// The command as a user would type it.
std::string shell_line(const Words& command);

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
  /// The major version of clang, or 0 for another compiler.
  int clang = 0;
};

}  // namespace tensorvet
