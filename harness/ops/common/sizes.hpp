#pragma once

#include "core/parts.hpp"

namespace tensorvet {

/// For an operation whose only input is any tensor.
struct TensorSizes : Sizes {
  std::vector<std::string_view> size_names() const override {
    return {"rank", "last_extent", "next_to_last_extent"};
  }
  Dims sizes_of(const Case& c) const override;
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override;
};

}  // namespace tensorvet
