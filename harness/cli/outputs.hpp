#pragma once

#include <nlohmann/json_fwd.hpp>

#include "cli/options.hpp"

namespace tensorvet {

/// Throws SetupError before a run if its reports could not be written after it.
void require_writable_outputs(const RunOptions& options);

/// Prints a run's results, and writes each report that was asked for.
void write_outputs(const nlohmann::ordered_json& results, const RunOptions& options);

}  // namespace tensorvet
