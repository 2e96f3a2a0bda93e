#pragma once

// A stack in results, and for a reader.

#include <nlohmann/json_fwd.hpp>

#include "core/verdicts/stack.hpp"

namespace tensorvet {

class Node;

/// Without the frames of the runtimes and of the CUDA emulation, unless there are no others. It
/// reads the source line of the first frame in the user's code, if that file is still there.
nlohmann::ordered_json to_json(const Stack& stack);

struct FrameRecord {
  std::string function;
  std::string file;
  int64_t line = 0;
  std::string module;
  /// The text of its line. At most one frame has it.
  std::string source;
};

std::vector<FrameRecord> read_stack(const Node& node);
/// Such as "sample at kernel.c:31". A frame past `max_frames` is shown only if it has the source.
std::vector<std::string> stack_lines(const std::vector<FrameRecord>& stack, size_t max_frames);

}  // namespace tensorvet
