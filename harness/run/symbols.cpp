#include "run/symbols.hpp"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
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

/// The symbols and the debug information of one library or program, as libdw reads them.
class DebugInfo {
 public:
  explicit DebugInfo(const std::string& path) : session_(dwfl_begin(&kCallbacks), dwfl_end) {
    std::error_code ignored;
    if (!session_ || !std::filesystem::is_regular_file(path, ignored)) return;
    module_ = dwfl_report_elf(session_.get(), path.c_str(), path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  /// The functions at an address, of which all but the last are inlined. Their names are mangled.
  Stack frames_at(const Frame& address, bool with_lines) const {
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

 private:
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
};

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

bool is_harness_or_interpreter(const Frame& frame) {
  const std::string module = file_name(frame.module);
  const std::string file = file_name(frame.file);
  return module.starts_with("tensorvet-worker") || module.starts_with("libpython") ||
         module.starts_with("python") || file == "tensorvet_host.py" ||
         file == "tensorvet_tensor.py" || file == "tensorvet_consumer.py" ||
         file == "tensorvet_producer.py" || file == "tensorvet_request.py" ||
         file == "tensorvet_table.py" || frame.function.ends_with("Invoker::call_plugin");
}

/// A libFuzzer target has the harness and the plug-in in one module. There, a trace that no signal
/// began starts in the harness.
bool is_tracing(const Frame& frame) {
  return frame.function == "tensorvet::take_trace" || frame.function == "tensorvet::trace_from" ||
         frame.function == "tensorvet::note_sanitizer_report";
}

const Stack& frames_at(const Frame& address) {
  static std::map<std::string, DebugInfo> modules;
  static std::map<std::pair<std::string, uint64_t>, Stack> known;
  const auto [entry, is_new] = known.try_emplace({address.module, address.offset});
  if (is_new) {
    const DebugInfo& info = modules.try_emplace(address.module, address.module).first->second;
    // The runtime's lines tell a user nothing, and take long to load.
    entry->second = info.frames_at(address, !address.is_runtime());
    for (Frame& frame : entry->second) frame.function = plain_name(frame.function.c_str());
  }
  return entry->second;
}

}  // namespace

std::string plain_name(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      std::string_view(symbol).starts_with("_Z")
          ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  std::string_view text = demangled ? demangled.get() : symbol;
  std::string name;
  for (int depth = 0; !text.empty(); text.remove_prefix(1)) {
    if (depth == 0 && name.ends_with("operator")) {
      const size_t size = text.starts_with("()") ? 2 : text.find('(');
      return name.append(text.substr(0, size));
    }
    const char c = text.front();
    depth += c == '<' || c == '(' || c == '[';
    // A compiler's copies of a function have names such as f.cold and f.isra.0.
    if (depth == 0 && (c == '.' || c == '@')) break;
    // A return type comes before a space, and a qualifier after one.
    if (depth == 0 && c == ' ' && text.starts_with(" const")) {
      text.remove_prefix(std::string_view("const").size());
    } else if (depth == 0 && c == ' ' && !text.starts_with(" [") && !text.starts_with(" &")) {
      name.clear();
    } else if (depth == 0 && c != ' ' && c != '&' &&
               !(c == ':' && (name.empty() || name.ends_with("::")))) {
      name += c;
    }
    depth -= depth > 0 && (c == '>' || c == ')' || c == ']');
  }
  return name;
}

void symbolize(Stack& stack) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Stack named;
  bool in_interpreter = false;
  for (const Frame& traced : stack) {
    const bool native = traced.file.empty();
    if (native && in_interpreter) continue;
    for (const Frame& frame : traced.module.empty() ? Stack{traced} : frames_at(traced)) {
      // From here on, Python's own frames tell who called.
      in_interpreter |= frame.function.starts_with("_PyEval_EvalFrame");
      if (is_tracing(frame)) named.clear();
      // The translation of <<<>>> has made a lambda, whose name says nothing.
      if (frame.file.ends_with("tensorvet/emulation/launch.h") && named.size() > 1 &&
          (named.back().function.ends_with("operator()") ||
           named.back().function.starts_with("_Z")) &&
          !named.back().is_runtime()) {
        named.back().function = "<<<launch>>>";
      }
      if (!is_harness_or_interpreter(frame) && !is_tracing(frame)) named.push_back(frame);
    }
  }
  stack = std::move(named);
}

void symbolize(Observation& seen) {
  for (Stack* const stack : {&seen.stack, &seen.allocation}) {
    if (!stack->empty()) symbolize(*stack);
  }
}

}  // namespace tensorvet
