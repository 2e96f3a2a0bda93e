// build: runs the user's compiler with the flags that a plug-in needs.

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "cli/emulated_source.hpp"
#include "cli/installation.hpp"
#include "cli/tool.hpp"
#include "cli/torch_flags.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/temporary_folder.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// So that no compiler takes a file's name for a flag, or for a file of flags.
std::string as_operand(const std::string& path) {
  return path.starts_with('-') || path.starts_with('@') ? "./" + path : path;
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
        flags_(options.emulate_cuda ? flags_for_emulation(options.flags) : options.flags) {
    if (options.torch) torch_.emplace(options.python, options.out, Compiler::for_emulation());
  }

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
    // The linker keeps the first copy of an inline function, and a kernel needs the one that
    // reports its accesses.
    Words sources, for_host;
    for (const std::string& source : options_.sources)
      (language_of(source) == Language::kCuda ? sources : for_host).push_back(source);
    append(sources, for_host);
    if (torch_) sources.push_back(emulation_headers() / "torch_module.cpp");
    for (const std::string& source : sources) {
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
    // An extension gets Python's functions from the interpreter.
    if (torch_) append(link, torch_->link);
    if (!options_.sanitize && !torch_ &&
        std::none_of(options_.flags.begin(), options_.flags.end(), sanitizes)) {
      link.emplace_back("-Wl,-z,defs");
    }
    append(link, flags_);
    append(link, {"-lm", "-o", as_operand(options_.out)});
    run(link);
  }

  void one_object() const {
    const std::string& source = options_.sources[0];
    compile(source, *language_of(source), as_operand(options_.out));
  }

 private:
  Words includes() const {
    const fs::path own = include_folder() / "tensorvet";
    Words words{"-I", include_folder(), "-isystem", own / "external"};
    if (options_.emulate_cuda) append(words, {"-I", emulation_headers(), "-DTENSORVET_EMULATION"});
    return words;
  }

  Compiler compiler_for(Language language) const {
    return options_.emulate_cuda && language != Language::kC
               ? Compiler::for_emulation()
               : Compiler::of(language, options_.sanitize);
  }

  void compile(const std::string& source, Language language, const std::string& object) const {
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
    if (torch_ && language != Language::kC) append(command, torch_->compile);
    // The bindings take far longer to optimize than to run.
    if (torch_ && language == Language::kCxx) command.emplace_back("-O0");
    for (const std::string& flag : flags_) {
      const bool for_cxx = flag.find("++") != std::string::npos;
      if (flag.starts_with("-std=") && for_cxx == (language == Language::kC)) continue;
      if (!flag.starts_with('-') && language_of(flag) == Language::kCompiled) continue;
      command.push_back(flag);
    }
    append(command, includes());
    if (options_.emulate_cuda && language != Language::kC) {
      const bool links_device_code = std::ranges::count(options_.flags, "-rdc=true") != 0;
      return compile_emulated({as_operand(source), language, command, options_.sanitize,
                               links_device_code, options_.torch},
                              object, [&](const Words& step) { run(step); });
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
  const Words flags_;
  std::optional<TorchFlags> torch_;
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
  if (options.torch && options.sanitize) {
    throw SetupError("--sanitize cannot be used with --torch",
                     "the interpreter lacks the sanitizers' runtime");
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
