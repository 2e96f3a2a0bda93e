#include "core/files/json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"

namespace tensorvet {
namespace {

/// Objects keep their keys in order and look them up one by one, so their size is limited too.
constexpr size_t kMaxKeys = 1024;
constexpr size_t kMaxItems = size_t{1} << 24;
constexpr size_t kMaxQuotedBytes = 200;

/// What the author of a file most likely meant, given the byte at which parsing stopped.
std::string_view hint_at(std::string_view text, size_t at) {
  const std::string_view rest = text.substr(std::min(at, text.size()));
  if (rest.starts_with("NaN") || rest.starts_with("Infinity")) {
    return R"(JSON has no such number; write "nan", "inf" or "-inf", with the quotes)";
  }
  const size_t previous = text.substr(0, at).find_last_not_of(" \t\r\n");
  const bool closes = rest.starts_with(']') || rest.starts_with('}');
  if (closes && previous != std::string_view::npos && text[previous] == ',') {
    return "JSON allows no comma after the last item";
  }
  return {};
}

/// A first pass, for the faults that building a document would hide or choke on.
class Screen final : public nlohmann::json_sax<Json> {
 public:
  Screen(std::string_view text, const std::string& source) : text_(text), source_(source) {}

  bool null() override { return value(); }
  bool boolean(bool) override { return value(); }
  bool number_integer(int64_t) override { return value(); }
  bool number_unsigned(uint64_t) override { return value(); }
  bool number_float(double, const std::string&) override { return value(); }
  bool string(std::string&) override { return value(); }
  bool binary(binary_t&) override { return value(); }
  bool start_object(size_t) override { return open(); }
  bool start_array(size_t) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& key) override {
    Level& level = levels_.back();
    level.key = key;
    if (!level.keys.insert(key).second) fail("appears twice");
    if (level.keys.size() > kMaxKeys) fail(fmt::format("is past the limit of {} keys", kMaxKeys));
    return true;
  }

  bool parse_error(size_t bytes_read, const std::string&, const Json::exception& error) override {
    std::string_view what = error.what();
    what.remove_prefix(what.find("] ") + 2);
    const std::string near = levels_.empty() ? "" : fmt::format(" (near {})", path());
    throw SetupError(fmt::format("{}: {}{}", source_, what.substr(0, 300), near),
                     std::string(hint_at(text_, bytes_read - 1)));
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    size_t items = 0;
  };

  bool value() {
    if (!levels_.empty() && ++levels_.back().items > kMaxItems) {
      fail(fmt::format("is past the limit of {} items", kMaxItems));
    }
    return true;
  }
  bool open() {
    value();
    if (levels_.size() == kMaxNesting) {
      fail(fmt::format("is nested deeper than the limit of {} levels", kMaxNesting));
    }
    levels_.emplace_back();
    return true;
  }
  bool close() {
    levels_.pop_back();
    return true;
  }

  std::string path() const {
    std::string path;
    for (const Level& level : levels_) {
      if (!level.keys.empty()) {
        path += (path.empty() ? "" : ".") + level.key.substr(0, kMaxQuotedBytes);
      } else if (level.items != 0) {
        path += fmt::format("[{}]", level.items - 1);
      }
    }
    return path.empty() ? "the start" : path;
  }

  [[noreturn]] void fail(std::string_view problem) const {
    throw SetupError(fmt::format("{}: {} {}", source_, path(), problem));
  }

  std::string_view text_;
  const std::string& source_;
  std::vector<Level> levels_;
};

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// Holds no object, and so goes on one line.
bool is_flat(const Json& json) {
  if (!json.is_array()) return json.is_primitive() || json.empty();
  return std::all_of(json.begin(), json.end(), is_flat);
}

void write(const Json& json, size_t indent, std::string& out) {
  if (json.is_primitive() || json.empty()) {
    out += dump(json);
    return;
  }
  const bool one_line = json.is_array() ? is_flat(json)
                                        : std::all_of(json.begin(), json.end(), is_flat) &&
                                              json.size() <= 6 && dump(json).size() < 140;
  const std::string inner = one_line ? "" : "\n" + std::string(indent + 2, ' ');
  out += json.is_array() ? '[' : '{';
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) out += one_line ? ", " : ",";
    out += inner;
    if (json.is_object()) out += dump(item.key()) + ": ";
    write(*item, indent + 2, out);
  }
  if (!one_line) out += "\n" + std::string(indent, ' ');
  out += json.is_array() ? ']' : '}';
}

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  if (text.empty()) throw SetupError(source + ": the file is empty");
  // The parser would take a NUL for the end of the text.
  if (const size_t at = text.find('\0'); at != std::string_view::npos) {
    throw SetupError(fmt::format("{}: byte {} is a NUL, so this is not UTF-8 text", source, at),
                     "if the file is in UTF-16, save it as UTF-8");
  }
  Screen screen(text, source);
  Json::sax_parse(text, &screen, Json::input_format_t::json, true, true);
  return Json::parse(text, nullptr, true, true);
}

std::string in_quotes(std::string_view text) {
  return fmt::format("\"{}{}\"", text.substr(0, kMaxQuotedBytes),
                     text.size() > kMaxQuotedBytes ? "..." : "");
}

std::string to_pretty(const Json& json) {
  std::string out;
  write(json, 0, out);
  return out + "\n";
}

void Node::fail(std::string_view problem) const {
  throw SetupError(fmt::format("{}: {} {}", context_, path_.empty() ? "it" : path_, problem));
}

void Node::fail_type(std::string_view wanted) const {
  std::string found = json_->is_array() ? "an array" : "an object";
  if (json_->is_primitive()) found = dump(*json_).substr(0, 60);
  fail(fmt::format("is {}, but must be {}", found, wanted));
}

void Node::allow_keys(const std::vector<std::string_view>& keys) const {
  if (!json_->is_object()) fail_type("an object");
  for (const auto& item : json_->items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
    const std::string known =
        keys.empty() ? "it takes none" : fmt::format("the keys are {}", fmt::join(keys, ", "));
    fail(fmt::format("has the unknown key {}; {}", in_quotes(item.key()), known));
  }
}

size_t Node::choice(const std::vector<std::string_view>& names) const {
  const auto found = std::ranges::find(names, text());
  if (found != names.end()) return static_cast<size_t>(found - names.begin());
  fail(fmt::format("is {}, but must be one of {}", in_quotes(text()), fmt::join(names, ", ")));
}

Node Node::child(const Json& json, std::string path) const {
  Node node(json, context_, std::move(path));
  node.folder_ = folder_;
  return node;
}

std::optional<Node> Node::find(std::string_view key) const {
  if (!json_->is_object()) fail_type("an object");
  const auto found = json_->find(std::string(key));
  if (found == json_->end()) return std::nullopt;
  return child(*found, path_.empty() ? std::string(key) : path_ + "." + std::string(key));
}

Node Node::at(std::string_view key) const {
  std::optional<Node> found = find(key);
  if (!found) fail(fmt::format("lacks the key \"{}\"", key));
  return std::move(*found);
}

size_t Node::size() const {
  if (!json_->is_array()) fail_type("an array");
  return json_->size();
}

Node Node::item(size_t index) const {
  return child((*json_)[index], fmt::format("{}[{}]", path_, index));
}

std::string Node::text() const {
  if (!json_->is_string()) fail_type("a string");
  return json_->get<std::string>();
}

std::vector<std::string> Node::texts() const {
  std::vector<std::string> texts(size());
  for (size_t i = 0; i < texts.size(); ++i) texts[i] = item(i).text();
  return texts;
}

int64_t Node::integer(int64_t low, int64_t high) const {
  if (!json_->is_number()) fail_type("an integer");
  // Tools that know only doubles write 4 as 4.0. Past 2^53 such a number has lost digits.
  if (json_->is_number_float()) {
    const auto real = json_->get<double>();
    if (real != std::floor(real) || std::fabs(real) > 0x1p53) fail_type("a 64-bit integer");
  }
  if (json_->is_number_unsigned() && json_->get<uint64_t>() > INT64_MAX) {
    fail_type("a 64-bit integer");
  }
  const auto value = json_->get<int64_t>();
  if (value < low) fail_type(fmt::format("at least {}", low));
  if (value > high) fail_type(fmt::format("at most {}", high));
  return value;
}

double Node::number() const {
  if (!json_->is_number()) fail_type("a number");
  return json_->get<double>();
}

bool Node::boolean() const {
  if (!json_->is_boolean()) fail_type("true or false");
  return json_->get<bool>();
}

void Node::check_format() const {
  const Node format = at("format");
  if (format.integer(1) <= kFormat) return;
  format.fail(fmt::format("is {}, but this tensorvet reads format {}; use a newer tensorvet",
                          format.integer(), kFormat));
}

}  // namespace tensorvet
