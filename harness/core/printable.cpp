#include "core/printable.hpp"

#include <fmt/format.h>
#include <utf8.h>

namespace tensorvet {
namespace {

bool is_visible(uint32_t code) {
  const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
  const bool steering = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return !control && !steering && code != 0xFFFE && code != 0xFFFF;
}

}  // namespace

Character first_character(std::string_view text) {
  const std::string_view longest = text.substr(0, 4);
  auto at = longest.begin();
  if (utf8::find_invalid(at, longest.end()) == at) return {static_cast<uint8_t>(*at), 1, false};
  const uint32_t code = utf8::unchecked::next(at);
  return {code, static_cast<size_t>(at - longest.begin()), true};
}

std::string spelled(uint32_t code) {
  if (code == '\n') return "\\n";
  if (code < 0x100) return fmt::format("\\x{:02x}", code);
  return code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code);
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character c = first_character(text);
    out += c.valid && is_visible(c.code) ? std::string(text.substr(0, c.size)) : spelled(c.code);
    text.remove_prefix(c.size);
  }
  return out;
}

}  // namespace tensorvet
