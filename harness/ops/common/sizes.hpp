#pragma once

// Operation::sizes_of() and Operation::resized() for an operation whose only input is any tensor.

#include "core/cases/case.hpp"

namespace tensorvet {

inline const std::vector<std::string_view> kTensorSizeNames{"rank", "last_extent",
                                                            "next_to_last_extent"};
Dims tensor_sizes(const Tensor& tensor);
std::optional<Case> with_tensor_size(const Case& c, size_t which, int64_t size);

}  // namespace tensorvet
