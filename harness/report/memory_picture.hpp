#pragma once

#include "core/cases/tensor.hpp"
#include "core/verdicts/picture.hpp"

namespace tensorvet {

/// The memory behind a tensor's data pointer, with the elements that lie in it.
Picture memory_picture(std::string_view name, const Tensor& tensor);

}  // namespace tensorvet
