#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "cli/options.hpp"

namespace tensorvet {

/// Prints a line on standard error.
void warn(const std::string& text);

/// Throws SetupError before a run if its reports could not be written after it.
void require_writable_outputs(const RunOptions& options);

/// Writes each report that was asked for, and prints the results. If one cannot be written, the
/// others still are, and then it throws SetupError.
void write_outputs(const nlohmann::ordered_json& results,
                   const std::function<std::string()>& known_list, const RunOptions& options);

}  // namespace tensorvet
