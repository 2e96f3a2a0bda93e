#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace tensorvet {

/// Whether to write colour to a descriptor: it is a terminal, and NO_COLOR is not set.
bool wants_colour(int fd);

struct TerminalStyle {
  bool colour = false;
  /// Also every unsupported feature and every known finding.
  bool verbose = false;
};

/// A run's results, for reading.
std::string to_terminal(const nlohmann::ordered_json& results, const TerminalStyle& style);

}  // namespace tensorvet
