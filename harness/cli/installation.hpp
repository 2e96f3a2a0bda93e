#pragma once

#include <filesystem>

#include "cli/options.hpp"
#include "run/settings.hpp"

namespace tensorvet {

/// The folders of this installation or build tree, found from the running program's own place.
std::filesystem::path lib_folder();
std::filesystem::path share_folder();
std::filesystem::path include_folder();

/// The names that --impl takes: the built-in plug-ins, then the Python adapters.
std::vector<std::string> builtin_implementations();

/// How to start the implementation that a SPEC names. Throws SetupError.
Target resolve(const std::string& spec, const RunOptions& options);

}  // namespace tensorvet
