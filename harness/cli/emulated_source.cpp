#include "cli/emulated_source.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <sstream>

#include "cli/installation.hpp"
#include "core/error.hpp"
#include "core/files/files.hpp"
#include "core/files/json.hpp"
#include "core/files/temporary_folder.hpp"
#include "emulation/translate/coverage.hpp"
#include "emulation/translate/instrument.hpp"
#include "emulation/translate/torch_headers.hpp"
#include "emulation/translate/translate.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool has_toolkit_headers(const fs::path& folder) {
  return is_there(folder / "crt" / "host_defines.h") ||
         (is_there(folder / "cub") && is_there(folder / ".." / "crt" / "host_defines.h"));
}

Words joined(Words words, const Words& more) {
  append(words, more);
  return words;
}

Words without_dependency_flags(const Words& command) {
  Words kept;
  for (size_t i = 0; i < command.size(); ++i) {
    if (!command[i].starts_with("-M")) kept.push_back(command[i]);
    i += command[i] == "-MF" || command[i] == "-MT" || command[i] == "-MQ";
  }
  return kept;
}

/// The names in a rule for make.
Words names_in_rule(const std::string& rule) {
  Words names(1);
  for (size_t i = 0; i < rule.size(); ++i) {
    const bool escaped = rule[i] == '\\' && i + 1 < rule.size();
    const char c = rule[i += escaped];
    if (c != '\n' && (c != ' ' || escaped)) {
      names.back() += c;
    } else if (!names.back().empty()) {
      names.emplace_back();
    }
  }
  return names;
}

/// The name under which a header was included, if the emulation stands in for it. That is so if it
/// is missing or is the toolkit's, and not if the user has one of that name.
std::string name_to_stand_in_for(const std::string& path) {
  if (!emulation::stand_in_for(path).empty() && !is_there(path)) return path;
  for (size_t slash = 0; (slash = path.find('/', slash + 1)) != std::string::npos;) {
    std::string name = path.substr(slash + 1);
    if (!emulation::stand_in_for(name).empty() && has_toolkit_headers(path.substr(0, slash)))
      return name;
  }
  return {};
}

/// Returns the flags that make each stand-in appear among the emulation's headers, under every name
/// that the source wants it by. `reader` is a command that reads the source.
Words stand_in_flags(const Words& reader, bool torch, const fs::path& overlay) {
  std::map<std::string, std::string_view> headers;
  if (torch) {
    for (const auto& [name, header] : emulation::torch_stand_ins()) headers.emplace(name, header);
  }
  const Words flags{"-ivfsoverlay", overlay};
  // A stand-in may define a macro on which further headers depend.
  for (size_t known = SIZE_MAX; headers.size() != known;) {
    known = headers.size();
    Json files = Json::array();
    for (const auto& [name, header] : headers) {
      files.push_back({{"type", "file"},
                       {"name", (emulation_headers() / name).string()},
                       {"external-contents", (emulation_headers() / header).string()}});
    }
    write_file(overlay, Json{{"version", 0}, {"roots", files}}.dump());
    const Words lister = joined(joined(without_dependency_flags(reader), flags), {"-M", "-MG"});
    for (const std::string& path : names_in_rule(output_of(lister, Errors::kHidden))) {
      if (const std::string name = name_to_stand_in_for(path); !name.empty())
        headers.emplace(name, emulation::stand_in_for(name));
    }
  }
  return flags;
}

Words device_flags(bool sanitize) {
  Words flags{"-fno-strict-float-cast-overflow", "-fno-strict-aliasing", "-fno-math-errno",

              // instrument() knows no vectors of casts and shifts.
              "-fno-vectorize", "-fno-slp-vectorize", "-fsanitize=signed-integer-overflow",
              "-fsanitize-recover=signed-integer-overflow"};
  if (sanitize) {
    append(flags,
           {"-fno-sanitize=float-cast-overflow,integer-divide-by-zero,shift,pointer-overflow",
            "-fsanitize-address-use-after-return=never"});
  }
  return flags;
}

}  // namespace

fs::path emulation_headers() { return include_folder() / "tensorvet" / "emulation"; }

Words flags_for_emulation(const Words& flags) {
  constexpr std::string_view kWithValue[] = {"-arch",
                                             "--gpu-architecture",
                                             "-code",
                                             "-gencode",
                                             "--generate-code",
                                             "-ccbin",
                                             "-rdc",
                                             "-maxrregcount",
                                             "--maxrregcount",
                                             "-Xptxas",
                                             "--ptxas-options",
                                             "-Xcudafe",
                                             "-Xfatbin",
                                             "-fmad",
                                             "--fmad",
                                             "-ftz",
                                             "--ftz",
                                             "-prec-div",
                                             "--prec-div",
                                             "-prec-sqrt",
                                             "--prec-sqrt",
                                             "--default-stream",
                                             "-cudart",
                                             "--threads",
                                             "-diag-suppress",
                                             "--diag-suppress"};
  constexpr std::string_view kAlone[] = {"-lineinfo",
                                         "--generate-line-info",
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
    const std::string& flag = flags[i];
    const std::string name = flag.substr(0, flag.find('='));
    const auto value_from = [&](size_t start) {
      return start < flag.size() ? flag.substr(start) : ++i < flags.size() ? flags[i] : "";
    };
    if (std::ranges::count(kWithValue, name) != 0) {
      value_from(name.size() + 1);
    } else if (name == "-Xcompiler" || name == "--compiler-options") {
      std::istringstream list(value_from(name.size() + 1));
      for (std::string own; std::getline(list, own, ',');) kept.push_back(own);
    } else if (flag.starts_with("-I")) {
      const std::string folder = value_from(2);
      std::error_code ignored;
      if (folder.empty() || fs::equivalent(folder, emulation_headers(), ignored)) continue;
      append(kept, {has_toolkit_headers(folder) ? "-idirafter" : "-I", folder});
    } else if (std::ranges::count(kAlone, name) == 0) {
      kept.push_back(flag);
    }
  }
  return kept;
}

void compile_emulated(const EmulatedSource& source, const std::string& object,
                      const std::function<void(const Words&)>& run) {
  const TemporaryFolder folder("tensorvet-build");
  const auto file = [&](const char* name) { return (folder.path() / name).string(); };
  const bool cuda = source.language == Language::kCuda;
  Words command = source.command;
  if (cuda) append(command, device_flags(source.sanitize));
  // The checks of overflow make small functions look large. PyTorch's would take long to inline.
  if (cuda && !source.torch) append(command, {"-mllvm", "-inline-threshold=600"});

  Words reader = command;
  if (cuda) {
    append(reader,
           {"-D__CUDACC__", "-D__NVCC__", "-D__CUDA_ARCH__=800", "-D__CUDACC_VER_MAJOR__=13",
            "-D__CUDACC_VER_MINOR__=0", "-D__CUDACC_VER_BUILD__=0", "-D__CUDACC_EXTENDED_LAMBDA__",
            "-D__CUDACC_RELAXED_CONSTEXPR__", "-DTENSORVET_TRANSLATED", "-include",
            emulation_headers() / "cuda_runtime.h"});
  }
  append(reader, {"-x", "c++", source.path});
  append(reader, stand_in_flags(reader, source.torch, file("stand-ins.json")));
  if (!cuda && !source.torch) return run(joined(reader, {"-c", "-o", object}));

  run(joined(reader, {"-E", "-o", file("source.ii")}));
  std::string text = read_file(file("source.ii"));
  if (source.torch) text = emulation::with_tensors_on_device(text);
  write_file(file("source.ii"), cuda ? emulation::translate(text, source.links_device_code) : text);
  // After preprocessing, warnings are about macros and about the translation. Unlike -w, this flag
  // also drops those that clang makes errors of, such as for `register`, which nvcc accepts.
  command = joined(without_dependency_flags(command), {"-Wno-everything"});
  const Words no_passes{"-Xclang", "-disable-llvm-passes"};
  try {
    run(cuda ? joined(joined(command, no_passes),
                      {"-c", "-emit-llvm", file("source.ii"), "-o", file("source.bc")})
             : joined(command, {"-c", file("source.ii"), "-o", object}));
  } catch (const SetupError&) {
    emulation::refuse_uncovered_names(text);
    throw;
  }
  if (!cuda) return;

  // The sanitizers' own accesses must not be instrumented, so their passes come last.
  Words optimizer = command;
  const auto sanitizes = [](const std::string& flag) { return flag.starts_with("-fsanitize"); };
  const bool has_sanitizer = std::ranges::any_of(source.command, sanitizes);
  std::erase_if(optimizer, sanitizes);
  run(joined(optimizer, {"-S", "-emit-llvm", file("source.bc"), "-o", file("source.ll")}));
  write_file(file("source.ll"), emulation::instrument(read_file(file("source.ll"))));
  if (!has_sanitizer) append(command, no_passes);
  run(joined(command, {"-c", file("source.ll"), "-o", object}));
}

}  // namespace tensorvet
