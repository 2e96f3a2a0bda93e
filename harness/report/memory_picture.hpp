#pragma once

#include "core/picture.hpp"
#include "core/tensor.hpp"

namespace tensorvet {

/// The memory behind a tensor's data pointer, with the elements that lie in it.
Picture memory_picture(std::string_view name, const Tensor& tensor);

}  // namespace tensorvet
