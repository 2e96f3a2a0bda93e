#pragma once

#include "core/cases/case.hpp"

namespace tensorvet::grid_sample {

/// As Operation::sizes_of() and Operation::resized() have them.
inline const std::vector<std::string_view> kSizeNames{
    "batch", "channels",     "width",         "height",
    "depth", "output_width", "output_height", "output_depth"};
Dims sizes_of(const Case& c);
std::optional<Case> resized(const Case& c, size_t which, int64_t size);

}  // namespace tensorvet::grid_sample
