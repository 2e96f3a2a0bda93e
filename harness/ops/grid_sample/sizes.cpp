#include <algorithm>

#include "ops/grid_sample/operation.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr size_t kNamedAxes = 3;

/// Where a size stands in x and in the grid.
struct SizePlace {
  std::optional<size_t> in_x;
  std::optional<size_t> in_grid;
};

SizePlace place_of(const Problem& problem, size_t which) {
  if (which == 0) return {0, 0};
  if (which == 1) return {problem.channel_axis(), {}};
  const size_t from_inside = (which - 2) % kNamedAxes;
  if (from_inside >= problem.spatial_rank) return {};
  const size_t spatial = problem.spatial_rank - 1 - from_inside;
  if (which < 2 + kNamedAxes) return {problem.x_axis(spatial), {}};
  return {{}, spatial + 1};
}

}  // namespace

std::vector<std::string_view> Sampling::size_names() const {
  return {"batch", "channels",     "width",         "height",
          "depth", "output_width", "output_height", "output_depth"};
}

Dims Sampling::sizes_of(const Case& c) const {
  const Problem problem(c);
  Dims sizes(2 + 2 * kNamedAxes, 1);
  for (size_t i = 0; i < sizes.size() && !problem.bad_rank; ++i) {
    const SizePlace place = place_of(problem, i);
    if (place.in_x) sizes[i] = problem.x.shape[*place.in_x];
    if (!place.in_grid) continue;
    // An invalid case can have two batches.
    const int64_t in_grid = problem.grid.shape[*place.in_grid];
    sizes[i] = place.in_x ? std::min(sizes[i], in_grid) : in_grid;
  }
  return sizes;
}

std::optional<Case> Sampling::resized(const Case& c, size_t which, int64_t size) const {
  const Problem problem(c);
  if (!problem.samples()) return std::nullopt;
  const SizePlace place = place_of(problem, which);
  if (!place.in_x && !place.in_grid) return std::nullopt;
  Case other = c.bare();
  if (place.in_x) other.inputs[0] = sliced(problem.x, *place.in_x, 0, size);
  if (place.in_grid) other.inputs[1] = sliced(problem.grid, *place.in_grid, 0, size);
  return other;
}

}  // namespace tensorvet::grid_sample
