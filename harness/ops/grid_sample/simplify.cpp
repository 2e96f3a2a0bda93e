#include <algorithm>
#include <cmath>

#include "ops/common/draw.hpp"
#include "ops/common/steps.hpp"
#include "ops/grid_sample/operation.hpp"
#include "ops/grid_sample/points.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr size_t kX = 0;
constexpr size_t kGrid = 1;
constexpr int64_t kMaxRedrawn = 4096;

/// Changes each coordinate for one spatial axis.
void move_coordinates(Tensor& grid, size_t spatial, const std::function<double(double)>& change) {
  if (!fits_literal(grid)) return;
  const Tensor old = grid;
  const int64_t rank = grid.shape.back();
  fill_elements(grid, [&](int64_t flat, int) -> Number {
    const auto g = static_cast<double>(old.at(old.locate(flat)));
    return rank - 1 - flat % rank == static_cast<int64_t>(spatial) ? change(g) : g;
  });
}

/// The pixel of an axis that is closest to the first point.
int64_t focus(const Problem& problem, size_t spatial) {
  if (!problem.samples()) return 0;
  const int64_t extent = problem.extent(spatial);
  const double position = position_of(problem.coordinates(0)[spatial], extent, problem.align);
  if (!(position > 0)) return 0;
  return static_cast<int64_t>(std::min(position, static_cast<double>(extent - 1)));
}

/// Cuts an axis down to `length` pixels around the first point, which keeps its place among them.
void crop(Case& c, size_t spatial, int64_t length) {
  const Problem problem(c);
  const int64_t extent = problem.extent(spatial);
  const bool align = problem.align;
  const int64_t start =
      std::clamp<int64_t>(focus(problem, spatial) - (length - 1) / 2, 0, extent - length);
  c.inputs[kX] = sliced(problem.x, problem.x_axis(spatial), start, length);
  move_coordinates(c.inputs[kGrid], spatial, [&](double g) {
    return coordinate_of(position_of(g, extent, align) - static_cast<double>(start), length, align);
  });
}

void drop_spatial_axis(Case& c, size_t spatial) {
  const Problem problem(c);
  const auto rank = static_cast<int64_t>(problem.spatial_rank);
  const int64_t column = rank - 1 - static_cast<int64_t>(spatial);
  Tensor x = without_axis(problem.x, problem.x_axis(spatial), focus(problem, spatial));
  // The grid loses an axis of points too: one of extent 1, if it has one.
  const Dims& shape = problem.grid.shape;
  const auto unit = std::find(shape.begin() + 1, shape.end() - 2, 1);
  const Tensor points = without_axis(problem.grid, static_cast<size_t>(unit - shape.begin()), 0);
  Dims narrow = points.shape;
  narrow.back() = rank - 1;
  c.inputs[kGrid] =
      refilled(describe(points.dtype, narrow, Arrangement(points)), points, [&](int64_t flat) {
        const int64_t kept = flat % (rank - 1);
        return flat / (rank - 1) * rank + kept + (kept >= column ? 1 : 0);
      });
  c.inputs[kX] = std::move(x);
}

/// Puts all of a batch entry's points on the last of their axes.
void flatten_points(Case& c) {
  const Problem problem(c);
  Dims shape = problem.grid.shape;
  std::fill(shape.begin() + 1, shape.end() - 1, 1);
  shape[problem.spatial_rank] = problem.points;
  c.inputs[kGrid] = refilled(describe(problem.grid.dtype, shape), problem.grid,
                             [](int64_t flat) { return flat; });
}

void simplify_attributes(const Problem& problem, Steps& steps) {
  const Mode mode = problem.mode;
  const int64_t opset = problem.opset;
  const bool named = !problem.bad_attribute;
  steps.edit([=](Case& c) {
    if (!c.attributes.find("mode")) c.attributes.set("mode", name_of(Mode::kLinear, opset));
    if (!c.attributes.find("padding_mode")) c.attributes.set("padding_mode", "zeros");
    if (!c.attributes.find("align_corners")) c.attributes.set("align_corners", 0);
  });
  for (const int64_t later : {22, 20}) {
    steps.edit([=](Case& c) {
      c.attributes.set("opset", later);
      if (named && c.attributes.find("mode")) c.attributes.set("mode", name_of(mode, later));
    });
  }
  steps.edit([=](Case& c) { c.attributes.set("mode", name_of(Mode::kLinear, opset)); });
  steps.edit([](Case& c) { c.attributes.set("padding_mode", "zeros"); });
  for (const int64_t align : {0, 1}) {
    steps.edit([=](Case& c) { c.attributes.set("align_corners", align); });
  }
  const bool move_channels = problem.nhwc && problem.x.rank() > 2;
  steps.edit([=](Case& c) {
    Tensor& x = c.inputs[kX];
    c.attributes.erase("layout");
    if (move_channels) x = with_axis_moved(x, x.rank() - 1, 1);
  });
}

void simplify_shapes(const Problem& problem, Steps& steps) {
  const size_t x_rank = problem.x.rank();
  const size_t grid_rank = problem.grid.rank();
  const bool same_batch = x_rank > 0 && grid_rank > 0 && !problem.bad_batch;
  if (same_batch) steps.slices({kX, kGrid}, 0);
  for (size_t axis = same_batch ? 1 : 0; axis < grid_rank; ++axis) {
    if (axis + 1 < grid_rank || problem.bad_grid_shape) steps.slices({kGrid}, axis);
  }
  const bool regular = !problem.bad_rank && !problem.bad_grid_shape;
  for (size_t axis = 0; regular && problem.spatial_rank > 1 && axis < problem.spatial_rank;
       ++axis) {
    steps.edit([=](Case& c) { drop_spatial_axis(c, axis); });
    if (!problem.samples() || problem.points == 1) continue;
    steps.edit([=](Case& c) {
      flatten_points(c);
      drop_spatial_axis(c, axis);
    });
  }
  for (size_t axis = 0; problem.samples() && axis < problem.spatial_rank; ++axis) {
    for (const int64_t length : {1, 2, 3, 4, 6}) {
      if (length < problem.extent(axis)) steps.edit([=](Case& c) { crop(c, axis, length); });
    }
  }
  for (size_t axis = same_batch ? 1 : 0; axis < x_rank; ++axis) steps.slices({kX}, axis);
  if (problem.bad_rank) {
    steps.drop_axes(kX);
    steps.drop_axes(kGrid);
  }
}

}  // namespace

std::vector<Step> Sampling::simplify(const Case& c) const {
  const Problem problem(c);
  Steps steps(c);
  simplify_shapes(problem, steps);
  simplify_attributes(problem, steps);
  for (const DType dtype : {DType::kFloat32, DType::kFloat16}) {
    steps.edit([=](Case& s) {
      for (Tensor& tensor : s.inputs) tensor = converted(tensor, dtype);
    });
  }
  for (const size_t input : {kX, kGrid}) {
    steps.dtype(input);
    steps.arrangement(input);
  }
  steps.values(kGrid);
  steps.values(kX);
  return steps.take();
}

std::optional<Case> GridSample::isolated(const Case& c, ElementRef wrong) const {
  const int64_t element = wrong.index;
  const Problem problem(c);
  if (!problem.samples() || element >= count_of(problem.output_shape())) return std::nullopt;
  const int64_t point = problem.point_of(element);
  const auto rank = static_cast<int64_t>(problem.spatial_rank);
  Dims one_point(problem.grid.rank(), 1);
  one_point.back() = rank;
  const Tensor channel = sliced(problem.x, problem.channel_axis(), problem.channel_of(element), 1);
  return Case{c.op,
              c.attributes,
              {sliced(channel, 0, point / problem.points, 1),
               refilled(describe(problem.grid.dtype, one_point), problem.grid,
                        [&](int64_t flat) { return point * rank + flat; })}};
}

std::optional<Case> Sampling::redraw(const Case& c, Choices& choices) const {
  const Problem problem(c);
  if (!problem.samples() || count_of(problem.grid.shape) > kMaxRedrawn) return std::nullopt;
  Case other = c.bare();
  Tensor& x = other.inputs[kX];
  const bool grow = count_of(x.shape) <= 64 && !choices.one_in(4);
  for (size_t axis = 0; axis < problem.spatial_rank; ++axis) {
    // Cubic needs 4 pixels to keep its taps inside the image.
    const int64_t wanted = choices.between(problem.mode == Mode::kCubic ? 4 : 2, 6);
    const int64_t extent = std::max(problem.extent(axis), grow ? wanted : 0);
    if (extent != problem.extent(axis)) x = sliced(x, problem.x_axis(axis), 0, extent);
    if (choices.one_in(3)) continue;
    const Spread spread = choices.pick({Spread::kInside, Spread::kLattice, Spread::kEdges});
    move_coordinates(other.inputs[kGrid], axis, [&](double) {
      if (choices.one_in(2)) return (choices.unit() - 0.5) / 2;
      return draw_coordinate(choices, spread, extent, problem.align, problem.grid.dtype);
    });
  }
  draw_data(choices, x);
  return other;
}

}  // namespace tensorvet::grid_sample
