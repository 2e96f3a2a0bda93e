#pragma once

#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample {

/// The storage of x that the oracle may read, in ascending runs. Nothing unless x is large, has no
/// literal data, and is far larger than that.
std::optional<Runs> runs_within_reach(const Problem& problem);

}  // namespace tensorvet::grid_sample
