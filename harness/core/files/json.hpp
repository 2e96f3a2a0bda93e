#pragma once

// Reading JSON with errors that say where, and writing it for people to read.

#include <filesystem>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorvet {

using Json = nlohmann::ordered_json;

inline constexpr int kMaxNesting = 32;
/// The version of every file format: cases, findings, known failures and results.
inline constexpr int kFormat = 1;

/// Accepts comments and a byte-order mark; refuses repeated keys and deep nesting. Throws a
/// SetupError that starts with `source`.
Json parse_json(std::string_view text, const std::string& source);

/// A string from a document, for a message. A long one is cut short.
std::string in_quotes(std::string_view text);

/// Indented, with whatever is short or flat kept on one line. Invalid UTF-8 is replaced.
std::string to_pretty(const Json& json);

/// A value in a document, which knows its place. Accessors throw a SetupError that names it.
class Node {
 public:
  /// `context` is the file, and perhaps the case in it.
  Node(const Json& json, std::string context, std::string path = {})
      : json_(&json), context_(std::move(context)), path_(std::move(path)) {}

  const Json& json() const { return *json_; }
  const std::string& context() const { return context_; }
  /// What the names of files in the document are relative to. Nodes below this one inherit it.
  std::filesystem::path folder() const { return folder_ ? *folder_ : ""; }
  Node in_folder(std::filesystem::path folder) && {
    folder_ = std::make_shared<const std::filesystem::path>(std::move(folder));
    return std::move(*this);
  }
  /// Throws "<context>: <path> <problem>".
  [[noreturn]] void fail(std::string_view problem) const;

  /// Requires an object that has no other keys.
  void allow_keys(const std::vector<std::string_view>& keys) const;
  std::optional<Node> find(std::string_view key) const;
  Node at(std::string_view key) const;
  /// Requires an array.
  size_t size() const;
  Node item(size_t index) const;

  std::string text() const;
  std::vector<std::string> texts() const;
  /// The index of a string among `names`.
  size_t choice(const std::vector<std::string_view>& names) const;
  int64_t integer(int64_t low = INT64_MIN, int64_t high = INT64_MAX) const;
  double number() const;
  bool boolean() const;
  /// Requires `"format"` to be one that this version reads.
  void check_format() const;

 private:
  Node child(const Json& json, std::string path) const;
  [[noreturn]] void fail_type(std::string_view wanted) const;

  const Json* json_;
  std::string context_;
  std::string path_;
  std::shared_ptr<const std::filesystem::path> folder_;
};

}  // namespace tensorvet
