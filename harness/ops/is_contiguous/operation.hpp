#pragma once

#include "core/operation.hpp"

namespace tensorvet::is_contiguous {

/// It goes by Tensor::strides even where the pointer is NULL, so the axes may be put in any order.
const Operation& operation();

}  // namespace tensorvet::is_contiguous
