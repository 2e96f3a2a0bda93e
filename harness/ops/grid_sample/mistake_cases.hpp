#pragma once

#include "ops/grid_sample/models.hpp"

namespace tensorvet::grid_sample {

/// A case with the attributes, dtypes and rank of `finding`, but with room for a mistake to show:
/// unequal extents, distinct pixels and several points.
std::optional<Case> case_for(const Showcase& showcase, const Case& finding, const Draw& draw);

}  // namespace tensorvet::grid_sample
