#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample {

std::string_view name_of(Mode mode, int64_t opset) {
  if (mode == Mode::kNearest) return "nearest";
  if (mode == Mode::kLinear) return opset < 20 ? "bilinear" : "linear";
  return opset < 20 ? "bicubic" : "cubic";
}

std::string_view name_of(Padding padding) {
  if (padding == Padding::kZeros) return "zeros";
  return padding == Padding::kBorder ? "border" : "reflection";
}

Problem::Problem(const Case& c)
    : x(c.inputs[0]), grid(c.inputs[1]), opset(c.attributes.integer("opset", 22)) {
  const std::string_view layout = c.attributes.text("layout", "nchw");
  const std::string_view mode_name = c.attributes.text("mode", name_of(mode, opset));
  const std::string_view padding_name = c.attributes.text("padding_mode", name_of(padding));
  const int64_t align_corners = c.attributes.integer("align_corners", 0);
  for (const Mode other : {Mode::kNearest, Mode::kCubic}) {
    if (mode_name == name_of(other, opset)) mode = other;
  }
  for (const Padding other : {Padding::kBorder, Padding::kReflection}) {
    if (padding_name == name_of(other)) padding = other;
  }
  nhwc = layout == "nhwc";
  align = align_corners != 0;

  bad_layout = !nhwc && layout != "nchw";
  bad_mode = mode_name != name_of(mode, opset);
  bad_padding = padding_name != name_of(padding);
  bad_attribute = bad_layout || bad_mode || bad_padding || opset < 16;
  bad_grid_dtype = !is_float(grid.dtype);
  bad_rank = x.rank() < 3 || x.rank() != grid.rank();
  bad_batch = x.rank() > 0 && grid.rank() > 0 && x.shape[0] != grid.shape[0];
  bad_grid_shape = grid.rank() > 0 && grid.shape.back() != static_cast<int64_t>(x.rank()) - 2;
  odd_align = align && align_corners != 1;
  odd_opset16_rank = opset < 20 && (x.rank() != 4 || grid.rank() != 4);
  early_bfloat16 = opset < 22 && (x.dtype == DType::kBFloat16 || grid.dtype == DType::kBFloat16);
  if (bad_rank) return;

  spatial_rank = x.rank() - 2;
  batch = x.shape[0];
  channels = x.shape[channel_axis()];
  // An empty grid may have other extents whose product passes int64, so this saturates.
  points = 1;
  for (size_t axis = 0; axis < spatial_rank; ++axis) {
    if (__builtin_mul_overflow(points, grid.shape[axis + 1], &points)) points = INT64_MAX;
    empty_image |= extent(axis) == 0;
  }
}

Dims Problem::output_shape() const {
  Dims shape(grid.shape.begin(), grid.shape.end() - 1);
  shape.insert(nhwc ? shape.end() : shape.begin() + 1, channels);
  return shape;
}

Coordinates Problem::coordinates(int64_t point) const {
  Coordinates coordinates{};
  const int64_t first = grid.locate(point * static_cast<int64_t>(spatial_rank));
  for (size_t i = 0; i < spatial_rank; ++i) {
    coordinates[spatial_rank - 1 - i] =
        grid.at<double>(first + static_cast<int64_t>(i) * grid.strides.back());
  }
  if (departure && departure->move) departure->move(coordinates);
  return coordinates;
}

}  // namespace tensorvet::grid_sample
