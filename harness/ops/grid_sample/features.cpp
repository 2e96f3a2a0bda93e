#include "ops/grid_sample/features.hpp"

#include <algorithm>
#include <cmath>

#include "ops/grid_sample/axis.hpp"

namespace tensorvet::grid_sample {
namespace {

/// With more points than this, only the first and the last ones are read for features.
constexpr int64_t kMaxPointsRead = 512;

void mark_coordinate(const Problem& problem, int64_t extent, double g, FeatureSet& set) {
  const Features& bit = bits();
  const double position = position_of(g, extent, problem.align);
  const auto last = static_cast<double>(extent - 1);
  const double fraction = position - std::floor(position);
  // How far a position can go from the edge pixels' centres before a tap with weight is padding.
  double margin = problem.mode == Mode::kNearest ? 0.4999 : 0;
  if (problem.mode == Mode::kCubic && fraction != 0) margin = -1;
  // A NaN counts as all of these: it can end up anywhere.
  const bool padded = !(position >= -margin && position <= last + margin);
  const bool outside = !(std::fabs(g) <= 1);
  const bool tie = problem.mode == Mode::kNearest && fraction == 0.5;
  const bool reflected = problem.padding == Padding::kReflection && (padded || outside);
  if (padded || outside) set[bit.padded] = true;
  if (outside) set[bit.outside] = true;
  if (!(std::fabs(g) <= 3)) set[bit.distant] = true;
  if (!((std::fabs(g) - 1) * static_cast<double>(extent) <= 0x1p21)) set[bit.far] = true;
  if (!(std::fabs(g) <= 3) && Axis<Number>::overflows(Arithmetic(problem), extent, g)) {
    set[bit.non_finite_point] = set[bit.far] = true;
  }
  if (tie) set[bit.tie] = true;
  if (reflected) set[bit.reflected] = true;
  if (reflected && tie) set[bit.reflected_tie] = true;
  if (outside && problem.mode == Mode::kCubic && problem.padding == Padding::kBorder) {
    set[bit.cubic_border] = true;
  }
}

void mark_point(const Problem& problem, int64_t point, FeatureSet& set) {
  const auto coordinates = problem.coordinates(point);
  for (size_t axis = 0; axis < problem.spatial_rank; ++axis) {
    mark_coordinate(problem, problem.extent(axis), coordinates[axis], set);
  }
}

bool has_non_finite(const Tensor& x) {
  const DType component = component_of(x.dtype);
  if (!is_float(component)) return false;
  const auto count = static_cast<int64_t>(x.data.size() / size_of(component));
  for (int64_t i = 0; i < count; ++i) {
    if (!std::isfinite(load<double>(component, x.data.data(), i))) return true;
  }
  return false;
}

void mark_samples(const Problem& problem, std::optional<int64_t> element, FeatureSet& set) {
  set[bits().non_finite_pixel] = has_non_finite(problem.x);
  set[bits().integer_blend] = is_integer(problem.x.dtype) && problem.mode != Mode::kNearest;
  if (element) return mark_point(problem, problem.point_of(*element), set);
  const int64_t count = problem.batch * problem.points;
  for (int64_t i = 0; i < std::min(count, kMaxPointsRead); ++i) {
    const bool from_end = count > kMaxPointsRead && i % 2 == 1;
    mark_point(problem, from_end ? count - (i + 1) / 2 : i, set);
  }
}

void mark_sizes(const Problem& problem, FeatureSet& set) {
  const Features& bit = bits();
  double plane = 1;
  for (size_t axis = 0; axis < problem.spatial_rank; ++axis) {
    plane *= static_cast<double>(problem.extent(axis));
    if (problem.extent(axis) == 1) set[bit.unit_extent] = true;
    if (problem.extent(axis) > 256) set[bit.long_axis] = true;
  }
  set[bit.big_plane] = plane > 0x1p15;
  set[bit.batches] = problem.batch > 1;
  set[bit.huge_batch] = problem.batch > 255;
  set[bit.channels] = problem.channels > 1;
  set[bit.many_channels] = problem.channels > 7;
  set[bit.points] = problem.points > 1;
  set[bit.many_points] = problem.points > 7;
  set[bit.several_outputs] = set[bit.batches] || set[bit.channels] || set[bit.points];
  set[bit.huge_points] = problem.points > 4096;
  set[problem.spatial_rank == 1 ? bit.one_axis : bit.several_axes] = true;
  set[bit.many_axes] = problem.spatial_rank > 2;
}

void mark_validity(const Problem& problem, FeatureSet& set) {
  const Features& bit = bits();
  const bool empty_output = !problem.bad_rank && problem.empty_output();
  set[bit.bad_rank] = problem.bad_rank;
  set[bit.bad_grid_shape] = problem.bad_grid_shape && !problem.bad_rank;
  set[bit.bad_batch] = problem.bad_batch;
  set[bit.bad_grid_dtype] = problem.bad_grid_dtype;
  set[bit.bad_attribute] = problem.bad_attribute;
  set[bit.empty_input] = problem.empty_image && !empty_output;
  set[bit.empty_both] = problem.empty_image && empty_output;
  set[bit.empty_output] = empty_output;
  set[bit.odd_align] = problem.odd_align;
  set[bit.odd_opset16_rank] = problem.odd_opset16_rank && !problem.bad_rank;
  set[bit.early_bfloat16] = problem.early_bfloat16;
  set[problem.well_formed() && !set[bit.empty_input] ? bit.valid : bit.not_valid] = true;
}

void mark_attributes(const Case& c, const Problem& problem, FeatureSet& set) {
  const Features& bit = bits();
  set[problem.bad_mode ? bit.other_mode : bit.of(problem.mode)] = true;
  set[problem.bad_padding ? bit.other_padding : bit.of(problem.padding)] = true;
  set[problem.align ? bit.aligned : bit.unaligned] = true;
  set[bit.other_layout] = problem.bad_layout;
  if (!problem.bad_layout) set[problem.nhwc ? bit.nhwc : bit.nchw] = true;
  set[bit.omitted] = !c.attributes.find("mode") || !c.attributes.find("padding_mode") ||
                     !c.attributes.find("align_corners");
  set[bit.before_20] = problem.opset < 20;
  set[bit.before_22] = problem.opset < 22;
  set[bit.of_opset(problem.opset)] = true;
}

void mark_tensors(const Tensor& x, const Tensor& grid, FeatureSet& set) {
  const Features& bit = bits();
  const bool x_strided = bit.x_storage.mark(x, set);
  const bool grid_strided = bit.grid_storage.mark(grid, set);
  set[x_strided || grid_strided ? bit.strided : bit.dense] = true;
  const bool canonical = has_canonical_strides(x) && has_canonical_strides(grid);
  set[canonical ? bit.canonical : bit.not_canonical] = true;
  bit.rank.mark(x.rank(), set);
  mark_dtypes(x.dtype, grid.dtype, set);
}

}  // namespace

void mark_dtypes(DType x, DType grid, FeatureSet& set) {
  const Features& bit = bits();
  bit.x_type.mark(x, set);
  set[bit.dtype + static_cast<size_t>(x)] = true;
  set[bit.other_grid_dtype] = !is_float(grid);
  if (!is_float(grid)) return;
  set[bit.grid_dtype + static_cast<size_t>(grid) - static_cast<size_t>(DType::kFloat16)] = true;
  set[bit.grid_half] = is_half(grid);
  set[bit.grid_double] = grid == DType::kFloat64;
  set[x == grid ? bit.same : bit.mixed] = true;
}

const Features& bits() {
  static const Features features;
  return features;
}

FeatureSet features_of(const Case& c, std::optional<int64_t> element) {
  const Problem problem(c);
  FeatureSet set;
  mark_validity(problem, set);
  mark_attributes(c, problem, set);
  mark_tensors(problem.x, problem.grid, set);
  if (!problem.bad_rank) mark_sizes(problem, set);
  if (!problem.samples()) return set;
  // A case file may expect another shape than the oracle does.
  if (element >= problem.batch * problem.channels * problem.points) element.reset();
  mark_samples(problem, element, set);
  return set;
}

}  // namespace tensorvet::grid_sample
