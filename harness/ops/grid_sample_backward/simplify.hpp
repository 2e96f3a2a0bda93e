#pragma once

#include "core/operation.hpp"

namespace tensorvet::grid_sample_backward {

/// As the functions of Operation with these names.
std::vector<Step> simplify(const Case& c);
FeatureSet generalize(const Case& c, const FeatureSet& features, const FailsAlike& probe);

}  // namespace tensorvet::grid_sample_backward
