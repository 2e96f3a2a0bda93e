#pragma once

#include <filesystem>

#include "core/registry.hpp"
#include "triage/known.hpp"

namespace tensorvet {

/// Adds the entries of a file. Throws SetupError.
void read_known(const std::filesystem::path& path, Registry& registry, KnownFailures& known);

void parse_known(std::string_view text, const std::string& source, Registry& registry,
                 KnownFailures& known);

std::string to_text(const KnownList& list, const std::vector<KnownEntry>& entries);

}  // namespace tensorvet
