#include "run/debug_info.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <filesystem>
#include <ranges>

namespace tensorvet {
namespace {

/// The standard search would also ask the network, which can take minutes.
constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = dwfl_build_id_find_debuginfo,
                                    .section_address = dwfl_offline_section_address};

const char* text_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

std::string path_in(Dwarf_Die& unit, const char* file) {
  if (!file) return {};
  const char* const folder = text_of(unit, DW_AT_comp_dir);
  return (std::filesystem::path(folder ? folder : "") / file).lexically_normal();
}

/// Adds the functions that hold an address, outermost first. dwarf_getscopes() would miss those
/// that are defined inside a namespace or another function.
bool find_functions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die die;
  for (int end = dwarf_child(&parent, &die); end == 0; end = dwarf_siblingof(&die, &die)) {
    const int tag = dwarf_tag(&die);
    const bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
    const bool holds = is_function && dwarf_haspc(&die, address) == 1;
    if (holds) functions.push_back(die);
    if (find_functions(die, address, functions) || holds) return true;
  }
  return false;
}

}  // namespace

DebugInfo::DebugInfo(const std::string& path) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
  std::error_code ignored;
  if (!session_ || !std::filesystem::is_regular_file(path, ignored)) return;
  module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

Stack DebugInfo::frames_at(const Frame& address, bool with_lines) const {
  Frame frame = address;
  if (!module_) return {frame};
  GElf_Sym symbol{};
  GElf_Off inside = 0;
  const char* const name =
      dwfl_module_addrinfo(module_, address.offset, &inside, &symbol, nullptr, nullptr, nullptr);
  // In a stripped library the nearest symbol is often that of another function.
  if (name && inside < symbol.st_size) frame.function = name;

  // dwfl_module_addrdie() needs an index that clang does not write.
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = with_lines ? dwfl_module_nextcu(module_, nullptr, &bias) : nullptr;
  while (unit && dwarf_haspc(unit, address.offset - bias) != 1) {
    unit = dwfl_module_nextcu(module_, unit, &bias);
  }
  if (!unit) return {frame};
  if (Dwarf_Line* const row = dwarf_getsrc_die(unit, address.offset - bias)) {
    int line = 0;
    dwarf_lineno(row, &line);
    frame.file = path_in(*unit, dwarf_linesrc(row, nullptr, nullptr));
    frame.line = line;
  }
  std::vector<Dwarf_Die> functions;
  find_functions(*unit, address.offset - bias, functions);
  Dwarf_Files* files = nullptr;
  if (functions.empty() || dwarf_getsrcfiles(unit, &files, nullptr) != 0) return {frame};
  Stack frames;
  for (Dwarf_Die& function : std::views::reverse(functions)) {
    const char* const linkage = text_of(function, DW_AT_linkage_name);
    if (const char* const own = linkage ? linkage : text_of(function, DW_AT_name))
      frame.function = own;
    frames.push_back(frame);
    frame.file = path_in(
        *unit, dwarf_filesrc(files, number_of(function, DW_AT_call_file), nullptr, nullptr));
    frame.line = static_cast<int64_t>(number_of(function, DW_AT_call_line));
  }
  return frames;
}

}  // namespace tensorvet
