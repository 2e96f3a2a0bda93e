#pragma once

#include "ops/grid_sample/features.hpp"
#include "ops/grid_sample_backward/operation.hpp"
#include "ops/grid_sample_backward/rules.hpp"

namespace tensorvet::grid_sample_backward {

/// Those of the forward operation, at the same bits, and then its own.
struct Features {
  static FeatureList of_forward();

  FeatureList list = of_forward();
  size_t first_own = list.items().size();
  size_t bad_upstream = list.extreme("invalid=grad-output", &kGradOutput);
  const Rule* strides = carried(&grid_sample::kStrides);
  StorageFeatures storage{
      list, "grad_output", {strides, strides, strides, carried(&grid_sample::kLargeIndex)}};
  size_t kink = list.trigger("point=kink", &kKink);
  size_t off_centre = list.plain("point=off-centre");
  size_t crowded = list.descriptive("pixels=shared", &kGradX);
  size_t sloped = list.descriptive("slopes=yes", &kGradGrid);
};

const Features& bits();

}  // namespace tensorvet::grid_sample_backward
