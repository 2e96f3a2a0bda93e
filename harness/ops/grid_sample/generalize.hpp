#pragma once

#include "core/parts.hpp"

namespace tensorvet::grid_sample {

/// A shrunk case is linear, zero-padded, unaligned and one pixel wide either because its fault
/// needs that or because shrinking leads there. This tries the alternatives to tell which.
FeatureSet generalize(const Case& c, const FeatureSet& features, const FailsAlike& probe);

}  // namespace tensorvet::grid_sample
