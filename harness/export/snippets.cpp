#include "export/snippets.hpp"

#include <algorithm>
#include <utility>

namespace tensorvet {
namespace {

using StatementKind = Statement::Kind;

bool is_definition(const Statement& statement) {
  return statement.kind == StatementKind::kBlock || statement.kind == StatementKind::kAssignment;
}

bool binds_any(const Statement& statement, const std::set<std::string>& names) {
  return std::ranges::any_of(statement.binds, [&](auto& name) { return names.contains(name); });
}

bool is_future(const Statement& statement) { return statement.text.starts_with("from __future__"); }

}  // namespace

void Snippets::add(std::string_view source) {
  const std::vector<Statement> added = statements_of(source);
  std::set<std::string> defined;
  for (const Statement& statement : added) {
    if (is_definition(statement)) defined.insert(statement.binds.begin(), statement.binds.end());
  }
  std::erase_if(statements_, [&](const Statement& old) { return binds_any(old, defined); });
  for (Statement statement : added) {
    if (statement.text.starts_with("from tensorvet_")) continue;
    // A change to what is imported, such as a library's settings, counts whoever reads it.
    if (statement.kind == StatementKind::kUpdate && !binds_any(statement, defined)) {
      statement.kind = StatementKind::kEffect;
    }
    const bool repeated = statement.kind == StatementKind::kImport &&
                          std::ranges::count(statements_, statement.text, &Statement::text) != 0;
    if (!repeated) statements_.push_back(std::move(statement));
  }
}

bool Snippets::defines(const std::string& name) const {
  return std::ranges::any_of(statements_, [&](const Statement& statement) {
    return is_definition(statement) && statement.binds.contains(name);
  });
}

std::vector<bool> Snippets::needed_by(const std::string& body) const {
  std::set<std::string> names;
  for (Statement& statement : statements_of(body)) names.merge(statement.reads);
  std::vector<bool> needed(statements_.size());
  for (bool grows = true; std::exchange(grows, false);) {
    for (size_t i = 0; i < statements_.size(); ++i) {
      const Statement& statement = statements_[i];
      const bool always = statement.kind == StatementKind::kEffect || is_future(statement);
      if (needed[i] || !(always || binds_any(statement, names))) continue;
      needed[i] = grows = true;
      names.insert(statement.reads.begin(), statement.reads.end());
    }
  }
  return needed;
}

std::string Snippets::complete(const std::string& body) const {
  const std::vector<bool> needed = needed_by(body);
  std::string imports;
  std::string code;
  bool after_effect = false;
  bool after_block = true;
  for (size_t i = 0; i < statements_.size(); ++i) {
    const Statement& statement = statements_[i];
    if (!needed[i]) continue;
    after_effect |= statement.kind == StatementKind::kEffect;
    if (is_future(statement) || (statement.kind == StatementKind::kImport && !after_effect)) {
      imports.insert(is_future(statement) ? 0 : imports.size(), statement.text + "\n");
      continue;
    }
    const bool block = statement.kind == StatementKind::kBlock;
    if (std::exchange(after_block, block) || block) code += "\n\n";
    code += statement.text + "\n";
  }
  return imports + code + "\n\n" + body;
}

}  // namespace tensorvet
