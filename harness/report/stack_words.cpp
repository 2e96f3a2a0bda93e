#include "report/stack_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>

#include "core/files/json.hpp"

namespace tensorvet {
namespace {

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

/// The system's demangler fails on some symbols of newer compilers. Such a symbol begins with its
/// scopes and its name, each after its length. Keys keep the symbol, since stored ones have it.
std::string readable_name(const std::string& function) {
  if (!function.starts_with("_Z")) return function;
  const char* const end = function.data() + function.size();
  const char* at =
      function.data() + std::min(function.find_first_not_of("_ZNKLRO"), function.size());
  std::string name;
  for (;;) {
    size_t size = 0;
    at = std::from_chars(at, end, size).ptr;
    if (size == 0 || size > static_cast<size_t>(end - at)) break;
    const std::string_view part(at, size);
    if (!part.starts_with("_GLOBAL__N")) name.append(name.empty() ? "" : "::").append(part);
    at += size;
  }
  return name.empty() ? function : name;
}

std::string frame_text(const FrameRecord& frame) {
  if (frame.line != 0) return fmt::format("{} at {}:{}", frame.function, frame.file, frame.line);
  const std::string& place = frame.file.empty() ? frame.module : frame.file;
  return frame.function.starts_with(place) ? frame.function : frame.function + " in " + place;
}

}  // namespace

Json to_json(const Stack& stack) {
  const bool only_runtime = std::ranges::all_of(stack, &Frame::is_runtime);
  Json frames = Json::array();
  bool quoted = false;
  for (const Frame& frame : stack) {
    if (frame.is_runtime() && !only_runtime) continue;
    const std::string module = std::filesystem::path(frame.module).filename();
    Json json{
        {"function", readable_name(frame.function)}, {"file", frame.file}, {"line", frame.line}};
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
  std::vector<FrameRecord> own;
  std::vector<FrameRecord> runtimes;
  for (size_t i = 0; i < node.size(); ++i) {
    const Node item = node.item(i);
    const auto text = [&](const char* key) {
      const std::optional<Node> found = item.find(key);
      return found ? found->text() : "";
    };
    const std::optional<Node> line = item.find("line");
    const std::optional<Node> runtime = item.find("runtime");
    (runtime && runtime->boolean() ? runtimes : own)
        .push_back({readable_name(text("function")), text("file"), line ? line->integer(0) : 0,
                    text("module"), text("source")});
  }
  return own.empty() ? runtimes : own;
}

std::vector<std::string> stack_lines(const std::vector<FrameRecord>& stack, size_t max_frames) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < stack.size(); ++i) {
    if (i >= max_frames && stack[i].source.empty()) continue;
    lines.push_back((i == 0 ? "" : "from ") + frame_text(stack[i]));
    if (!stack[i].source.empty()) lines.push_back("    " + stack[i].source);
  }
  return lines;
}

}  // namespace tensorvet
