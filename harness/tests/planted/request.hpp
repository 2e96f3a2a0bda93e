#pragma once

#include "view.hpp"

namespace mutants {

enum class Mode { kLinear, kNearest, kCubic };
enum class Padding { kZeros, kBorder, kReflection };

// A grid_sample call that has passed validation.
struct Request {
  View x;  // with its axes in the order N, C, D1..Dr, whatever the layout
  View grid;
  bool channels_last = false;
  Mode mode = Mode::kLinear;
  Padding padding = Padding::kZeros;
  bool align = false;

  int spatial_rank() const { return x.rank() - 2; }
};

Request validated(const TensorvetCall& call);

}  // namespace mutants
