#pragma once

#include "core/operation.hpp"
#include "core/verdicts/picture.hpp"

namespace tensorvet::grid_sample_backward {

/// For grad_grid, the image around its point. For grad_x, the points that add to its pixel, and the
/// image around the first of them.
void illustrate(const Case& c, std::optional<ElementRef> element, std::vector<Picture>& pictures);

}  // namespace tensorvet::grid_sample_backward
