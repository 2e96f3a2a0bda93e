#pragma once

#include <filesystem>

#include "triage/known.hpp"

namespace tensorvet {

/// Adds the entries of a file. Throws SetupError.
void read_known(const std::filesystem::path& path, Operations operations, KnownFailures& known);

void parse_known(std::string_view text, const std::string& source, Operations operations,
                 KnownFailures& known);

std::string to_text(const KnownList& list, const std::vector<KnownEntry>& entries);

}  // namespace tensorvet
