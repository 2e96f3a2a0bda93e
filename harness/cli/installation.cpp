#include "cli/installation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "exec/processes/fuzzer_link.hpp"
#include "exec/processes/preload.hpp"
#include "run/library_file.hpp"

namespace tensorvet {
namespace {

namespace fs = std::filesystem;

/// Named apart from the libraries that they import.
constexpr std::string_view kAdapterSuffix = "_adapter.py";

/// The adapters that only some builds have, and the CMake variable that names each one's library.
constexpr std::pair<std::string_view, std::string_view> kNativeAdapters[] = {
    {"onnxruntime-c", "TENSORVET_ONNXRUNTIME"}, {"tvm-ffi-cpp", "TENSORVET_TVM_FFI"}};

fs::path prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

std::string replaced(std::string text, char from, char to) {
  std::replace(text.begin(), text.end(), from, to);
  return text;
}

void add_names(const fs::path& folder, std::string_view suffix, std::vector<std::string>& names) {
  std::error_code ignored;
  const auto first = std::ssize(names);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string file = entry.path().filename();
    if (!file.ends_with(suffix)) continue;
    names.push_back(replaced(file.substr(0, file.size() - suffix.size()), '_', '-'));
  }
  std::sort(names.begin() + first, names.end());
}

fs::path file_of(const std::string& spec) {
  std::error_code ignored;
  if (spec.find('/') == std::string::npos) {
    for (const fs::path& path :
         {lib_folder() / "plugins" / (spec + ".so"),
          share_folder() / "adapters" / (replaced(spec, '-', '_') += kAdapterSuffix)}) {
      if (fs::exists(path, ignored)) return path;
    }
  }
  if (fs::is_regular_file(spec, ignored)) return fs::absolute(spec);
  return {};
}

fs::path worker_for(const fs::path& library) {
  if (!needs_sanitizer(library)) return lib_folder() / "tensorvet-worker";
  fs::path worker = lib_folder() / "tensorvet-worker-asan";
  if (fs::exists(worker)) return worker;
  throw SetupError(fmt::format("{} is built with sanitizers", library.string()),
                   "this tensorvet has no sanitized worker; build it with the plug-in's compiler");
}

/// `KEY=VALUE` is for every implementation under test, and `SPEC:KEY=VALUE` for one or for the
/// reference.
std::vector<std::string> options_for(const std::string& spec, const RunOptions& options) {
  const bool is_tested = spec != options.reference || spec == options.baseline ||
                         std::ranges::count(options.impls, spec) != 0;
  std::vector<std::string> specs = options.impls;
  specs.insert(specs.end(), {options.baseline, options.reference});
  std::vector<std::string> own;
  for (const std::string& option : options.plugin_options) {
    // A SPEC is a path, which may itself hold = or :.
    std::string owner;
    for (const std::string& impl : specs) {
      if (impl.size() > owner.size() && option.starts_with(impl + ":")) owner = impl;
    }
    const std::string pair = option.substr(owner.empty() ? 0 : owner.size() + 1);
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0) {
      throw SetupError(fmt::format("--option {} is not of the form KEY=VALUE", option));
    }
    if (const size_t colon = pair.rfind(':', equals); colon != std::string::npos) {
      throw SetupError(fmt::format("--option {} is for {}, which no --impl names", option,
                                   option.substr(0, option.size() - pair.size() + colon)));
    }
    if (owner.empty() ? is_tested : owner == spec) own.push_back(pair);
  }
  return own;
}

}  // namespace

fs::path lib_folder() { return prefix() / "lib" / "tensorvet"; }
fs::path share_folder() { return prefix() / "share" / "tensorvet"; }
fs::path include_folder() { return prefix() / "include"; }

std::vector<std::string> builtin_implementations() {
  std::vector<std::string> names;
  add_names(lib_folder() / "plugins", ".so", names);
  add_names(share_folder() / "adapters", kAdapterSuffix, names);
  for (const std::string_view name :
       {kNativeAdapters[0].first, kNativeAdapters[1].first, {"cuda"}}) {
    if (std::count(names.begin(), names.end(), name) == 0) names.emplace_back(name);
  }
  return names;
}

Target resolve(const std::string& spec, const RunOptions& options) {
  Target target{.launch = {.spec = spec, .show_output = options.show_output}};
  // Apart, since g++ 12 destroys a nested aggregate twice if a later initialiser throws.
  target.options = options_for(spec, options);
  const fs::path file = file_of(spec);
  std::vector<std::string>& command = target.launch.command;
  std::string option_flag;
  for (const auto& [name, variable] : kNativeAdapters) {
    if (!file.empty() || spec != name) continue;
    throw SetupError(fmt::format("{} is built only with -D{}=FOLDER", name, variable));
  }
  if (file.empty() && spec == "cuda") {
    target.launch.unavailable = "this tensorvet was built without the CUDA toolkit";
  } else if (file.empty()) {
    const char* flag = spec == options.baseline ? "--baseline" : "--impl";
    if (spec == options.reference) flag = "--reference";
    throw SetupError(fmt::format("{} {}: there is no such file or implementation", flag, spec),
                     fmt::format("give a shared library, a .py file, or one of {}",
                                 fmt::join(builtin_implementations(), ", ")));
  } else if (file.extension() == ".py") {
    command = {options.python, share_folder() / "host" / "tensorvet_host.py",
               lib_folder() / "tensorvet-worker.so", file};
    target.launch.preload = preload_with(lib_folder() / kPreloadFile);
    target.python = options.python;
  } else if (is_test_program(file)) {
    command = {file, "--tensorvet-worker", lib_folder() / "tensorvet-worker.so"};
    // A sanitizer has its own allocator.
    if (!needs_sanitizer(file)) target.launch.preload = preload_with(lib_folder() / kPreloadFile);
    target.library = file;
  } else if (is_fuzz_program(file)) {
    command = {file, std::string(fuzzer_flag::kWorker)};
    option_flag = fuzzer_flag::kOption;
    target.library = file;
  } else {
    command = {worker_for(file), file};
    target.library = file;
  }
  for (const std::string& option : target.options) command.push_back(option_flag + option);
  return target;
}

}  // namespace tensorvet
