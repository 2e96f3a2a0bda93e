#pragma once

#include "core/operation.hpp"

namespace tensorvet::grid_sample_backward {

/// As the functions of Operation and Variations with these names.
Case generate(const Operation& op, Choices& choices, const Aim& aim);
Case follow(const Case& previous, Choices& choices, const Aim& aim);
Case refill(const Case& c, Choices& choices);
std::optional<Case> redraw(const Case& c, Choices& choices);

}  // namespace tensorvet::grid_sample_backward
