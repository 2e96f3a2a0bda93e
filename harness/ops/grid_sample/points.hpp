#pragma once

#include "core/cases/choices.hpp"
#include "core/cases/tensor.hpp"

namespace tensorvet::grid_sample {

/// Where the points of a grid lie.
// clang-format off
enum class Spread : uint8_t {
  kInside, kEdges, kLattice, kEnds, kReflections, kFar, kNonFinite, kMixed
};
// clang-format on

Spread draw_spread(Choices& choices);
double draw_coordinate(Choices& choices, Spread spread, int64_t extent, bool align, DType dtype);
/// Fills a grid for an image with these spatial extents, outermost first.
void draw_points(Choices& choices, Spread spread, const Dims& extents, bool align, Tensor& grid);

}  // namespace tensorvet::grid_sample
