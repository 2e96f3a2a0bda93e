#include "ops/grid_sample_backward/features.hpp"

#include <cmath>

namespace tensorvet::grid_sample_backward {
namespace {

/// Only so many of a case's first points are read for features.
constexpr int64_t kMaxPointsMarked = 64;

double position_along(const Problem& problem, const grid_sample::Coordinates& point, size_t axis) {
  return grid_sample::position_of(point[axis], problem.extent(axis), problem.align);
}

void mark_centres(const Problem& problem, const grid_sample::Coordinates& point, FeatureSet& set) {
  for (size_t axis = 0; axis < problem.spatial_rank && problem.mode != Mode::kNearest; ++axis) {
    const double position = position_along(problem, point, axis);
    if (!(std::fabs(point[axis]) <= 3) || position != std::floor(position)) continue;
    // On an edge pixel, a tap in the padding has no weight, but it has a slope and an address.
    if (position == 0 || position == static_cast<double>(problem.extent(axis) - 1)) {
      set[grid_sample::bits().padded] = true;
    }
    const bool moves = problem.extent(axis) > 1 || !problem.align;
    if (moves && problem.mode == Mode::kLinear) set[bits().kink] = true;
  }
}

void mark_points(const Problem& problem, std::optional<int64_t> only, FeatureSet& set) {
  const int64_t first = only.value_or(0);
  const int64_t end = only ? first + 1 : std::min(problem.batch * problem.points, kMaxPointsMarked);
  grid_sample::Coordinates before{};
  for (int64_t i = first; i < end; ++i) {
    const grid_sample::Coordinates point = problem.coordinates(i);
    mark_centres(problem, point, set);
    const std::span used(point.data(), problem.spatial_rank);
    if (std::ranges::any_of(used, [](double g) { return g != 0; })) set[bits().off_centre] = true;
    bool near = i > first && i % problem.points != 0;
    for (size_t axis = 0; near && axis < problem.spatial_rank; ++axis) {
      near = std::fabs(position_along(problem, point, axis) -
                       position_along(problem, before, axis)) < 1;
    }
    if (near) set[bits().crowded] = true;
    before = point;
  }
}

}  // namespace

FeatureList Features::of_forward() {
  FeatureList list;
  for (Feature feature : grid_sample::bits().list.items()) {
    feature.rule = carried(feature.rule);
    list.add(std::move(feature));
  }
  return list;
}

const Features& bits() {
  static const Features features;
  return features;
}

FeatureSet GridSampleBackward::features(const Case& c, std::optional<ElementRef> element) const {
  const grid_sample::Features& forward = grid_sample::bits();
  const Problem problem(c);
  // An element of grad_grid comes from one point, and one of grad_x from any.
  std::optional<int64_t> point;
  if (element && element->output == 1 && problem.samples() &&
      element->index < count_of(problem.grid.shape)) {
    point = element->index / static_cast<int64_t>(problem.spatial_rank);
  }
  FeatureSet set = point ? grid_sample::features_of(c, problem.element_of(*point, 0))
                         : grid_sample::features_of(c);
  const auto replace = [&](size_t from, size_t to) { set.reset(from).set(to); };
  const Tensor& upstream = c.inputs[kUpstream];
  if (bits().storage.mark(upstream, set)) replace(forward.dense, forward.strided);
  if (!has_canonical_strides(upstream)) replace(forward.canonical, forward.not_canonical);
  if (problem.well_formed() && has_bad_upstream(problem, c)) {
    set[bits().bad_upstream] = true;
    replace(forward.valid, forward.not_valid);
  } else if (problem.samples()) {
    set[bits().sloped] = problem.mode != Mode::kNearest;
    mark_points(problem, point, set);
  }
  return set;
}

}  // namespace tensorvet::grid_sample_backward
