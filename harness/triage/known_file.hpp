#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>

#include "triage/known.hpp"

namespace tensorvet {

/// Adds the entries of a file. Throws SetupError.
void read_known(const std::filesystem::path& path, Operations operations, KnownFailures& known);

void parse_known(std::string_view text, const std::string& source, Operations operations,
                 KnownFailures& known);

/// What a list keeps of a witness.
KnownWitness to_known(const Witness& witness);
nlohmann::ordered_json to_json(const KnownWitness& known);
nlohmann::ordered_json to_json(const KnownEntry& entry);

}  // namespace tensorvet
