#pragma once

// A worker that a debugger starts. It has no supervisor, and takes its calls from a file.

#include <filesystem>

#include "exec/plugin/loader.hpp"

namespace tensorvet {

/// Names that file.
inline constexpr const char* kDebugVariable = "TENSORVET_DEBUG_CALLS";

struct DebugPlan {
  Placement placement;
  /// For a failure that does not stop the process by itself.
  bool stop_before_call = false;
  /// Interrupts the last call after this long. 0 for never.
  double hang_seconds = 0;
};

/// Writes the calls in the `after` of a case, and the case itself.
void write_debug_calls(const std::filesystem::path& file, const Case& c, const DebugPlan& plan);

bool is_debugged();
/// Makes those calls in this process, and ends it.
[[noreturn]] void serve_debugger(const LoadedPlugin& loaded);

}  // namespace tensorvet
