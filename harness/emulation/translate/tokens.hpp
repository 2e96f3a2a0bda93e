#pragma once

// Preprocessed C++, in just enough detail to rewrite what CUDA adds to it.

#include <string>
#include <string_view>
#include <vector>

namespace tensorvet::emulation {

struct Token {
  /// An identifier, a literal, "::", "->" or one other character.
  std::string_view text;
  /// As the line markers have them.
  std::string_view file;
  int line;
  bool in_system_header;

  bool is_identifier() const;
  bool operator==(std::string_view other) const { return text == other; }
};

/// The tokens point into `source`. Lines that start with # give none.
std::vector<Token> tokens_of(std::string_view source);

}  // namespace tensorvet::emulation
