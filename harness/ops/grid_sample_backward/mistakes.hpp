#pragma once

#include "ops/grid_sample/models.hpp"

namespace tensorvet::grid_sample_backward {

const grid_sample::Mistakes& catalog();
/// The grid_sample::Solver of this operation.
bool solves(const grid_sample::Problem& problem, const Case& c, std::span<const Output> outputs,
            const Policy& policy);
/// As Diagnoses::test_of().
std::optional<Case> test_of(const Mistake& suspect, const Case& finding, const Draw& draw);

}  // namespace tensorvet::grid_sample_backward
