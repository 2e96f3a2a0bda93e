#include "ops/common/sizes.hpp"

#include <algorithm>

#include "core/cases/arrange.hpp"

namespace tensorvet {
namespace {

bool has_elements(const Tensor& tensor) { return checked_count(tensor.shape) > 0; }

}  // namespace

Dims TensorSizes::sizes_of(const Case& c) const {
  const Tensor& tensor = c.inputs[0];
  Dims sizes(3, 1);
  sizes[0] = std::max<int64_t>(std::ssize(tensor.shape), 1);
  for (size_t i = 1; i < sizes.size() && i <= tensor.rank() && has_elements(tensor); ++i) {
    sizes[i] = tensor.shape[tensor.rank() - i];
  }
  return sizes;
}

std::optional<Case> TensorSizes::resized(const Case& c, size_t which, int64_t size) const {
  Case other = c.bare();
  Tensor& tensor = other.inputs[0];
  if (tensor.rank() < std::max<size_t>(which, 1) || !has_elements(tensor)) return std::nullopt;
  if (which != 0) {
    tensor = sliced(tensor, tensor.rank() - which, 0, size);
    return other;
  }
  while (std::ssize(tensor.shape) < size) tensor = with_axis(tensor, 0);
  while (std::ssize(tensor.shape) > size) tensor = without_axis(tensor, 0, 0);
  return other;
}

}  // namespace tensorvet
