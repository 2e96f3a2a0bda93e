#pragma once

#include <nlohmann/json_fwd.hpp>

#include "run/compare.hpp"

namespace tensorvet {

/// The results of a run, from which every report is made. docs/results.md describes them.
nlohmann::ordered_json to_results(std::string_view command, std::list<Session>& sessions,
                                  const std::vector<Difference>& differences,
                                  Operations operations);

nlohmann::ordered_json to_json(const Rule& rule);

}  // namespace tensorvet
