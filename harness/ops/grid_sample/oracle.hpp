#pragma once

#include "core/oracle.hpp"

namespace tensorvet::grid_sample {

/// The most that the four cubic weights of one axis are off in sum, in units of roundoff.
inline constexpr double kCubicWeightError = 48;

Expectation expect(const Case& c);

}  // namespace tensorvet::grid_sample
