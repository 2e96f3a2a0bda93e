#pragma once

#include "core/parts.hpp"

namespace tensorvet::grid_sample {

/// For the forward and the backward operation.
struct ImageSizes : Sizes {
  std::vector<std::string_view> size_names() const override {
    return {"batch", "channels",     "width",         "height",
            "depth", "output_width", "output_height", "output_depth"};
  }
  Dims sizes_of(const Case& c) const override;
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override;
};

}  // namespace tensorvet::grid_sample
