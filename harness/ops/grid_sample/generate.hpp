#pragma once

#include "core/cases/aim.hpp"
#include "core/cases/case.hpp"
#include "core/cases/choices.hpp"

namespace tensorvet::grid_sample {

/// Without data. One that is `arranged` is not plain dense, as far as the aim allows, and a
/// `sparse` one has elements very far apart.
Tensor draw_descriptor(Choices& choices, const Aim& aim, DType dtype, Dims shape, bool arranged,
                       bool sparse);
Case generate(const Operation& op, Choices& choices, const Aim& aim);
/// The shapes of `previous` again, with one other attribute or dtype, or only other values.
Case follow(const Case& previous, Choices& choices, const Aim& aim);
Case refill(Case c, Choices& choices);

}  // namespace tensorvet::grid_sample
