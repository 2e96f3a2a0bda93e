#pragma once

#include "core/choices.hpp"
#include "core/tensor.hpp"

namespace tensorvet::is_contiguous {

Tensor draw_descriptor(Choices& choices);
/// Gives a descriptor new strides, at or near the edge between contiguous and not.
void draw_strides(Choices& choices, Tensor& tensor);

}  // namespace tensorvet::is_contiguous
