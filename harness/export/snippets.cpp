#include "export/snippets.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <sstream>

namespace tensorvet {
namespace {

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

std::string name_at(std::string_view text) {
  return {text.begin(), std::find_if_not(text.begin(), text.end(), is_name_character)};
}

/// Whether code calls `name` or reads an attribute of it.
bool uses(std::string_view code, const std::string& name) {
  for (size_t at = 0; (at = code.find(name, at)) != std::string_view::npos; at += name.size()) {
    const bool starts = at == 0 || !(is_name_character(code[at - 1]) || code[at - 1] == '.');
    if (starts && code.find_first_of(".(,)", at) == at + name.size()) return true;
  }
  return false;
}

}  // namespace

void Snippets::add(std::string_view source) {
  while (!source.empty()) {
    const std::string block(source.substr(0, source.find("\n\n\n")));
    source.remove_prefix(std::min(block.size() + 3, source.size()));
    // A decorator has no space in it, so the name always follows the first one.
    if (block.starts_with("def ") || block.starts_with("class ") || block.starts_with('@')) {
      definitions_[name_at(block.substr(block.find(' ') + 1))] =
          block.substr(0, block.find_last_not_of('\n') + 1);
      continue;
    }
    std::istringstream lines(block);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("import ") && !line.starts_with("from ")) continue;
      imports_.emplace_back(line, name_at(line.substr(line.rfind(' ') + 1)));
    }
  }
}

std::string Snippets::complete(const std::string& body) const {
  std::string code = body;
  std::set<std::string> taken;
  for (size_t before = SIZE_MAX; before != taken.size();) {
    before = taken.size();
    for (const auto& [name, definition] : definitions_) {
      if (uses(code, name) && taken.insert(name).second) code.insert(0, definition + "\n\n\n");
    }
  }
  std::string imports;
  for (const auto& [line, name] : imports_) {
    if (uses(code, name) && taken.insert(line).second) imports += line + "\n";
  }
  return imports + "\n\n" + code;
}

}  // namespace tensorvet
