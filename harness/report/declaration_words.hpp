#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace tensorvet {

/// The lines of code that declare the `suggested_supports` of a result, in each language that the
/// plug-in `spec` may be written in.
std::vector<std::string> declaration_lines(const nlohmann::ordered_json& supports,
                                           const std::string& spec);

}  // namespace tensorvet
