#pragma once

#include "core/cases/arrange.hpp"
#include "core/parts.hpp"

namespace tensorvet {

/// An operation whose only input is any tensor.
class TensorOperation : public Operation, public Variations, public Sizes, public Causes {
 public:
  using Operation::Operation;

  std::vector<std::string_view> size_names() const override {
    return {"rank", "last_extent", "next_to_last_extent"};
  }

  Dims sizes_of(const Case& c) const override {
    const Tensor& tensor = c.inputs[0];
    Dims sizes(3, 1);
    sizes[0] = std::max<int64_t>(std::ssize(tensor.shape), 1);
    for (size_t i = 1; i < sizes.size() && i <= tensor.rank() && has_elements(tensor); ++i) {
      sizes[i] = tensor.shape[tensor.rank() - i];
    }
    return sizes;
  }

  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override {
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

 private:
  static bool has_elements(const Tensor& tensor) { return checked_count(tensor.shape) > 0; }
};

}  // namespace tensorvet
