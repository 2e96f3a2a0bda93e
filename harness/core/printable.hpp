#pragma once

// Text from a plug-in or a case file is any bytes. These show it without letting it act.

#include <cstdint>
#include <string>
#include <string_view>

namespace tensorvet {

/// A code point and its size in bytes, or else one byte that is not well-formed UTF-8.
struct Character {
  uint32_t code;
  size_t size;
  bool valid;
};
Character first_character(std::string_view text);

/// A backslash escape, as Python reads it.
std::string spelled(uint32_t code);

/// One line of valid UTF-8. Control characters, invalid bytes, and the characters that break lines
/// or reorder text are spelled out.
std::string printable(std::string_view text);

}  // namespace tensorvet
