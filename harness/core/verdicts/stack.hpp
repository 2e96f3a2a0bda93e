#pragma once

// Where in its code an implementation failed.

#include <cstdint>
#include <string>
#include <vector>

namespace tensorvet {

struct Frame {
  /// Each of these three is empty or 0 where nothing tells it.
  std::string function;
  std::string file;
  int64_t line = 0;
  /// Of native code: its library or program, and the address in that file.
  std::string module;
  uint64_t offset = 0;

  /// Whether it belongs to the C or C++ runtime, a sanitizer or the harness.
  bool is_runtime() const;
  bool operator==(const Frame&) const = default;
};

/// Innermost first.
using Stack = std::vector<Frame>;

/// Whether it ends in the C library's allocator, which notices a damaged heap long after the fault.
bool ends_in_allocator(const Stack& stack);

/// The top three frames that can tell one fault from another. Those of the runtimes are left out,
/// as are functions that only report a failure. None where the stack ends in the allocator.
Stack own_frames(const Stack& stack);

}  // namespace tensorvet
