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

/// The top frames of a stack that can tell one fault from another.
class Site {
 public:
  Site() = default;
  explicit Site(const Stack& stack);

  size_t depth() const { return frames_.size(); }
  /// Each of these is false where a site is unknown, and all may be false at once.
  bool is_same_as(const Site& other) const { return depth() != 0 && frames_ == other.frames_; }
  bool is_in_other_function(const Site& other) const;
  bool is_on_other_line(const Site& other) const;
  bool is_on_same_line(const Site& other) const {
    return depth() != 0 && other.depth() != 0 && !is_on_other_line(other);
  }

 private:
  Stack frames_;
};

}  // namespace tensorvet
