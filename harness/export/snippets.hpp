#pragma once

#include "export/python_source.hpp"

namespace tensorvet {

/// Python files, of which a script gets only the statements that it needs.
class Snippets {
 public:
  /// A definition replaces those of its name in earlier files. Imports from tensorvet's own modules
  /// are dropped, so add those modules too.
  void add(std::string_view source);
  bool defines(const std::string& name) const;

  /// `body`, after the imports and definitions that it needs, and every statement that is there for
  /// its effect. They keep their order, except that imports go first where no effect precedes them.
  std::string complete(const std::string& body) const;

 private:
  std::vector<bool> needed_by(const std::string& body) const;

  std::vector<Statement> statements_;
};

}  // namespace tensorvet
