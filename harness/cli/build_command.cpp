// build: runs the user's compiler with the flags that a plug-in needs.

#include <fmt/format.h>

#include <algorithm>

#include "cli/installation.hpp"
#include "cli/tool.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/temporary_folder.hpp"
#include "emulation/translate/translate.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// So that no compiler takes a file's name for a flag, or for a file of flags.
std::string as_operand(const std::string& path) {
  return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
}

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

/// So that one command line serves with and without --emulate-cuda.
Words without_nvcc_flags(const Words& flags) {
  constexpr std::string_view kWithValue[] = {"-arch",
                                             "--gpu-architecture",
                                             "-code",
                                             "-gencode",
                                             "--generate-code",
                                             "-ccbin",
                                             "-rdc",
                                             "-maxrregcount",
                                             "-Xptxas",
                                             "-Xcudafe",
                                             "-fmad",
                                             "--fmad",
                                             "--default-stream",
                                             "-cudart"};
  constexpr std::string_view kAlone[] = {"-lineinfo",
                                         "-G",
                                         "-use_fast_math",
                                         "--use_fast_math",
                                         "--expt-relaxed-constexpr",
                                         "--expt-extended-lambda",
                                         "--extended-lambda",
                                         "-lcudart",
                                         "-lcudart_static"};
  Words kept;
  for (size_t i = 0; i < flags.size(); ++i) {
    const std::string_view name = std::string_view(flags[i]).substr(0, flags[i].find('='));
    if (std::ranges::count(kWithValue, name) != 0) {
      i += name == flags[i];
    } else if (std::ranges::count(kAlone, name) == 0) {
      kept.push_back(flags[i]);
    }
  }
  return kept;
}

fs::path emulation_object() {
  fs::path object = lib_folder() / "emulation.o";
  if (fs::exists(object)) return object;
  throw SetupError("this tensorvet has no CUDA emulation",
                   "build it with Boost.Context, which is Debian's libboost-context-dev");
}

class PluginBuild {
 public:
  explicit PluginBuild(const BuildOptions& options)
      : options_(options),
        flags_(options.emulate_cuda ? without_nvcc_flags(options.flags) : options.flags) {}

  void with_nvcc() const {
    if (options_.sanitize)
      throw SetupError("--sanitize is for code that runs on the host",
                       "add --emulate-cuda for .cu sources");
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
    Words link = compiler_for(linker).command;
    link.emplace_back("-shared");
    if (options_.emulate_cuda) link.push_back(emulation_object());
    for (const std::string& source : options_.sources) {
      const Language language = *language_of(source);
      if (language == Language::kCompiled) continue;
      link.push_back(objects.path() / fmt::format("{}.o", link.size()));
      compile(source, language, link.back(), objects);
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
    append(link, flags_);
    append(link, {"-lm", "-o", as_operand(options_.out)});
    run(link);
  }

  void one_object() const {
    const std::string& source = options_.sources[0];
    compile(source, *language_of(source), as_operand(options_.out),
            TemporaryFolder("tensorvet-build"));
  }

 private:
  Words includes() const {
    const fs::path own = include_folder() / "tensorvet";
    Words words{"-I", include_folder(), "-isystem", own / "external"};
    if (options_.emulate_cuda) append(words, {"-I", own / "emulation", "-DTENSORVET_EMULATION"});
    return words;
  }

  Compiler compiler_for(Language language) const {
    return options_.emulate_cuda && language != Language::kC
               ? Compiler::for_emulation()
               : Compiler::of(language, options_.sanitize);
  }

  /// Makes `command`, which has the flags for C++, one for CUDA source. Returns its input.
  std::string translated(const std::string& source, Words& command,
                         const TemporaryFolder& folder) const {
    std::string file = folder.path() / "translated.ii";
    Words preprocess = command;
    append(preprocess, {"-D__CUDACC__", "-D__NVCC__", "-D__CUDACC_VER_MAJOR__=13",
                        "-D__CUDACC_VER_MINOR__=0", "-DTENSORVET_TRANSLATED", "-include",
                        "cuda_runtime.h", "-x", "c++", "-E", as_operand(source), "-o", file});
    run(preprocess);
    write_file(file, emulation::translate(read_file(file),
                                          std::ranges::count(options_.flags, "-rdc=true") != 0));
    // After preprocessing, warnings are about macros and about the translation.
    command.emplace_back("-w");
    return file;
  }

  Words device_flags() const {
    // A device saturates casts to integers, and its integers wrap. The runtime sees each access.
    Words flags{"-D__CUDA_ARCH__=800",
                "-fno-strict-float-cast-overflow",
                "-fwrapv",
                "-fno-strict-aliasing",
                "-fno-math-errno",
                "-fsanitize-coverage=func,trace-loads,trace-stores",
                "-Wno-c++11-narrowing"};
    if (options_.sanitize) {
      append(flags, {"-fno-sanitize=float-cast-overflow,signed-integer-overflow,integer-divide-by-"
                     "zero,shift-base,"
                     "pointer-overflow",
                     "-fsanitize-address-use-after-return=never"});
    }
    return flags;
  }

  void compile(const std::string& source, Language language, const std::string& object,
               const TemporaryFolder& folder) const {
    const Compiler compiler = compiler_for(language);
    Words command = compiler.command;
    append(command,
           {"-g", "-O1", "-fPIC", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls"});
    // Otherwise like calls in several lines become one, which has no line.
    if (compiler.clang) {
      append(command,
             {"-mllvm", "-enable-tail-merge=false", "-mllvm", "-simplifycfg-sink-common=false"});
    }
    if (language != Language::kC) command.emplace_back("-std=gnu++17");
    if (options_.sanitize) {
      append(command, {"-fsanitize=address,undefined", "-fno-sanitize-recover=all"});
      // A worker that g++ built lacks the handler of the check that is left out.
      if (compiler.clang) append(command, {"-fsanitize=fuzzer-no-link", "-fno-sanitize=function"});
    }
    if (language == Language::kCuda) append(command, device_flags());
    append(command, includes());
    for (const std::string& flag : flags_) {
      const bool for_cxx = flag.find("++") != std::string::npos;
      if (flag.starts_with("-std=") && for_cxx == (language == Language::kC)) continue;
      if (!flag.starts_with('-') && language_of(flag) == Language::kCompiled) continue;
      command.push_back(flag);
    }
    const std::string input =
        language == Language::kCuda ? translated(source, command, folder) : as_operand(source);
    append(command, {"-c", input, "-o", object});
    run(command);
  }

  void run(const Words& command) const {
    if (options_.verbose) fmt::print(stderr, "{}\n", shell_line(command));
    if (succeeds(command)) return;
    throw SetupError(fmt::format("{} was not built: {} failed", options_.out, command[0]),
                     "the command was: " + shell_line(command));
  }

  const BuildOptions& options_;
  const Words flags_;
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
  if (options.object) {
    const bool compiled = language_of(options.sources[0]) == Language::kCompiled;
    if (options.sources.size() > 1 || compiled) throw SetupError("--object takes one source");
    PluginBuild(options).one_object();
  } else if (cuda && !options.emulate_cuda) {
    PluginBuild(options).with_nvcc();
  } else {
    PluginBuild(options).with_host_compiler(only_c && !options.emulate_cuda ? Language::kC
                                                                            : Language::kCxx);
  }
  return kExitClean;
}

}  // namespace tensorvet
