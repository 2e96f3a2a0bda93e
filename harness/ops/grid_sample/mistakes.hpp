#pragma once

#include "ops/grid_sample/models.hpp"

namespace tensorvet::grid_sample {

const Mistakes& catalog();
/// The Solver of the forward operation.
bool solves(const Problem& problem, const Case& c, std::span<const Output> outputs,
            const Policy& policy);

}  // namespace tensorvet::grid_sample
