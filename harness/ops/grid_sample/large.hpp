#pragma once

// Cases past the limits of 16 and 32 bits. Each is a small generated case that has been grown.

#include "core/operation.hpp"

namespace tensorvet::grid_sample {

/// These three are as LargeCases has them. The second also serves the backward pass, which gets no
/// `vast_x`: its grad_x would need memory for every element.
std::optional<Case> generate_vast(const Operation& op, Choices& choices, const Aim& aim);
std::vector<Case> large_cases(const Operation& op, const Aim& aim, bool vast_x);
std::optional<Case> scaled_down(const Case& c);

}  // namespace tensorvet::grid_sample
