#pragma once

// The files that libFuzzer writes: corpus entries and crash files.

#include <filesystem>

#include "core/operation.hpp"

namespace tensorvet {

/// Whether a file that was found in a folder looks like an input of an operation's fuzz target.
bool is_named_like_raw_input(const std::filesystem::path& path);
/// Whether it has the name that libFuzzer gives to an input that failed.
bool is_named_like_failure(const std::filesystem::path& path);

/// The cases that an input stands for. It does not say which operation it is for, so unless its
/// path does, it stands for a case of each candidate.
std::vector<Case> cases_of_raw_input(const std::filesystem::path& path, std::string_view bytes,
                                     Operations candidates);

}  // namespace tensorvet
