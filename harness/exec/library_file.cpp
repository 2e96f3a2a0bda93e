#include "exec/library_file.hpp"

#include <algorithm>
#include <fstream>
#include <string>

namespace tensorvet {
namespace {

constexpr const char* kCoverageSymbol = "__sanitizer_cov_8bit_counters_init";

bool names_a_symbol(const std::filesystem::path& library,
                    std::initializer_list<const char*> prefixes) {
  // The names of dynamic symbols come early in a shared library, each after a zero byte.
  std::string head(size_t{4} << 20, '\0');
  std::ifstream file(library, std::ios::binary);
  head.resize(static_cast<size_t>(file.read(head.data(), std::ssize(head)).gcount()));
  return std::any_of(prefixes.begin(), prefixes.end(), [&](const char* prefix) {
    return head.find(std::string(1, '\0') + prefix) != std::string::npos;
  });
}

}  // namespace

bool needs_sanitizer(const std::filesystem::path& library) {
  return names_a_symbol(library, {"__asan_init", "__ubsan_handle_", kCoverageSymbol});
}

bool reports_coverage(const std::filesystem::path& library) {
  return names_a_symbol(library, {kCoverageSymbol});
}

}  // namespace tensorvet
