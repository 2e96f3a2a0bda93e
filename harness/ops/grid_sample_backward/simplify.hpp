#pragma once

#include "core/parts.hpp"

namespace tensorvet::grid_sample_backward {

/// As the functions of Operation and Causes with these names.
std::vector<Step> simplify(const Case& c);
FeatureSet generalize(const Case& c, const FeatureSet& features, const FailsAlike& probe);

}  // namespace tensorvet::grid_sample_backward
