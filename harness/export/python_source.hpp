#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace tensorvet {

/// A statement at the top level of a Python file.
struct Statement {
  enum class Kind {
    kImport,
    /// A function or a class.
    kBlock,
    kAssignment,
    /// An assignment to an item or attribute of the one name in `binds`.
    kUpdate,
    /// Anything else, such as a call or an `if`.
    kEffect,
  };

  Kind kind = Kind::kEffect;
  /// With the comments above it, unless it is an import, and without a last line break.
  std::string text;
  std::set<std::string> binds;
  /// The names that it may read. Local ones are among them.
  std::set<std::string> reads;
};

/// Of valid code, in order. A docstring is none.
std::vector<Statement> statements_of(std::string_view source);

}  // namespace tensorvet
