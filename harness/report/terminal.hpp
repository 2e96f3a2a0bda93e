#pragma once

#include "report/record.hpp"

namespace tensorvet {

/// Whether to write colour to a descriptor: it is a terminal, and NO_COLOR is not set.
bool wants_colour(int fd);

struct TerminalStyle {
  bool colour = false;
  /// Also whole messages, all that was unsupported or known, and what the inputs were like.
  bool verbose = false;
};

/// A run's results, for reading. `records` are those of `results`.
std::string to_terminal(const nlohmann::ordered_json& results, const Records& records,
                        const TerminalStyle& style);

}  // namespace tensorvet
