#pragma once

// Cases past the limits of 16 and 32 bits. Each is a small generated case that has been grown.

#include "core/operation.hpp"

namespace tensorvet::grid_sample {

/// These three are as Operation has them. The second also serves the backward pass.
std::optional<Case> generate_vast(const Operation& op, Choices& choices, const Aim& aim);
std::vector<Case> large_cases(const Operation& op, const Aim& aim);
std::optional<Case> rehearsal(const Case& c);

}  // namespace tensorvet::grid_sample
