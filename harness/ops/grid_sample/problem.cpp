#include "ops/grid_sample/problem.hpp"

#include <algorithm>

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

Problem::Problem(const Case& c) : x(c.inputs[0]), grid(c.inputs[1]) {
  using namespace std::string_view_literals;
  // One pass, and literals that compare inline: every step of a case's life starts here.
  std::optional<std::string_view> mode_name;
  std::string_view padding_name = "zeros";
  std::string_view layout = "nchw";
  int64_t align_corners = 0;
  for (const Attribute& attribute : c.attributes.items()) {
    const std::string_view name = attribute.name;
    if (name == "opset"sv) opset = attribute.integer;
    if (name == "align_corners"sv) align_corners = attribute.integer;
    if (!attribute.text) continue;
    if (name == "mode"sv) mode_name = *attribute.text;
    if (name == "padding_mode"sv) padding_name = *attribute.text;
    if (name == "layout"sv) layout = *attribute.text;
  }
  const bool old = opset < 20;
  if (mode_name == "nearest"sv) {
    mode = Mode::kNearest;
  } else if (old ? mode_name == "bicubic"sv : mode_name == "cubic"sv) {
    mode = Mode::kCubic;
  } else if (mode_name) {
    bad_mode = old ? mode_name != "bilinear"sv : mode_name != "linear"sv;
  }
  if (padding_name == "border"sv) {
    padding = Padding::kBorder;
  } else if (padding_name == "reflection"sv) {
    padding = Padding::kReflection;
  } else {
    bad_padding = padding_name != "zeros"sv;
  }
  nhwc = layout == "nhwc"sv;
  align = align_corners != 0;

  bad_layout = !nhwc && layout != "nchw"sv;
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
  Dims shape = grid.shape;
  shape.back() = channels;
  if (!nhwc) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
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
