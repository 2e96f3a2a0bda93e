#include "emulation/translate/tokens.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tensorvet::emulation {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return std::isalnum(byte) || c == '_' || c == '$' || byte >= 0x80;
}

size_t quoted_length(std::string_view text) {
  size_t at = 1;
  while (at < text.size() && text[at] != text[0] && text[at] != '\n')
    at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

size_t token_length(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return quoted_length(text);
  if (!is_word_character(text[0])) return text.starts_with("::") || text.starts_with("->") ? 2 : 1;
  const auto goes_on = [&](char c) {
    return is_word_character(c) || (is_digit(text[0]) && (c == '.' || c == '\''));
  };
  const size_t word = std::ranges::find_if_not(text, goes_on) - text.begin();
  if (text[word - 1] != 'R' || !text.substr(word).starts_with('"')) return word;
  const std::string_view delimiter = text.substr(word + 1, text.find('(', word) - word - 1);
  const std::string end = ")" + std::string(delimiter) + '"';
  return std::min(text.find(end, word), text.size() - end.size()) + end.size();
}

/// Such as: # 12 "kernel.cu" 2 3
void follow_marker(std::string_view line, Token& place) {
  const size_t quote = line.find('"');
  if (line.size() < 3 || !is_digit(line[2]) || quote == std::string_view::npos) return;
  std::from_chars(&line[2], &line[quote], place.line);
  --place.line;
  const size_t length = quoted_length(line.substr(quote));
  place.file = line.substr(quote + 1, length - 2);
  place.in_system_header = line.find('3', quote + length) != std::string_view::npos;
}

}  // namespace

bool Token::is_identifier() const {
  return !text.empty() && is_word_character(text[0]) && !is_digit(text[0]) && !text.ends_with('"');
}

std::vector<Token> tokens_of(std::string_view source) {
  std::vector<Token> tokens;
  Token place{.line = 1};
  for (bool starts_line = true; !source.empty();) {
    size_t length = 1;
    if (starts_line && source[0] == '#') {
      length = std::min(source.find('\n'), source.size());
      follow_marker(source.substr(0, length), place);
    } else if (!std::isspace(static_cast<unsigned char>(source[0]))) {
      length = token_length(source);
      tokens.emplace_back(place).text = source.substr(0, length);
    }
    place.line += static_cast<int>(std::ranges::count(source.substr(0, length), '\n'));
    starts_line = source[0] == '\n' || (starts_line && source[0] == ' ');
    source.remove_prefix(length);
  }
  return tokens;
}

}  // namespace tensorvet::emulation
