#include "emulation/translate/translate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "emulation/translate/coverage.hpp"
#include "emulation/translate/tokens.hpp"

namespace tensorvet::emulation {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_one_of(const Token& token, Words words) {
  return std::ranges::count(words, token.text) != 0;
}

class Translation {
 public:
  Translation(std::string_view source, bool links_device_code)
      : links_device_code_(links_device_code), source_(source), tokens_(tokens_of(source)) {}

  std::string run() && {
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const Token& token = tokens_[i];
      if (token == "<" && at(i + 1) == "<" && at(i + 2) == "<" && at(i - 1) != "operator")
        rewrite_launch(i);
      if (token == "__shared__") rewrite_shared(i);
      if (is_one_of(token, {"__host__", "__device__", "__constant__"})) rewrite_space(i);
      if (token == "__global__") rewrite_kernel(i);
      if (token == "__launch_bounds__") erase(i, partner_of(i + 1) + 1);
      if (i < device_code_end_ && is_one_of(token, {"asm", "__asm", "__asm__"})) rewrite_asm(i);
      // It is no macro, since the C++ library uses this name inside attributes.
      if (token == "__noinline__" && !is_one_of(at(i - 1), {"(", ",", "::", "["}))
        edits_[i].text = "__attribute__((noinline))";
      if (token.in_system_header || !token.is_identifier()) continue;
      rename_rounding(i);
      if (token == "cudaLaunchKernel") keep_kernel_type(i + 2);
    }
    return edited();
  }

 private:
  struct Edit {
    std::string before;
    std::optional<std::string> text;
    std::string after;
  };

  /// Past either end there are empty tokens.
  const Token& at(size_t i) const {
    static const Token kNone{};
    return i < tokens_.size() ? tokens_[i] : kNone;
  }

  [[noreturn]] void fail(size_t i, const std::string& cause) const {
    refuse_uncovered(fmt::format("{}:{}: {}", at(i).file, at(i).line, cause));
  }

  /// Whether the < or > at `i` is known to be no bracket, as in `n >= 8`, `1 << n` or `sizeof(T) <
  /// 4`.
  bool is_operator(size_t i) const {
    if (at(i + 1) == "=") return true;
    return at(i) == "<" && (at(i + 1) == "<" || !at(i - 1).is_identifier());
  }

  /// The bracket that matches the one at `i`, in either direction. Angle brackets count only
  /// outside all others.
  size_t partner_of(size_t i) const {
    const bool forward = is_one_of(at(i), {"(", "[", "{", "<"});
    const bool angle = is_one_of(at(i), {"<", ">"});
    const Words opening{"(", "[", "{"};
    const Words closing{")", "]", "}"};
    int depth = 0;
    for (size_t k = i; k < tokens_.size(); forward ? ++k : --k) {
      if (angle && is_one_of(at(k), forward ? opening : closing)) {
        k = partner_of(k);
      } else if (angle) {
        if (!is_operator(k)) depth += (at(k) == "<") - (at(k) == ">");
        if (at(k) == ";") break;
      } else {
        depth += is_one_of(at(k), opening) - is_one_of(at(k), closing);
      }
      if (depth == 0) return k;
    }
    fail(i, fmt::format("`{}` has no partner", at(i).text));
  }

  /// The next of `words` that is inside no brackets, from `i` on.
  size_t find(size_t i, Words words) const {
    for (; i < tokens_.size() && !is_one_of(at(i), words); ++i) {
      if (is_one_of(at(i), {"(", "[", "{"})) i = partner_of(i);
    }
    return i;
  }

  /// Tokens that touch in the source still do, since >> and == are two tokens here.
  std::string text_of(size_t first, size_t end) const {
    std::string text;
    for (size_t i = first; i < end; ++i) {
      if (i > first && at(i - 1).text.end() != at(i).text.begin()) text += ' ';
      text += at(i).text;
    }
    return text;
  }

  void erase(size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) edits_[i].text = "";
  }

  bool is_name(size_t i) const {
    return at(i).is_identifier() &&
           !is_one_of(at(i), {"return", "else", "do", "if", "for", "while", "switch", "constexpr"});
  }

  /// Where the expression begins that ends just before `end`: a name with any scopes and template
  /// arguments, or an element, member, call or bracket that gives a pointer to a kernel.
  size_t start_of_callee(size_t end) const {
    size_t i = end;
    for (;;) {
      if (is_one_of(at(i - 1), {")", "]", ">"})) {
        const bool is_round = at(i - 1) == ")";
        i = partner_of(i - 1);
        if (is_round && !is_name(i - 1) && !is_one_of(at(i - 1), {">", "]"})) return i;
        continue;
      }
      if (!is_name(i - 1)) return i;
      i -= at(i - 2) == "template" ? 2 : 1;
      if (!is_one_of(at(i - 1), {"::", ".", "->"})) return i;
      --i;
      // A leading :: may follow the bracket of an `if`.
      if (at(i) == "::" && at(i - 1) == ")") return i;
    }
  }

  void rewrite_launch(size_t open) {
    if (open < kernel_end_)
      fail(open, "the CUDA emulation does not cover a launch from a kernel (dynamic parallelism)");
    size_t close = open + 3;
    for (;; ++close) {
      close = find(close, {">", ";"});
      if (at(close) != ">") fail(open, "this <<< has no >>> and arguments");
      if (at(close + 1) == ">" && at(close + 2) == ">" && at(close + 3) == "(") break;
    }
    const size_t first = start_of_callee(open);
    if (first == open) fail(open, "no kernel stands before this <<<");
    edits_[first].before += fmt::format(
        " ::tensorvet::emulation::kernel([&](auto __take) -> decltype(__take({0})) {{ return "
        "__take({0}); }}, "
        "[&](auto&... __values) -> decltype({0}(__values...)) {{ return ",
        text_of(first, open));
    erase(open, open + 3);
    erase(close, close + 3);
    edits_[open].text =
        "(__values...); }, [](auto __kernel, auto&... __values) { __kernel(__values...); }).on(";
    edits_[close].text = ")";
  }

  size_t start_of_declaration(size_t i) const {
    while (i > 0 && !is_one_of(at(i - 1), {";", "{", "}", ":"})) --i;
    return i;
  }

  /// nvcc keeps a variable of the device private to its file, so a header may define one.
  void rewrite_space(size_t marker) {
    erase(marker, marker + 1);
    if (at(marker) == "__device__") note_device_code(marker);
    if (links_device_code_ || at(marker) == "__host__" || at(marker - 1) == "]") return;
    size_t end = marker;
    for (; end < tokens_.size() && !is_one_of(at(end), {"(", "[", "=", ";", "{"}); ++end) {
      if (is_one_of(at(end), {"__attribute__", "alignas"})) end = partner_of(end + 1);
    }
    const auto is_no_plain_variable = [](const Token& token) {
      return is_one_of(token, {"__shared__", "static", "extern", "inline", "constexpr", "template",
                               "operator", "]"});
    };
    if (at(end) == "(" || std::any_of(&tokens_[start_of_declaration(marker)], tokens_.data() + end,
                                      is_no_plain_variable)) {
      if (at(marker - 1) == "extern") declared_before_.insert(at(end - 1).text);
    } else if (!declared_before_.contains(at(end - 1).text)) {
      edits_[marker].text = "__attribute__((internal_linkage))";
    }
  }

  /// Returns where the body of the function at `i` begins, if it has one.
  std::optional<size_t> note_device_code(size_t i) {
    const size_t body = find(i, {"{", ";"});
    if (at(body) != "{") return std::nullopt;
    device_code_end_ = std::max(device_code_end_, partner_of(body));
    return body;
  }

  /// A kernel stays a function of its own, so that instrument() can tell what it uses.
  void rewrite_kernel(size_t marker) {
    edits_[marker].text = "__attribute__((noinline))";
    const std::optional<size_t> body = note_device_code(marker);
    if (!body) return;
    kernel_end_ = partner_of(*body);
    const size_t bounds = find(start_of_declaration(marker), {"__launch_bounds__", "{"});
    edits_[*body].after += fmt::format(
        " if (::tensorvet::emulation::tensorvet_probing) return "
        "::tensorvet::emulation::tensorvet_kernel(::std::integral_constant<long, "
        "::tensorvet::emulation::most_threads{}>::value, nullptr);",
        at(bounds) == "{" ? "()" : text_of(bounds + 1, partner_of(bounds + 1) + 1));
  }

  /// A header may have PTX in functions that nothing calls, so it fails only if code for it is
  /// left.
  void rewrite_asm(size_t first) {
    const size_t open = find(first, {"("});
    if (at(open + 1) == "\"\"" && is_one_of(at(open + 2), {":", "::", ")"})) {
      // It has no instruction, and its operands may name registers that the host lacks.
      erase(open + 2, partner_of(open));
      edits_[open + 1].after = R"( ::: "memory")";
      return;
    }
    erase(first, partner_of(open) + 1);
    edits_[first].text = fmt::format(
        "::tensorvet::emulation::tensorvet_uncovered(\"{}{}:{}: the CUDA emulation does not cover "
        "inline PTX\")",
        kUncoveredMark, at(first).file, at(first).line);
  }

  /// The declaration becomes a typedef, and each of its names a reference to guarded memory.
  void rewrite_shared(size_t marker) {
    const size_t first = start_of_declaration(marker);
    const size_t end = find(marker, {";"});
    if (end == tokens_.size()) fail(marker, "this __shared__ declaration has no end");
    bool is_dynamic = false;
    std::vector<size_t> names{end};
    for (size_t i = first; i < end; ++i) {
      if (is_one_of(at(i), {"static", "extern", "__shared__"})) {
        is_dynamic |= at(i) == "extern";
        edits_[i].text = i == marker ? "typedef" : "";
      } else if (is_one_of(at(i), {"__attribute__", "alignas"})) {
        const size_t last = partner_of(i + 1);
        erase(std::exchange(i, last), last + 1);
      } else if (at(i) == "(" && at(i + 1) == "*") {
        continue;  // The name of a pointer to an array stands inside.
      } else if (is_one_of(at(i), {"(", "[", "{", "<"})) {
        i = partner_of(i);
      } else if (at(i) == ",") {
        names.push_back(end);
      } else if (at(i).is_identifier()) {
        names.back() = i;
      }
    }
    for (const size_t i : names) {
      if (i == end) fail(marker, "this __shared__ declaration has no name");
      const std::string name(at(i).text);
      const std::string type = fmt::format("__type_{}_of_{}", i, name);
      edits_[i].text = type;
      // Static, so that a lambda does not copy it.
      const std::string reference = fmt::format(
          " [[maybe_unused]] static {0}& {1} = *({0}*)::tensorvet::emulation::", type, name);
      edits_[end].after +=
          is_dynamic
              ? reference + "tensorvet_dynamic_shared();"
              : fmt::format(
                    " static const ::tensorvet::emulation::Region* __region_{0};"
                    "{1}tensorvet_shared(__region_{0}, sizeof({2})); [[maybe_unused]] const int "
                    "__touched_{0} = ::tensorvet::emulation::touch_shared(__region_{0});",
                    i, reference, type);
    }
  }

  /// Takes away a cast to void*, after which nothing would tell the kernel's parameters.
  void keep_kernel_type(size_t argument) {
    const size_t open = argument + (at(argument) == "reinterpret_cast");
    if (!is_one_of(at(open), {"(", "<"})) return;
    const size_t close = partner_of(open);
    const auto is_of_pointer = [](const Token& token) {
      return is_one_of(token, {"const", "void", "*"});
    };
    if (std::all_of(&at(open + 1), &at(close), is_of_pointer)) erase(argument, close + 1);
  }

  /// The C library's lrint() and its kin do not saturate.
  void rename_rounding(size_t i) {
    std::string_view name = at(i).text;
    if (name.ends_with('f')) name.remove_suffix(1);
    if (!is_one_of({name}, {"lrint", "llrint", "lround", "llround"}) || at(i + 1) != "(") return;
    edits_[i].text = fmt::format("tensorvet_{}", name);
  }

  std::string edited() const {
    std::string text;
    const char* copied = source_.data();
    for (const auto& [i, edit] : edits_) {
      const std::string_view own = tokens_[i].text;
      text.append(copied, std::to_address(own.begin())).append(edit.before);
      text.append(edit.text ? *edit.text : own).append(edit.after);
      copied = own.data() + own.size();
    }
    return text.append(copied, source_.data() + source_.size());
  }

  bool links_device_code_;
  std::string_view source_;
  std::vector<Token> tokens_;
  std::map<size_t, Edit> edits_;
  /// As extern, so that their definitions cannot be made private.
  std::set<std::string_view> declared_before_;
  /// The ends of the bodies of the last kernel so far, and of the last function for the device.
  size_t kernel_end_ = 0;
  size_t device_code_end_ = 0;
};

}  // namespace

std::string translate(std::string_view preprocessed, bool links_device_code) {
  std::string text = Translation(preprocessed, links_device_code).run();
  // nvcc takes this pragma before any statement, and clang only before a loop.
  constexpr std::string_view kUnroll = "\n#pragma unroll";
  for (size_t at = 0; (at = text.find(kUnroll, at)) != std::string::npos;) {
    for (++at; at < text.size() && text[at] != '\n'; ++at) text[at] = ' ';
  }
  return text;
}

}  // namespace tensorvet::emulation
