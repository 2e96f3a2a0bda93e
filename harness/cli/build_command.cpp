// build: runs the user's compiler with the flags that a plug-in needs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <sstream>

#include "cli/installation.hpp"
#include "cli/tool.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/temporary_folder.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

enum class Language : uint8_t { kC, kCxx, kCuda, kCompiled };

std::optional<Language> language_of(const fs::path& file) {
  const fs::path suffix = file.extension();
  if (suffix == ".c") return Language::kC;
  if (suffix == ".cpp" || suffix == ".cc" || suffix == ".cxx") return Language::kCxx;
  if (suffix == ".cu") return Language::kCuda;
  if (suffix == ".o" || suffix == ".a" || suffix == ".so") return Language::kCompiled;
  return std::nullopt;
}

/// So that no compiler takes a file's name for a flag, or for a file of flags.
std::string as_operand(const std::string& path) {
  return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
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

struct Compiler {
  Compiler(Language language, bool sanitize) {
    const bool c = language == Language::kC;
    Words usual = c ? Words{"cc", "gcc"} : Words{"c++", "g++"};
    Words clangs{c ? "clang" : "clang++"};
#ifdef __clang__
    clangs.insert(clangs.begin(), fmt::format("{}-{}", clangs[0], __clang_major__));
#endif
    // Only clang gives libFuzzer coverage.
    usual.insert(sanitize ? usual.begin() : usual.end(), clangs.begin(), clangs.end());
    command = compiler_from(c ? "CC" : "CXX", usual);
    Words macros = command;
    append(macros, {"-dM", "-E", "-x", "c", "/dev/null"});
    clang = output_of(macros).find("__clang__") != std::string::npos;
    // The user's flags go to every step, and most are for only one.
    if (clang) command.emplace_back("-Qunused-arguments");
  }

  Words command;
  bool clang = false;
};

class PluginBuild {
 public:
  explicit PluginBuild(const BuildOptions& options) : options_(options) {}

  void with_nvcc() const {
    if (options_.sanitize) throw SetupError("--sanitize is for .c and .cpp sources, not for .cu");
    Words command = compiler_from("CUDACXX", {"nvcc"});
    append(command, {"-shared", "-g", "-lineinfo", "-O1", "-Xcompiler",
                     "-fPIC,-fno-omit-frame-pointer,-fno-optimize-sibling-calls"});
    append(command, includes());
    for (const std::string& source : options_.sources) command.push_back(as_operand(source));
    append(command, options_.flags);
    append(command, {"-o", as_operand(options_.out)});
    run(command);
  }

  void with_host_compiler(Language linker) const {
    const TemporaryFolder objects("tensorvet-build");
    Words link = Compiler(linker, options_.sanitize).command;
    link.emplace_back("-shared");
    for (const std::string& source : options_.sources) {
      const Language language = *language_of(source);
      if (language == Language::kCompiled) continue;
      link.push_back(objects.path() / fmt::format("{}.o", link.size()));
      compile(source, language, link.back());
    }
    for (const std::string& source : options_.sources) {
      if (language_of(source) == Language::kCompiled) link.push_back(fs::absolute(source));
    }
    // The sanitized worker has the sanitizers' runtime, whichever compiler built either side.
    const auto sanitizes = [](const std::string& flag) { return flag.starts_with("-fsanitize"); };
    if (!options_.sanitize &&
        std::none_of(options_.flags.begin(), options_.flags.end(), sanitizes)) {
      link.emplace_back("-Wl,-z,defs");
    }
    append(link, options_.flags);
    append(link, {"-lm", "-o", as_operand(options_.out)});
    run(link);
  }

 private:
  static Words includes() {
    return {"-I", include_folder(), "-isystem", include_folder() / "tensorvet" / "external"};
  }

  void compile(const std::string& source, Language language, const std::string& object) const {
    const Compiler compiler(language, options_.sanitize);
    Words command = compiler.command;
    append(command,
           {"-g", "-O1", "-fPIC", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"});
    // Otherwise like calls in several lines become one, which has no line.
    if (compiler.clang) {
      append(command,
             {"-mllvm", "-enable-tail-merge=false", "-mllvm", "-simplifycfg-sink-common=false"});
    }
    if (language == Language::kCxx) command.emplace_back("-std=gnu++17");
    if (options_.sanitize) {
      append(command, {"-fsanitize=address,undefined", "-fno-sanitize-recover=all"});
      // A worker that g++ built lacks the handler of the check that is left out.
      if (compiler.clang) append(command, {"-fsanitize=fuzzer-no-link", "-fno-sanitize=function"});
    }
    append(command, includes());
    for (const std::string& flag : options_.flags) {
      const bool for_cxx = flag.find("++") != std::string::npos;
      if (flag.starts_with("-std=") && for_cxx != (language == Language::kCxx)) continue;
      if (!flag.starts_with('-') && language_of(flag) == Language::kCompiled) continue;
      command.push_back(flag);
    }
    append(command, {"-c", as_operand(source), "-o", object});
    run(command);
  }

  void run(const Words& command) const {
    if (options_.verbose) fmt::print(stderr, "{}\n", shell_line(command));
    if (succeeds(command)) return;
    throw SetupError(fmt::format("{} was not built: {} failed", options_.out, command[0]),
                     "the command was: " + shell_line(command));
  }

  const BuildOptions& options_;
};

}  // namespace

int build_command(const BuildOptions& options) {
  bool cuda = false;
  bool only_c = true;
  for (const std::string& source : options.sources) {
    std::error_code ignored;
    if (!fs::is_regular_file(source, ignored)) throw SetupError(source + ": there is no such file");
    if (fs::equivalent(source, options.out, ignored)) {
      throw SetupError(fmt::format("-o {} would overwrite a source", options.out));
    }
    const std::optional<Language> language = language_of(source);
    if (!language) {
      throw SetupError(source + ": this is no .c, .cpp, .cc, .cxx, .cu, .o, .a or .so file",
                       "flags for the compiler go after --");
    }
    cuda |= language == Language::kCuda;
    only_c &= language == Language::kC;
  }
  if (const auto language = language_of(options.out); language && language != Language::kCompiled) {
    throw SetupError(fmt::format("-o {} is the name of a source", options.out),
                     "a plug-in is a shared library, such as kernel.so");
  }
  require_writable(fs::absolute(options.out).parent_path());
  if (cuda) {
    PluginBuild(options).with_nvcc();
  } else {
    PluginBuild(options).with_host_compiler(only_c ? Language::kC : Language::kCxx);
  }
  return kExitClean;
}

}  // namespace tensorvet
