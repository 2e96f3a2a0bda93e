#include "emulation/translate/instrument.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "emulation/translate/coverage.hpp"

namespace tensorvet::emulation {
namespace {

using Text = std::string_view;
using Texts = std::vector<Text>;

bool has(Text text, Text part) { return text.find(part) != Text::npos; }

int64_t number_in(Text text) {
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

/// Splits at each `separator` outside brackets and quotes, up to a bracket that closes none.
Texts split(Text text, char separator) {
  Texts parts;
  size_t start = 0, at = 0;
  const auto take = [&] {
    start = std::min(text.find_first_not_of(' ', start), at);
    if (start < at) parts.push_back(text.substr(start, at - start));
    start = at + 1;
  };
  for (int depth = 0; at < text.size(); ++at) {
    if (text[at] == '"') at = std::min(text.find('"', at + 1), text.size() - 1);
    depth += has("([{<", text.substr(at, 1)) - has(")]}>", text.substr(at, 1));
    if (depth < 0) break;
    if (depth == 0 && text[at] == separator) take();
  }
  take();
  return parts;
}

/// The first name with that sigil, such as @"a b" or %5. Empty if there is none.
Text name_in(Text text, char sigil) {
  text.remove_prefix(std::min(text.find(sigil), text.size()));
  if (text.size() > 1 && text[1] == '"') return text.substr(0, text.find('"', 2) + 1);
  size_t end = 1;
  while (end < text.size() && (std::isalnum(static_cast<unsigned char>(text[end])) != 0 ||
                               has("_.$-", text.substr(end, 1)))) {
    ++end;
  }
  return text.substr(0, end);
}

/// Such as `ptr noundef align 16 %5`.
struct Pointer {
  explicit Pointer(Text operand) {
    const Texts words = split(operand, ' ');
    for (size_t i = 1; i < words.size() && value.empty(); ++i) {
      if (words[i] == "align") alignment = number_in(words[i + 1]);
      if (words[i].starts_with("byval(")) copied_type = words[i].substr(6, words[i].size() - 7);
      if (words[i][0] == '%' || words[i][0] == '@' || words[i] == "null") value = words[i];
      if (words[i] != "getelementptr" && words[i] != "inttoptr") continue;
      const char* const start = words[i].data();
      while (words[i][0] != '(') ++i;
      value = Text(start, words[i].data() + words[i].size());
    }
    if (words.empty() || words[0] != "ptr" || has(operand, "addrspace(")) value = {};
  }

  Text value;
  int64_t alignment = 1;
  /// For an argument that the call itself copies.
  Text copied_type;
};

/// 0 unless it is a number, a pointer or a vector of those.
int64_t bits_of(Text type) {
  static const std::map<Text, int64_t> kNamed{{"half", 16},   {"bfloat", 16}, {"float", 32},
                                              {"double", 64}, {"ptr", 64},    {"x86_fp80", 80},
                                              {"fp128", 128}};
  if (kNamed.contains(type)) return kNamed.at(type);
  if (type.starts_with('i')) return number_in(type.substr(1));
  const Texts words = type.starts_with('<') ? split(type.substr(1), ' ') : Texts();
  return words.size() == 3 ? number_in(words[0]) * bits_of(words[2]) : 0;
}

std::string size_of_type(Text type) {
  if (const int64_t bits = bits_of(type)) return std::to_string((bits + 7) / 8);
  return fmt::format("ptrtoint (ptr getelementptr ({}, ptr null, i32 1) to i64)", type);
}

/// One line of a function's body.
struct Instruction {
  explicit Instruction(Text text) : line(text) {
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    if (text.starts_with('%')) {
      result = name_in(text, '%');
      text.remove_prefix(std::min(result.size() + 3, text.size()));
    }
    fields = split(text, ',');
    words = fields.empty() ? Texts() : split(fields[0], ' ');
    std::erase_if(words, [](Text word) { return word == "volatile" || word == "atomic"; });
    if (!words.empty() && words[0].ends_with("tail")) words.erase(words.begin());
    if (!words.empty()) opcode = words[0];
    if (opcode != "call" && opcode != "invoke") return;
    // The callee is the first name that a bracket follows.
    for (const Text word : words) {
      const Text name = word[0] == '@' || word[0] == '%' ? name_in(word, word[0]) : Text();
      if (name.empty() || !word.substr(name.size()).starts_with('(')) continue;
      callee = name;
      arguments = split(word.substr(name.size() + 1), ',');
      break;
    }
  }

  /// What follows `start` in the field that begins so, such as "align ".
  Text field(Text start) const {
    const auto found = std::ranges::find_if(fields, [&](Text f) { return f.starts_with(start); });
    return found == fields.end() ? Text() : found->substr(start.size());
  }
  Text last_word_of_argument(size_t index) const { return split(arguments[index], ' ').back(); }

  Text line, result, opcode, callee;
  Texts fields;
  /// Of the first field.
  Texts words;
  Texts arguments;
};

struct Function {
  /// The variables that it loads, and the functions that it names otherwise.
  std::set<Text> uses;
  /// The constant from __launch_bounds__ or 0, if it is a kernel.
  Text bounds;
};

class Instrumentation {
 public:
  explicit Instrumentation(Text ir) {
    for (size_t at = 0; at < ir.size(); at += lines_.back().size() + 1)
      lines_.push_back(ir.substr(at, ir.find('\n', at) - at));
    out_.reserve(ir.size() * 5 / 4);
  }

  std::string run() && {
    for_each_line([&](const Instruction& instruction) { survey(instruction); },
                  [](Text line) { refuse_if_marked(line); });
    for_each_line([&](const Instruction& instruction) { rewrite(instruction); },
                  [&](Text line) { copy(line); });
    out_ +=
        "declare hidden void @tensorvet_load(ptr, i64, i64) nounwind\n"
        "declare hidden void @tensorvet_load_constant(ptr, i64, i64) nounwind\n"
        "declare hidden void @tensorvet_store(ptr, i64, i64) nounwind\n"
        "declare hidden void @tensorvet_allocates() nounwind\n";
    write_kernels();
    return std::move(out_);
  }

 private:
  template <class Inside, class Outside>
  void for_each_line(Inside inside, Outside outside) {
    for (const Text line : lines_) {
      if (line.starts_with("define ")) {
        function_ = name_in(line, '@');
        locals_ = copied_parameters(line.substr(line.find(function_) + function_.size() + 1));
        shared_results_.clear();
      }
      const bool is_instruction = line.starts_with("  ") && !line.starts_with("    ");
      is_instruction ? inside(Instruction(line)) : outside(line);
    }
  }

  /// Those that lie on the stack, as the function's own variables do.
  static std::set<Text> copied_parameters(Text list) {
    std::set<Text> names;
    for (const Text parameter : split(list, ',')) {
      if (has(parameter, "byval(")) names.insert(Pointer(parameter).value);
    }
    return names;
  }

  static void refuse_if_marked(Text line) {
    const size_t mark = line.starts_with('@') ? line.find(kUncoveredMark) : Text::npos;
    if (mark == Text::npos) return;
    line.remove_prefix(mark + kUncoveredMark.size());
    std::string message;
    for (size_t i = 0; i < line.size() && !line.substr(i).starts_with("\\00"); ++i) {
      int byte = static_cast<unsigned char>(line[i]);
      if (byte == '\\' && line[++i] != '\\') {
        std::from_chars(&line[i], &line[i] + 2, byte, 16);
        ++i;
      }
      message += static_cast<char>(byte);
    }
    refuse_uncovered(message);
  }

  void survey(const Instruction& instruction) {
    Function& function = functions_[function_];
    if (instruction.callee == "@tensorvet_kernel")
      function.bounds = instruction.last_word_of_argument(0);
    if (instruction.callee == "@tensorvet_shared")
      shared_results_[instruction.result] = number_in(instruction.last_word_of_argument(1));
    if (instruction.callee == "@tensorvet_dynamic_shared") shared_results_[instruction.result] = 0;
    if (instruction.opcode == "store" && shared_results_.contains(instruction.words.back())) {
      const Text reference = Pointer(instruction.fields[1]).value;
      if (reference.starts_with('@'))
        shared_sizes_[reference] = shared_results_[instruction.words.back()];
      return;
    }
    if (instruction.opcode == "store") written_.insert(name_in(instruction.fields[1], '@'));
    if (instruction.callee.starts_with("@llvm.")) return;
    for (Text rest = instruction.line; has(rest, "@");) {
      const Text name = name_in(rest, '@');
      function.uses.insert(name);
      rest.remove_prefix(name.data() + name.size() - rest.data());
    }
  }

  /// Whether it is the thread's own memory, or one of the runtime's or the compiler's variables.
  bool needs_no_check(Text pointer) const {
    static const std::set<Text> kOwn{"@threadIdx", "@blockIdx", "@blockDim", "@gridDim",
                                     "@tensorvet_probing"};
    const Text global = name_in(pointer, '@');
    // The lambdas of emulation::run() only hand a thread its arguments.
    if (function_.starts_with("@_ZZN9tensorvet9emulation3runI")) return true;
    return pointer.empty() || locals_.contains(pointer) || kOwn.contains(global) ||
           global.starts_with("@_ZGV") || shared_sizes_.contains(global);
  }

  static std::string place_of(const Instruction& instruction) {
    const Text place = instruction.field("!dbg ");
    return place.empty() ? "" : fmt::format(", !dbg {}", place);
  }

  void check(const Instruction& before, Text access, Text pointer, Text size, int64_t alignment) {
    constexpr int64_t kWidestAccess = 16;
    if (needs_no_check(pointer) || has(before.line, "!nosanitize")) return;
    out_ += fmt::format("  call void @tensorvet_{}(ptr {}, i64 {}, i64 {}){}\n", access, pointer,
                        size, std::clamp<int64_t>(alignment, 1, kWidestAccess), place_of(before));
  }

  void rewrite(const Instruction& instruction) {
    const Text opcode = instruction.opcode;
    if (opcode == "alloca" || (opcode == "getelementptr" && instruction.fields.size() > 1 &&
                               locals_.contains(Pointer(instruction.fields[1]).value))) {
      locals_.insert(instruction.result);
    } else if (opcode == "load" || opcode == "store") {
      const Text pointer = Pointer(instruction.fields[1]).value, global = name_in(pointer, '@');
      const bool is_constant =
          !global.empty() && !written_.contains(global) && !has(instruction.fields[0], "volatile");
      check(instruction, is_constant ? "load_constant" : opcode, pointer,
            size_of_type(instruction.words[1]), number_in(instruction.field("align ")));
    } else if (instruction.callee == "@tensorvet_kernel") {
      out_ += fmt::format("  call void @tensorvet_kernel(i64 0, ptr {}){}\n", function_,
                          place_of(instruction));
      return;
    } else if (!instruction.callee.empty()) {
      check_call(instruction);
    } else if ((opcode == "shl" || opcode == "lshr" || opcode == "ashr") &&
               instruction.fields[1].starts_with('%')) {
      if (clamp_shift(instruction)) return;
    }
    copy(instruction.line);
  }

  void check_call(const Instruction& call) {
    const bool copies =
        call.callee.starts_with("@llvm.memcpy") || call.callee.starts_with("@llvm.memmove");
    if ((copies || call.callee.starts_with("@llvm.memset")) &&
        call.arguments[2].starts_with("i64")) {
      const Text size = call.last_word_of_argument(2);
      const Pointer to(call.arguments[0]), from(call.arguments[1]);
      if (copies) check(call, "load", from.value, size, from.alignment);
      check(call, "store", to.value, size, to.alignment);
    }
    if (call.callee == "@malloc" || call.callee.starts_with("@_Znw") ||
        call.callee.starts_with("@_Zna")) {
      out_ += "  call void @tensorvet_allocates()\n";
    }
    for (const Text argument : call.arguments) {
      if (!has(argument, "byval(")) continue;
      const Pointer copied(argument);
      check(call, "load", copied.value, size_of_type(copied.copied_type), copied.alignment);
    }
  }

  /// PTX shifts all bits out, where x86-64 takes the count modulo the width.
  bool clamp_shift(const Instruction& shift) {
    const Text type = shift.words[shift.words.size() - 2], value = shift.words.back();
    if (type != "i32" && type != "i64") return false;
    const std::string name = fmt::format("%tensorvet.{}", shifts_++);
    out_ +=
        fmt::format("  {}.fits = icmp ult {} {}, {}\n", name, type, shift.fields[1], bits_of(type));
    out_ +=
        fmt::format("  {}.some = {} {} {}, {}\n", name, shift.opcode, type, value, shift.fields[1]);
    out_ += fmt::format("  {}.all = ashr {} {}, {}\n", name, type,
                        shift.opcode == "ashr" ? value : "0", bits_of(type) - 1);
    out_ += fmt::format("  {0} = select i1 {1}.fits, {2} {1}.some, {2} {1}.all{3}\n", shift.result,
                        name, type, place_of(shift));
    return true;
  }

  /// The runtime's function that takes the place of one of LLVM's or UBSan's, or nothing.
  static std::string replacement_for(Text name) {
    static const std::map<std::string, std::string, std::less<>> kReplacements = [] {
      std::map<std::string, std::string, std::less<>> all;
      for (const char* const operation : {"add", "sub", "mul", "negate", "divrem"}) {
        all[fmt::format("@__ubsan_handle_{}_overflow", operation)] =
            fmt::format("@tensorvet_{}_overflow", operation);
      }
      // From float to 32 bits, LLVM's saturating cast is the device's.
      for (const char* const cast : {"fptosi", "fptoui"}) {
        for (const auto& [to, from] :
             {std::pair{8, 32}, {8, 64}, {16, 32}, {16, 64}, {32, 64}, {64, 32}, {64, 64}}) {
          all[fmt::format("@llvm.{}.sat.i{}.f{}", cast, to, from)] =
              fmt::format("@tensorvet_{}_i{}_f{}", cast, to, from);
        }
      }
      return all;
    }();
    const auto found = kReplacements.find(name);
    return found == kReplacements.end() ? "" : found->second;
  }

  void copy(Text line) {
    const Text name = line.starts_with('!') ? Text() : name_in(line, '@');
    if (const std::string replacement = replacement_for(name); !replacement.empty()) {
      out_.append(line.substr(0, name.data() - line.data())).append(replacement);
      line.remove_prefix(name.data() + name.size() - line.data());
    }
    (out_ += line) += '\n';
  }

  int64_t shared_bytes_of(Text kernel) const {
    int64_t bytes = 0;
    std::set<Text> seen{kernel};
    for (Texts left{kernel}; !left.empty();) {
      const Text name = left.back();
      left.pop_back();
      if (shared_sizes_.contains(name)) bytes += shared_sizes_.at(name);
      if (!functions_.contains(name)) continue;
      for (const Text used : functions_.at(name).uses) {
        if (seen.insert(used).second) left.push_back(used);
      }
    }
    return bytes;
  }

  /// The linker joins the tables of all sources, and runtime/kernels.cpp reads them.
  void write_kernels() {
    std::vector<std::string> records;
    for (const auto& [name, function] : functions_) {
      if (function.bounds.empty()) continue;
      records.push_back(fmt::format("{{ ptr, i64, i64 }} {{ ptr {}, i64 {}, i64 {} }}", name,
                                    shared_bytes_of(name), function.bounds));
    }
    if (records.empty()) return;
    out_ += fmt::format(
        "@tensorvet.kernels = weak hidden global [{} x {{ ptr, i64, i64 }}] [{}], "
        "section \"tensorvet_kernels\", align 8\n",
        records.size(), fmt::join(records, ", "));
  }

  Texts lines_;
  std::string out_;
  std::map<Text, Function> functions_;
  /// The references that the translation has made of __shared__ variables, with their bytes.
  std::map<Text, int64_t> shared_sizes_;
  /// The global variables that some function stores to by name.
  std::set<Text> written_;
  size_t shifts_ = 0;

  // The function at hand.
  Text function_;
  std::set<Text> locals_;
  std::map<Text, int64_t> shared_results_;
};

}  // namespace

std::string instrument(std::string_view ir) { return Instrumentation(ir).run(); }

}  // namespace tensorvet::emulation
