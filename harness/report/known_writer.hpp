#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace tensorvet {

/// A known-failures file that accepts every finding of a run's results. Those that were known
/// keep their reasons.
std::string to_known_failures(const nlohmann::ordered_json& results);

}  // namespace tensorvet
