#include "export/python_source.hpp"

#include <algorithm>
#include <cctype>
#include <span>
#include <utility>

namespace tensorvet {
namespace {

/// A name, a number, a string or one other character.
struct PythonToken {
  std::string_view text;
  /// How many brackets are open around it.
  int depth;
  bool in_first_column;

  bool is_name() const {
    return std::isalpha(static_cast<unsigned char>(text[0])) || text[0] == '_';
  }
  bool is_string() const { return text[0] == '"' || text[0] == '\''; }
};

using PythonTokens = std::span<const PythonToken>;

bool is_name_character(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

/// Of the token, comment or blank that `code` starts with.
size_t token_length(std::string_view code) {
  if (code[0] == '#') return std::min(code.find('\n'), code.size());
  if (code[0] == '"' || code[0] == '\'') {
    const std::string triple(3, code[0]);
    const std::string quote = code.starts_with(triple) ? triple : triple.substr(2);
    size_t at = quote.size();
    while (at < code.size() && !code.substr(at).starts_with(quote)) at += code[at] == '\\' ? 2 : 1;
    return std::min(at + quote.size(), code.size());
  }
  if (code.starts_with("==")) return 2;
  return std::max<size_t>(std::ranges::find_if_not(code, is_name_character) - code.begin(), 1);
}

std::vector<PythonToken> python_tokens(std::string_view code) {
  std::vector<PythonToken> tokens;
  int depth = 0;
  for (size_t at = 0; at < code.size();) {
    const std::string_view text = code.substr(at, token_length(code.substr(at)));
    const bool in_first_column = at == 0 || code[at - 1] == '\n';
    at += text.size();
    if (text[0] == '#' || std::isspace(static_cast<unsigned char>(text[0]))) continue;
    if (text == "(" || text == "[" || text == "{") {
      tokens.push_back({text, depth++, in_first_column});
    } else {
      tokens.push_back({text, depth, in_first_column});
      if (text == ")" || text == "]" || text == "}") --depth;
    }
  }
  return tokens;
}

/// Leaves out attributes and keywords of calls, and looks into the fields of f-strings.
void collect_reads(PythonTokens tokens, std::set<std::string>& reads) {
  for (size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view text = tokens[i].text;
    const std::string_view before = i == 0 ? "" : tokens[i - 1].text;
    const bool assigned = i + 1 < tokens.size() && tokens[i + 1].text == "=" && before != ":";
    if (tokens[i].is_name() && before != "." && before != "def" && !assigned) reads.emplace(text);
    if (!tokens[i].is_string() || before != "f") continue;
    for (size_t at = 0; (at = text.find('{', at)) != std::string_view::npos; ++at) {
      collect_reads(python_tokens(text.substr(at, text.find('}', at) - at)), reads);
    }
  }
}

/// `import a.b, c as d` binds a and d.
std::set<std::string> imported_names(PythonTokens tokens) {
  std::set<std::string> names;
  std::string_view name;
  const auto keyword = std::ranges::find(tokens, "import", &PythonToken::text);
  for (auto token = keyword + 1; token < tokens.end(); ++token) {
    if (token->text == ",") names.emplace(std::exchange(name, {}));
    if (token->is_name() && (name.empty() || (token - 1)->text == "as")) name = token->text;
  }
  if (!name.empty()) names.emplace(name);
  return names;
}

Statement classified(PythonTokens tokens) {
  using Kind = Statement::Kind;
  Statement statement;
  const std::string_view first = tokens[0].text;
  if (first == "import" || first == "from") {
    statement.kind = Kind::kImport;
    statement.binds = imported_names(tokens);
    return statement;
  }
  collect_reads(tokens, statement.reads);
  const auto find = [&](std::string_view text) {
    return std::ranges::find_if(tokens, [&](auto& t) { return t.depth == 0 && t.text == text; });
  };
  if (first == "def" || first == "class" || first == "@") {
    statement.kind = Kind::kBlock;
    statement.binds.emplace((std::min(find("def"), find("class")) + 1)->text);
    return statement;
  }
  if (find("=") == tokens.end()) return statement;
  if (tokens[1].text == "[" || tokens[1].text == ".") {
    statement.kind = Kind::kUpdate;
    statement.binds.emplace(first);
  } else if (tokens[1].text == "=" || tokens[1].text == "," ||
             (tokens[1].text == ":" && first != "try")) {
    statement.kind = Kind::kAssignment;
    for (const PythonToken& token : std::span(tokens.begin(), std::min(find("="), find(":")))) {
      if (token.is_name()) statement.binds.emplace(token.text);
    }
  }
  return statement;
}

/// Where the statement that starts at `first` ends.
size_t statement_end(PythonTokens tokens, size_t first) {
  bool decorated = tokens[first].text == "@";
  for (size_t i = first + 1; i < tokens.size(); ++i) {
    if (!tokens[i].in_first_column || tokens[i].depth != 0) continue;
    const std::string_view word = tokens[i].text;
    const bool clause = word == "else" || word == "elif" || word == "except" || word == "finally";
    if (!decorated && !clause) return i;
    decorated = word == "@";
  }
  return tokens.size();
}

/// The start of the comment lines that stand right above the line at `start`.
size_t above_comments(std::string_view source, size_t start) {
  while (start >= 2) {
    const size_t line = source.rfind('\n', start - 2) + 1;
    if (source[line] != '#') break;
    start = line;
  }
  return start;
}

}  // namespace

std::vector<Statement> statements_of(std::string_view source) {
  const std::vector<PythonToken> all = python_tokens(source);
  std::vector<Statement> statements;
  for (size_t next = 0; next < all.size();) {
    const size_t first = std::exchange(next, statement_end(all, next));
    const PythonTokens tokens = PythonTokens(all).subspan(first, next - first);
    if (tokens.size() == 1 && tokens[0].is_string()) continue;
    Statement statement = classified(tokens);
    size_t start = tokens[0].text.begin() - source.begin();
    if (statement.kind != Statement::Kind::kImport) start = above_comments(source, start);
    const size_t end = source.find('\n', tokens.back().text.end() - source.begin());
    statement.text = source.substr(start, end - start);
    statements.push_back(std::move(statement));
  }
  return statements;
}

}  // namespace tensorvet
