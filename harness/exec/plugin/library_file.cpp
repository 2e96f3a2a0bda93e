#include "exec/plugin/library_file.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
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

bool is_fuzz_program(const std::filesystem::path& file) {
  constexpr uint64_t kMaxNameBytes = 1 << 16;
  std::ifstream stream(file, std::ios::binary);
  const auto read = [&](uint64_t at, void* to, uint64_t size) {
    stream.seekg(static_cast<std::streamoff>(at));
    return stream.read(static_cast<char*>(to), static_cast<std::streamsize>(size)).good();
  };
  Elf64_Ehdr header;
  Elf64_Shdr table;
  if (!read(0, &header, sizeof header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      !read(header.e_shoff + header.e_shstrndx * sizeof table, &table, sizeof table)) {
    return false;
  }
  std::string names(std::min(table.sh_size, kMaxNameBytes), '\0');
  return header.e_entry != 0 && read(table.sh_offset, names.data(), names.size()) &&
         names.find(TENSORVET_FUZZER_SECTION) != std::string::npos;
}

bool reports_coverage(const std::filesystem::path& library) {
  return names_a_symbol(library, {kCoverageSymbol});
}

}  // namespace tensorvet
