#include "cli/torch_flags.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <sstream>

#include "core/error.hpp"

namespace tensorvet {
namespace {

/// conda keeps the headers outside the package. torch.utils.cpp_extension would need setuptools.
constexpr const char* kTorchProbe = R"(
import pathlib, sys, sysconfig, torch
package = pathlib.Path(torch.__file__).parent
folders = [f for f in (package / "include", pathlib.Path(sys.prefix, "include")) if (f / "ATen").is_dir()]
print("\nPyTorch", torch.version.cuda or torch.version.hip or "", int(torch.compiled_with_cxx11_abi()),
      (package / "lib" / "libc10.so").resolve().parent, package / "lib", folders[0] if folders else "", sysconfig.get_paths()["include"], sep="\n")
)";

std::string module_name_of(const std::string& out) {
  const std::string file = std::filesystem::path(out).filename();
  std::string name = file.substr(0, file.find('.'));
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (!name.empty() && std::ranges::all_of(name, is_letter) &&
      std::isdigit(static_cast<unsigned char>(name[0])) == 0) {
    return name;
  }
  throw SetupError(fmt::format("-o {}: Python cannot import a module named \"{}\"", out, name),
                   "use letters, digits and underscores, as in my_extension.so");
}

}  // namespace

TorchFlags::TorchFlags(const std::string& python, const std::string& out,
                       const Compiler& compiler) {
  const std::string name = module_name_of(out);
  const std::string printed = output_of({python, "-c", kTorchProbe});
  const size_t start = printed.rfind("\nPyTorch\n");
  if (start == std::string::npos) {
    throw SetupError(fmt::format("{} cannot import torch", python),
                     "name an interpreter that has PyTorch with --python");
  }
  std::istringstream lines(printed.substr(start + 1));
  std::string title, gpu, abi, runtimes, libraries, headers, python_headers;
  for (std::string* line : {&title, &gpu, &abi, &runtimes, &libraries, &headers, &python_headers})
    std::getline(lines, *line);
  if (!gpu.empty()) {
    throw SetupError(fmt::format("the PyTorch of {} is built for a GPU", python),
                     "the emulation takes the place of that part, so install a build for the CPU");
  }
  if (headers.empty())
    throw SetupError(fmt::format("the PyTorch of {} has no C++ headers", python));
  if (!std::filesystem::exists(python_headers + "/Python.h")) {
    throw SetupError(python_headers + "/Python.h: there is no such file",
                     "install the interpreter's headers, such as Debian's python3-dev");
  }
  compile = {"-std=gnu++20", "-gline-tables-only", "-fvisibility-inlines-hidden",
             "-DTORCH_EXTENSION_NAME=" + name, "-DTORCH_API_INCLUDE_EXTENSION_H",
             "-DC10_CUDA_NO_CMAKE_CONFIGURE_FILE", "-D_GLIBCXX_USE_CXX11_ABI=" + abi, "-isystem",
             headers, "-isystem", headers + "/torch/csrc/api/include", "-isystem", python_headers,
             // By this path, a finding's stack leaves PyTorch's inline functions out.
             "-fdebug-prefix-map=" + headers + "=/tensorvet/emulation/torch"};
  // From 18 on, clang names some templates otherwise than the g++ that has built PyTorch.
  if (compiler.clang >= 18) compile.emplace_back("-fclang-abi-compat=17");
  link = {"-L",          libraries,       "-Wl,-Bsymbolic-functions", "-lc10", "-ltorch",
          "-ltorch_cpu", "-ltorch_python"};
  // Under conda, the C++ runtime that PyTorch needs lies where its libraries really are.
  for (const std::string& folder : {libraries, runtimes})
    append(link, {"-Xlinker", "-rpath", "-Xlinker", folder});
}

}  // namespace tensorvet
