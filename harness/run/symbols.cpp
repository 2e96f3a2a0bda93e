#include "run/symbols.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>

#include "run/debug_info.hpp"

namespace tensorvet {
namespace {

std::string file_name(const std::string& path) { return std::filesystem::path(path).filename(); }

bool is_harness_or_interpreter(const Frame& frame) {
  const std::string module = file_name(frame.module);
  const std::string file = file_name(frame.file);
  return module.starts_with("tensorvet-worker") || module.starts_with("libpython") ||
         module.starts_with("python") || file == "tensorvet_host.py" ||
         file == "tensorvet_tensor.py" || file == "tensorvet_consumer.py" ||
         frame.function.ends_with("Invoker::call_plugin");
}

/// A libFuzzer target has the harness and the plug-in in one module. There, a trace that no signal
/// began starts in the harness.
bool is_tracing(const Frame& frame) {
  return frame.function == "tensorvet::take_trace" || frame.function == "tensorvet::trace_from" ||
         frame.function == "tensorvet::note_sanitizer_report";
}

const Stack& frames_at(const Frame& address) {
  static std::map<std::string, DebugInfo> modules;
  static std::map<std::pair<std::string, uint64_t>, Stack> known;
  const auto [entry, is_new] = known.try_emplace({address.module, address.offset});
  if (is_new) {
    const DebugInfo& info = modules.try_emplace(address.module, address.module).first->second;
    // The runtime's lines tell a user nothing, and take long to load.
    entry->second = info.frames_at(address, !address.is_runtime());
    for (Frame& frame : entry->second) frame.function = plain_name(frame.function.c_str());
  }
  return entry->second;
}

}  // namespace

std::string plain_name(const char* symbol) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      std::string_view(symbol).starts_with("_Z")
          ? abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  std::string_view text = demangled ? demangled.get() : symbol;
  std::string name;
  for (int depth = 0; !text.empty(); text.remove_prefix(1)) {
    if (depth == 0 && name.ends_with("operator")) {
      const size_t size = text.starts_with("()") ? 2 : text.find('(');
      return name.append(text.substr(0, size));
    }
    const char c = text.front();
    depth += c == '<' || c == '(' || c == '[';
    // A compiler's copies of a function have names such as f.cold and f.isra.0.
    if (depth == 0 && (c == '.' || c == '@')) break;
    // A return type comes before a space, and a qualifier after one.
    if (depth == 0 && c == ' ' && text.starts_with(" const")) {
      text.remove_prefix(std::string_view("const").size());
    } else if (depth == 0 && c == ' ' && !text.starts_with(" [") && !text.starts_with(" &")) {
      name.clear();
    } else if (depth == 0 && c != ' ' && c != '&' &&
               !(c == ':' && (name.empty() || name.ends_with("::")))) {
      name += c;
    }
    depth -= depth > 0 && (c == '>' || c == ')' || c == ']');
  }
  return name;
}

void symbolize(Stack& stack) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  Stack named;
  bool in_interpreter = false;
  for (const Frame& traced : stack) {
    const bool native = traced.file.empty();
    if (native && in_interpreter) continue;
    for (const Frame& frame : traced.module.empty() ? Stack{traced} : frames_at(traced)) {
      // From here on, Python's own frames tell who called.
      in_interpreter |= frame.function.starts_with("_PyEval_EvalFrame");
      if (is_tracing(frame)) named.clear();
      // The translation of <<<>>> has made a lambda, whose name says nothing.
      if (frame.file.ends_with("tensorvet/emulation/launch.h") && named.size() > 1 &&
          (named.back().function.ends_with("operator()") ||
           named.back().function.starts_with("_Z")) &&
          !named.back().is_runtime()) {
        named.back().function = "<<<launch>>>";
      }
      if (!is_harness_or_interpreter(frame) && !is_tracing(frame)) named.push_back(frame);
    }
  }
  stack = std::move(named);
}

void symbolize(Observation& seen) {
  for (Stack* const stack : {&seen.stack, &seen.allocation}) {
    if (!stack->empty()) symbolize(*stack);
  }
}

}  // namespace tensorvet
