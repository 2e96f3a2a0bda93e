#pragma once

// A stack in results, and for a reader.

#include <nlohmann/json_fwd.hpp>

#include "core/verdicts/stack.hpp"

namespace tensorvet {

class Node;

/// Reads the source line of the first frame in the user's code, if its file is still there.
nlohmann::ordered_json to_json(const Stack& stack);

struct FrameRecord {
  std::string function;
  std::string file;
  int64_t line = 0;
  std::string module;
  bool runtime = false;
  /// The text of its line. At most one frame has it.
  std::string source;

  /// "sample at kernel.c:31"
  std::string text() const;
};

std::vector<FrameRecord> read_stack(const Node& node);
/// The few lines that say where to look.
std::vector<std::string> place_lines(const std::vector<FrameRecord>& stack);

}  // namespace tensorvet
