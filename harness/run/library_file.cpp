#include "run/library_file.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <string_view>

namespace tensorvet {
namespace {

constexpr std::string_view kCoverageSymbol = "__sanitizer_cov_8bit_counters_init";

/// Whether `test(elf, section, header)` holds for any section. False for a file that is no ELF.
template <class Test>
bool any_section(const std::filesystem::path& path, Test test) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return false;
  elf_version(EV_CURRENT);
  Elf* const elf = elf_begin(file, ELF_C_READ, nullptr);
  bool found = false;
  for (Elf_Scn* section = nullptr; !found && (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    found = gelf_getshdr(section, &header) && test(elf, section, header);
  }
  elf_end(elf);
  close(file);
  return found;
}

template <class Test>
bool any_dynamic_symbol(const std::filesystem::path& library, Test test) {
  return any_section(library, [&](Elf* elf, Elf_Scn* section, const GElf_Shdr& header) {
    Elf_Data* const table = header.sh_type == SHT_DYNSYM ? elf_getdata(section, nullptr) : nullptr;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(table, i, &symbol); ++i) {
      const char* const name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name && test(std::string_view(name))) return true;
    }
    return false;
  });
}

bool is_program_with(const std::filesystem::path& file, std::string_view section) {
  return any_section(file, [&](Elf* elf, Elf_Scn*, const GElf_Shdr& header) {
    GElf_Ehdr program;
    size_t names = 0;
    if (!gelf_getehdr(elf, &program) || elf_getshdrstrndx(elf, &names) != 0) return false;
    const char* const name = elf_strptr(elf, names, header.sh_name);
    return program.e_entry != 0 && name && name == section;
  });
}

}  // namespace

bool needs_sanitizer(const std::filesystem::path& library) {
  return any_dynamic_symbol(library, [](std::string_view name) {
    return name == "__asan_init" || name.starts_with("__ubsan_handle_") || name == kCoverageSymbol;
  });
}

bool reports_coverage(const std::filesystem::path& library) {
  return any_dynamic_symbol(library, [](std::string_view name) { return name == kCoverageSymbol; });
}

bool is_fuzz_program(const std::filesystem::path& file) {
  return is_program_with(file, TENSORVET_FUZZER_SECTION);
}

bool is_test_program(const std::filesystem::path& file) {
  return is_program_with(file, ".tensorvet.test");
}

}  // namespace tensorvet
