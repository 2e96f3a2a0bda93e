#include "cli/tool.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "core/error.hpp"

namespace tensorvet {
namespace {

Words names_of_clang(const std::string& stem) {
  Words names{stem};
#ifdef __clang__
  names.insert(names.begin(), fmt::format("{}-{}", stem, __clang_major__));
#endif
  for (int version = 25; version >= 15; --version)
    names.push_back(fmt::format("{}-{}", stem, version));
  return names;
}

Compiler identified(Words command) {
  Words macros = command;
  macros.insert(macros.end(), {"-dM", "-E", "-x", "c", "/dev/null"});
  constexpr std::string_view kVersion = "__clang_major__ ";
  const std::string defined = output_of(macros);
  const size_t at = defined.find(kVersion);
  const int clang = at == std::string::npos ? 0 : std::atoi(&defined[at + kVersion.size()]);
  // The user's flags go to every step, and most are for only one.
  if (clang) command.emplace_back("-Qunused-arguments");
  return {std::move(command), clang};
}

}  // namespace

std::optional<Language> language_of(const std::filesystem::path& file) {
  const std::filesystem::path suffix = file.extension();
  if (suffix == ".c") return Language::kC;
  if (suffix == ".cpp" || suffix == ".cc" || suffix == ".cxx") return Language::kCxx;
  if (suffix == ".cu") return Language::kCuda;
  if (suffix == ".o" || suffix == ".a" || suffix == ".so") return Language::kCompiled;
  return std::nullopt;
}

/// A variable may hold several words, such as "ccache gcc".
Words compiler_from(const char* variable, const Words& usual) {
  if (const char* const value = std::getenv(variable); value && *value) {
    if (is_program(value)) return {value};
    std::istringstream text(value);
    Words words{std::istream_iterator<std::string>(text), {}};
    if (!words.empty() && is_program(words[0])) return words;
    throw SetupError(fmt::format("${} is \"{}\", and there is no such program", variable, value));
  }
  const auto found = std::find_if(usual.begin(), usual.end(), is_program);
  if (found != usual.end()) return {*found};
  throw SetupError(fmt::format("found no compiler on the PATH: tried {}", fmt::join(usual, ", ")),
                   fmt::format("install one, or name it in ${}", variable));
}

Compiler Compiler::of(Language language, bool sanitize) {
  const bool c = language == Language::kC;
  Words usual = c ? Words{"cc", "gcc"} : Words{"c++", "g++"};
  const Words clangs = names_of_clang(c ? "clang" : "clang++");
  usual.insert(sanitize ? usual.begin() : usual.end(), clangs.begin(), clangs.end());
  return identified(compiler_from(c ? "CC" : "CXX", usual));
}

Compiler Compiler::for_emulation() {
  if (Compiler usual = of(Language::kCxx, true); usual.clang) return usual;
  const Words clangs = names_of_clang("clang++");
  const auto found = std::ranges::find_if(clangs, is_program);
  if (found != clangs.end()) return identified({*found});
  throw SetupError(
      "--emulate-cuda needs clang 15 or later, since no other compiler casts floats to integers as "
      "a GPU does",
      "install it, or name it in $CXX");
}

}  // namespace tensorvet
