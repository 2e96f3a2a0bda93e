#pragma once

#include "core/cases/choices.hpp"
#include "core/cases/tensor.hpp"

namespace tensorvet::is_contiguous {

Tensor draw_descriptor(Choices& choices);
/// Gives a descriptor new strides, at or near the edge between contiguous and not.
void draw_strides(Choices& choices, Tensor& tensor);

}  // namespace tensorvet::is_contiguous
