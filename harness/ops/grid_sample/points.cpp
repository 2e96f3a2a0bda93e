#include "ops/grid_sample/points.hpp"

#include <cmath>
#include <limits>

#include "core/cases/arrange.hpp"
#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr int64_t kMaxDrawnCoordinates = 2048;

double uniform(Choices& choices, double limit) { return (2 * choices.unit() - 1) * limit; }

/// Pixel centres, ties and their close neighbours, inside the image and out.
double on_lattice(Choices& choices, int64_t extent, bool align) {
  const int64_t widths = choices.weighted<int64_t>({{6, 0}, {3, 1}, {1, 3}});
  if (choices.one_in(2)) {  // Short binary fractions, for which all arithmetic is exact.
    const int64_t steps = int64_t{1} << choices.between(0, 4);
    const int64_t limit = steps * (1 + 2 * widths);
    return static_cast<double>(choices.between(-limit, limit)) / static_cast<double>(steps);
  }
  const int64_t margin = 2 * widths * extent + 1;
  double position = static_cast<double>(choices.between(-margin, 2 * extent - 2 + margin)) / 2;
  if (choices.one_in(4)) {
    position += choices.sign() * std::ldexp(1.0, -static_cast<int>(choices.between(3, 30)));
  }
  return coordinate_of(position, extent, align);
}

double near_edge(Choices& choices, int64_t extent, bool align) {
  const double past = uniform(choices, 2.5);
  const double position = choices.one_in(2) ? static_cast<double>(extent - 1) + past : -past;
  return coordinate_of(position, extent, align);
}

/// Positions around where a float stops counting or an integer wraps, and on to the largest float.
double far_away(Choices& choices, int64_t extent, bool align, DType dtype) {
  const auto largest = static_cast<double>(highest_of(dtype));
  double size = largest;
  if (choices.percent(45)) {
    const double limit =
        std::ldexp(1.0, choices.pick({24, 31, 32, 15, 16, 23, 25, 53, 62, 63, 64}));
    const double position =
        limit + (choices.one_in(2) ? uniform(choices, 4) : choices.unit() * limit);
    size = coordinate_of(position, extent, align);
  } else if (!choices.one_in(12)) {
    const double top = std::log2(choices.one_in(4) ? largest : std::min(largest, 0x1p127));
    size = std::exp2(4 + choices.unit() * (top - 4));
  }
  if (size > largest) size = largest * choices.unit() / static_cast<double>(extent);
  return choices.sign() * size;
}

}  // namespace

Spread draw_spread(Choices& choices) {
  return choices.weighted<Spread>({{24, Spread::kInside},
                                   {22, Spread::kEdges},
                                   {24, Spread::kLattice},
                                   {4, Spread::kEnds},
                                   {9, Spread::kReflections},
                                   {9, Spread::kFar},
                                   {3, Spread::kNonFinite},
                                   {5, Spread::kMixed}});
}

double draw_coordinate(Choices& choices, Spread spread, int64_t extent, bool align, DType dtype) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  switch (spread) {
    case Spread::kEdges:
      return choices.one_in(3) ? uniform(choices, 1) : near_edge(choices, extent, align);
    case Spread::kLattice:
      return on_lattice(choices, extent, align);
    case Spread::kEnds:
      return choices.pick({1.0, 1.0, -1.0, 0.5 + choices.unit() / 2});
    case Spread::kReflections:
      return uniform(choices, choices.pick({3.0, 8.0, 8.0, 200.0}));
    case Spread::kFar:
      return far_away(choices, extent, align, dtype);
    case Spread::kNonFinite:
      return choices.pick({std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity});
    case Spread::kMixed:
      return draw_coordinate(choices, draw_spread(choices), extent, align, dtype);
    default:
      return uniform(choices, 1);
  }
}

void draw_points(Choices& choices, Spread spread, const Dims& extents, bool align, Tensor& grid) {
  const int64_t count = count_of(grid.shape);
  if (!fits_literal(grid) || count > kMaxDrawnCoordinates) {
    grid.storage = Tensor::Storage::kRandom;
    grid.data.clear();
    grid.random = {choices.below(1 << 16), -1, 1};
    return;
  }
  // A fuzzer steers the first points itself, and one seed gives the rest.
  SeededChoices seeded(choices.below(1 << 16));
  const auto rank = static_cast<int64_t>(extents.size());
  // An extreme coordinate hides what the other axes do, so most points have one and some none.
  const bool extreme = spread == Spread::kFar || spread == Spread::kNonFinite;
  int64_t extreme_axis = 0;
  fill_elements(grid, [&](int64_t flat, int) {
    Choices& source = flat < 2 * rank ? choices : seeded;
    const int64_t axis = flat % rank;
    if (extreme && axis == 0) extreme_axis = source.between(0, flat == 0 ? rank - 1 : 2 * rank);
    const bool tame = extreme && axis != extreme_axis && !source.one_in(12);
    const int64_t extent = std::max<int64_t>(extents[static_cast<size_t>(rank - 1 - axis)], 1);
    return draw_coordinate(source, tame ? Spread::kInside : spread, extent, align, grid.dtype);
  });
}

}  // namespace tensorvet::grid_sample
