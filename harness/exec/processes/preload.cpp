#include "exec/processes/preload.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

namespace tensorvet {
namespace {

std::string preloaded_now() {
  const char* const value = std::getenv(kPreloadVariable);
  return value ? value : "";
}

/// The loader splits the variable at spaces and colons, expands `$`, and has no way to quote them.
std::string name_for_loader(const std::filesystem::path& library) {
  if (library.string().find_first_of(" :$") == std::string::npos) return library;
  static const int folder = open(library.parent_path().c_str(), O_PATH | O_CLOEXEC);
  return std::filesystem::read_symlink("/proc/self").string().insert(0, "/proc/") + "/fd/" +
         std::to_string(folder) + "/" + library.filename().string();
}

}  // namespace

std::string preload_with(const std::filesystem::path& library) {
  std::string others = preloaded_now();
  // A sanitizer's runtime must come first, and has its own allocator.
  if (others.find("san.so") != std::string::npos || others.find("san-") != std::string::npos) {
    return others;
  }
  return name_for_loader(library) + (others.empty() ? "" : ":") + others;
}

void stop_preloading() {
  std::string value = preloaded_now();
  const size_t at = value.find(kPreloadFile);
  if (at == std::string::npos) return;
  const size_t begin = value.find_last_of(" :", at) + 1;
  value.erase(begin, at + std::string_view(kPreloadFile).size() + 1 - begin);
  value.empty() ? unsetenv(kPreloadVariable) : setenv(kPreloadVariable, value.c_str(), 1);
}

}  // namespace tensorvet
