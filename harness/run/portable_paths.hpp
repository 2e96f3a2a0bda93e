#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tensorvet {

/// `text` without absolute paths: those under `folder` become relative to it, and the others keep
/// their last part. A path that has spaces is recognised only if it is one of `known`.
std::string without_absolute_paths(std::string text, const std::filesystem::path& folder,
                                   const std::vector<std::string>& known = {});

}  // namespace tensorvet
