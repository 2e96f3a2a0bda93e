#pragma once

#include "core/cases/case.hpp"
#include "core/verdicts/picture.hpp"

namespace tensorvet::grid_sample {

/// The image around the point that an output element samples, with its taps. Nothing for a case
/// whose shapes or attributes leave no meaning to that.
std::optional<Picture> picture_of(const Case& c, std::optional<int64_t> element);

}  // namespace tensorvet::grid_sample
