#include "report/stack_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/files/json.hpp"

namespace tensorvet {
namespace {

constexpr size_t kFramesShown = 3;
constexpr size_t kMaxSourceBytes = 160;

/// Empty if the file is gone or shorter.
std::string source_line(const Frame& frame) {
  std::error_code ignored;
  if (frame.line <= 0 || !std::filesystem::is_regular_file(frame.file, ignored)) return {};
  std::ifstream file(frame.file);
  std::string text;
  for (int64_t line = 0; line < frame.line; ++line) {
    if (!std::getline(file, text)) return {};
  }
  text.erase(text.find_last_not_of(" \t\r") + 1);
  return text.erase(0, text.find_first_not_of(" \t")).substr(0, kMaxSourceBytes);
}

/// Python's own modules, and the packages that pip has installed.
bool is_installed_python(const Frame& frame) {
  return frame.module.empty() && frame.file.find("/lib/python3") != std::string::npos;
}

}  // namespace

Json to_json(const Stack& stack) {
  Json frames = Json::array();
  bool quoted = false;
  for (const Frame& frame : stack) {
    const std::string module = std::filesystem::path(frame.module).filename();
    Json json{{"function", frame.function}, {"file", frame.file}, {"line", frame.line}};
    if (frame.function.empty()) json["function"] = fmt::format("{}+{:#x}", module, frame.offset);
    if (frame.line == 0) json.update({{"module", module}, {"offset", frame.offset}});
    if (frame.is_runtime()) json["runtime"] = true;
    if (!quoted && !frame.is_runtime() && !is_installed_python(frame)) {
      const std::string source = source_line(frame);
      quoted = !source.empty();
      if (quoted) json["source"] = source;
    }
    frames.push_back(std::move(json));
  }
  return frames;
}

std::vector<FrameRecord> read_stack(const Node& node) {
  std::vector<FrameRecord> stack;
  for (size_t i = 0; i < node.size(); ++i) {
    const Node item = node.item(i);
    const auto text = [&](const char* key) {
      const std::optional<Node> found = item.find(key);
      return found ? found->text() : "";
    };
    const std::optional<Node> line = item.find("line");
    const std::optional<Node> runtime = item.find("runtime");
    stack.push_back({text("function"), text("file"), line ? line->integer(0) : 0, text("module"),
                     runtime && runtime->boolean(), text("source")});
  }
  return stack;
}

std::string FrameRecord::text() const {
  if (line != 0) return fmt::format("{} at {}:{}", function, file, line);
  const std::string& place = file.empty() ? module : file;
  return function.starts_with(place) ? function : fmt::format("{} in {}", function, place);
}

std::vector<std::string> place_lines(const std::vector<FrameRecord>& stack) {
  const bool only_runtime = std::ranges::all_of(stack, &FrameRecord::runtime);
  std::vector<std::string> lines;
  size_t shown = 0;
  for (const FrameRecord& frame : stack) {
    if ((frame.runtime && !only_runtime) || (shown >= kFramesShown && frame.source.empty()))
      continue;
    lines.push_back((shown++ == 0 ? "" : "from ") + frame.text());
    if (!frame.source.empty()) lines.push_back("    " + frame.source);
  }
  return lines;
}

}  // namespace tensorvet
