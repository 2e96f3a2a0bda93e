#include "report/quote.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include "core/printable.hpp"

namespace tensorvet {
namespace {

template <class Quote>
std::string each_line(std::string_view text, Quote quote) {
  std::string out;
  while (!text.empty()) {
    const size_t end = std::min(text.find('\n'), text.size());
    out += quote(text.substr(0, end));
    out += '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return out;
}

/// A run of backticks that `text` does not hold.
std::string fence_for(std::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  return std::string(least, '`');
}

}  // namespace

std::string xml_text(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr const char* kEntities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string out;
  for (const char c : printable(text)) {
    const size_t special = kSpecial.find(c);
    out += special == std::string_view::npos ? std::string(1, c) : kEntities[special];
  }
  return out;
}

std::string xml_lines(std::string_view text) { return each_line(text, xml_text); }

std::string markdown_code(std::string_view text, bool in_table) {
  std::string line;
  for (const char c : printable(text)) {
    // Renderers differ on an escaped bar that follows a backslash, so a cell never holds one.
    line += c == '|' && in_table ? spelled('|') : std::string(1, c);
  }
  if (line.empty()) return line;
  const std::string fence = fence_for(line, 1);
  return fence.size() == 1 ? fence + line + fence : fence + " " + line + " " + fence;
}

std::string markdown_block(std::string_view lines) {
  const std::string fence = fence_for(lines, 3);
  return fence + "text\n" + each_line(lines, printable) + fence + "\n";
}

std::string bytes_literal(std::string_view bytes) {
  std::string out = "\"";
  for (const char c : bytes) {
    // Two question marks could start a trigraph.
    if (c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?') {
      out += c;
      continue;
    }
    char octal[8];
    std::snprintf(octal, sizeof octal, "\\%03o", static_cast<unsigned char>(c));
    out += octal;
  }
  return out + '"';
}

std::string python_text(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const Character c = first_character(text);
    if (c.code >= ' ' && c.code <= '~' && c.code != '"' && c.code != '\\') {
      out += text[0];
    } else {
      out += spelled(c.valid ? c.code : 0xDC00 + c.code);
    }
    text.remove_prefix(c.size);
  }
  return out + '"';
}

std::string comment(std::string_view prefix, std::string_view text) {
  return each_line(text, [&](std::string_view words) {
    std::string line = std::string(prefix) + printable(words);
    line.erase(line.find_last_not_of(' ') + 1);
    // In C++, a backslash or its trigraph would take the next line into the comment.
    if (line.ends_with('\\') || line.ends_with("?\?/")) line += " .";
    return line;
  });
}

}  // namespace tensorvet
