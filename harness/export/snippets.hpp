#pragma once

#include <map>
#include <string>
#include <vector>

namespace tensorvet {

/// Pieces of Python, of which a script gets only those that it uses.
class Snippets {
 public:
  /// Adds a file's import lines, and its functions and classes, which two blank lines separate. A
  /// definition replaces an earlier one of its name.
  void add(std::string_view source);
  bool defines(const std::string& name) const { return definitions_.contains(name); }

  /// `body`, after the imports and definitions that it needs.
  std::string complete(const std::string& body) const;

 private:
  /// Each is an import line, and the name that it binds.
  std::vector<std::pair<std::string, std::string>> imports_;
  std::map<std::string, std::string> definitions_;
};

}  // namespace tensorvet
