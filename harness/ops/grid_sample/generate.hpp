#pragma once

#include "core/case.hpp"
#include "core/choices.hpp"

namespace tensorvet::grid_sample {

Case generate(const Operation& op, Choices& choices, const Aim& aim);
/// The shapes of `previous` again, with one other attribute or dtype, or only other values.
Case follow(const Case& previous, Choices& choices, const Aim& aim);
Case refill(Case c, Choices& choices);

}  // namespace tensorvet::grid_sample
