// Validates a GridSample call. The CPU and CUDA both start here, so they give the same errors.
#include "common/problem.hpp"

#include <algorithm>
#include <array>
#include <optional>

#include "common/checks.hpp"

namespace tensorvet::reference {
namespace {

constexpr int kMaxRank = kMaxSpatialRank + 2;
// Leaves room in int64 for a position two extents past the edge. Only a stride of 0 gets here.
constexpr int64_t kMaxExtent = int64_t{1} << 61;
constexpr std::string_view kX = "grid_sample: x";
constexpr std::string_view kGrid = "grid_sample: grid";
constexpr std::string_view kOutput = "grid_sample: the output";
constexpr std::string_view kUpstream = "grid_sample_backward: grad_output";

using Axes = std::array<int64_t, kMaxRank>;

std::optional<Scalar> scalar_of(DLDataType dtype) {
  struct Row {
    int code;
    int bits;
    Scalar scalar;
  };
  static constexpr Row kRows[] = {
      {kDLFloat, 32, Scalar::kFloat32},   {kDLFloat, 64, Scalar::kFloat64},
      {kDLFloat, 16, Scalar::kFloat16},   {kDLBfloat, 16, Scalar::kBfloat16},
      {kDLInt, 8, Scalar::kInt8},         {kDLInt, 16, Scalar::kInt16},
      {kDLInt, 32, Scalar::kInt32},       {kDLInt, 64, Scalar::kInt64},
      {kDLUInt, 8, Scalar::kUint8},       {kDLUInt, 16, Scalar::kUint16},
      {kDLUInt, 32, Scalar::kUint32},     {kDLUInt, 64, Scalar::kUint64},
      {kDLComplex, 64, Scalar::kFloat32}, {kDLComplex, 128, Scalar::kFloat64},
      {kDLBool, 8, Scalar::kBool}};
  for (const Row& row : kRows) {
    if (row.code == dtype.code && row.bits == dtype.bits && dtype.lanes == 1) return row.scalar;
  }
  return std::nullopt;
}

int channel_axis(const DLTensor& x, Layout layout) {
  return layout == Layout::kNchw ? 1 : x.ndim - 1;
}

int first_spatial_axis(Layout layout) { return layout == Layout::kNchw ? 2 : 1; }

// The rules of the operator.
Status check_inputs(const DLTensor& x, const DLTensor& grid, Layout layout) {
  if (x.ndim < 3) {
    return rejected(TENSORVET_ERROR_RANK, kX, " has rank ", x.ndim,
                    ", but needs at least 3: batch, channels and a spatial axis");
  }
  if (grid.ndim != x.ndim) {
    return rejected(TENSORVET_ERROR_RANK, kGrid, " has rank ", grid.ndim, ", but x has ", x.ndim);
  }
  int64_t x_count = 0;
  int64_t grid_count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements(kX, x, x_count));
  TENSORVET_RETURN_IF_FAILED(count_elements(kGrid, grid, grid_count));
  const int rank = x.ndim - 2;
  if (grid.shape[rank + 1] != rank) {
    return rejected(TENSORVET_ERROR_SHAPE, kGrid, " has shape ", shape_of(grid), ", and its axis ",
                    rank + 1, " holds ", grid.shape[rank + 1],
                    " coordinates, but x has spatial rank ", rank);
  }
  if (grid.shape[0] != x.shape[0]) {
    return rejected(TENSORVET_ERROR_SHAPE, kGrid, " has a batch of ", grid.shape[0],
                    " on axis 0, but x has ", x.shape[0]);
  }
  if ((grid.dtype.code != kDLFloat && grid.dtype.code != kDLBfloat) || !scalar_of(grid.dtype)) {
    return rejected(TENSORVET_ERROR_DTYPE, kGrid, " has dtype ", grid.dtype,
                    ", but must be float16, bfloat16, float32 or float64");
  }
  if (grid_count == 0 || x.shape[channel_axis(x, layout)] == 0) return {};
  for (int axis = first_spatial_axis(layout); axis < first_spatial_axis(layout) + rank; ++axis) {
    if (x.shape[axis] != 0) continue;
    return rejected(TENSORVET_ERROR_EMPTY_INPUT, kX, " has shape ", shape_of(x),
                    ", and its spatial axis ", axis, " is empty; there is nothing to sample");
  }
  return {};
}

// The limits of this library come after the rules, so that invalid input is always rejected.
Status infer_shape(const DLTensor& x, const DLTensor& grid, Layout layout, Axes& shape,
                   int64_t& count) {
  TENSORVET_RETURN_IF_FAILED(check_inputs(x, grid, layout));
  if (x.ndim > kMaxRank) {
    return unsupported(kX, " has spatial rank ", x.ndim - 2, "; the limit is ", kMaxSpatialRank);
  }
  if (!scalar_of(x.dtype)) return unsupported(kX, " has dtype ", x.dtype);

  shape[0] = x.shape[0];
  shape[channel_axis(x, layout)] = x.shape[channel_axis(x, layout)];
  std::copy_n(grid.shape + 1, x.ndim - 2, shape.begin() + first_spatial_axis(layout));
  return count_elements(kOutput, {.ndim = x.ndim, .shape = shape.data()}, count);
}

// For a tensor that is not empty.
Axes strides_of(const DLTensor& tensor, int components) {
  Axes strides{};
  int64_t dense = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    if (tensor.shape[axis] == 1) continue;
    strides[axis] = (tensor.strides != nullptr ? tensor.strides[axis] : dense) * components;
    dense *= tensor.shape[axis];
  }
  return strides;
}

// For a call whose output has `count` elements, and more than none.
Status read_inputs(const DLTensor& x, const DLTensor& grid, int64_t count, DLDeviceType device,
                   Problem& problem) {
  const Layout layout = problem.attributes.layout;
  TENSORVET_RETURN_IF_FAILED(check_memory(kX, x, device));
  TENSORVET_RETURN_IF_FAILED(check_memory(kGrid, grid, device));
  if (std::ranges::max(shape_of(x)) > kMaxExtent) {
    return unsupported(kX, " has shape ", shape_of(x), "; the limit of an extent is 2^61");
  }

  problem.batch = x.shape[0];
  problem.channels = x.shape[channel_axis(x, layout)];
  problem.points = count / problem.batch / problem.channels;
  problem.rank = x.ndim - 2;

  problem.x = first_element(x);
  problem.scalar = *scalar_of(x.dtype);
  problem.components = x.dtype.code == kDLComplex ? 2 : 1;
  const Axes x_strides = strides_of(x, problem.components);
  problem.x_batch_stride = x_strides[0];
  problem.x_channel_stride = x_strides[channel_axis(x, layout)];

  problem.grid = first_element(grid);
  problem.grid_scalar = *scalar_of(grid.dtype);
  const Axes grid_strides = strides_of(grid, 1);
  problem.grid_batch_stride = grid_strides[0];
  problem.grid_coordinate_stride = grid_strides[grid.ndim - 1];

  for (int i = 0; i < problem.rank; ++i) {
    const int axis = first_spatial_axis(layout) + problem.rank - 1 - i;
    problem.extent[i] = x.shape[axis];
    problem.x_stride[i] = x_strides[axis];
    problem.grid_points.add_outer_axis(grid.shape[problem.rank - i],
                                       grid_strides[problem.rank - i]);
  }
  return {};
}

// `count` is that of grad_output.
Status check_upstream(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                      Layout layout, int64_t& count) {
  Axes axes{};
  TENSORVET_RETURN_IF_FAILED(infer_shape(x, grid, layout, axes, count));
  const Shape shape = Shape(axes).first(x.ndim);
  if (grad_output.ndim != x.ndim || !std::ranges::equal(shape, shape_of(grad_output))) {
    const Shape given{grad_output.shape, static_cast<size_t>(std::max(grad_output.ndim, 0))};
    return rejected(TENSORVET_ERROR_SHAPE, kUpstream, " has shape ", given,
                    ", but the output has shape ", shape);
  }
  if (x.dtype.code != kDLFloat && x.dtype.code != kDLBfloat) {
    return rejected(TENSORVET_ERROR_DTYPE, "grid_sample_backward: x has dtype ", x.dtype,
                    ", but must be float16, bfloat16, float32 or float64");
  }
  if (scalar_of(grad_output.dtype) != scalar_of(x.dtype) ||
      grad_output.dtype.code != x.dtype.code) {
    return rejected(TENSORVET_ERROR_DTYPE, kUpstream, " has dtype ", grad_output.dtype,
                    ", but x has ", x.dtype);
  }
  return {};
}

// A dense gradient of `input`.
Status check_gradient(std::string_view subject, const DLTensor& gradient, const DLTensor& input,
                      DLDeviceType device, int64_t& bytes) {
  TENSORVET_RETURN_IF_FAILED(check_output(subject, gradient, shape_of(input), input.dtype, device));
  TENSORVET_RETURN_IF_FAILED(count_elements(subject, gradient, bytes));
  bytes *= input.dtype.bits / 8;
  return {};
}

}  // namespace

Status grid_sample_shape(const DLTensor& x, const DLTensor& grid,
                         const GridSampleAttributes& attributes, std::vector<int64_t>& shape) {
  Axes axes{};
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(infer_shape(x, grid, attributes.layout, axes, count));
  shape.assign(axes.begin(), axes.begin() + x.ndim);
  return {};
}

bool suits_float_kernel(const Problem& problem) {
  return (problem.rank == 2 || problem.rank == 3) && problem.components == 1 &&
         problem.grid_scalar != Scalar::kFloat64 && std::ranges::max(problem.extent) <= 1 << 22;
}

Status make_problem(const DLTensor& x, const DLTensor& grid, const GridSampleAttributes& attributes,
                    const DLTensor& output, DLDeviceType device, Problem& problem) {
  const Layout layout = attributes.layout;
  Axes shape{};
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(infer_shape(x, grid, layout, shape, count));
  TENSORVET_RETURN_IF_FAILED(
      check_output(kOutput, output, Shape(shape).first(x.ndim), x.dtype, device));
  problem = {.attributes = attributes};
  if (count == 0) return {};
  TENSORVET_RETURN_IF_FAILED(read_inputs(x, grid, count, device, problem));

  const bool planar = layout == Layout::kNchw;
  problem.output = first_element(output);
  problem.output_batch_stride = problem.channels * problem.points * problem.components;
  problem.output_channel_stride = (planar ? problem.points : 1) * problem.components;
  problem.output_point_stride = (planar ? 1 : problem.channels) * problem.components;
  return {};
}

Status check_backward(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                      const GridSampleAttributes& attributes) {
  int64_t count = 0;
  return check_upstream(x, grid, grad_output, attributes.layout, count);
}

Status make_gradients(const DLTensor& x, const DLTensor& grid, const DLTensor& grad_output,
                      const GridSampleAttributes& attributes, const DLTensor& grad_x,
                      const DLTensor& grad_grid, DLDeviceType device, Gradients& gradients) {
  const Layout layout = attributes.layout;
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(check_upstream(x, grid, grad_output, layout, count));
  gradients = {.forward = {.attributes = attributes}};
  TENSORVET_RETURN_IF_FAILED(
      check_gradient("grid_sample_backward: grad_x", grad_x, x, device, gradients.grad_x_bytes));
  TENSORVET_RETURN_IF_FAILED(check_gradient("grid_sample_backward: grad_grid", grad_grid, grid,
                                            device, gradients.grad_grid_bytes));
  if (gradients.grad_x_bytes != 0) gradients.sums = gradients.grad_x = first_element(grad_x);
  if (gradients.grad_grid_bytes != 0) gradients.grad_grid = first_element(grad_grid);
  if (count == 0) return {};
  Problem& problem = gradients.forward;
  TENSORVET_RETURN_IF_FAILED(read_inputs(x, grid, count, device, problem));
  TENSORVET_RETURN_IF_FAILED(check_memory(kUpstream, grad_output, device));

  const Axes strides = strides_of(grad_output, 1);
  gradients.upstream = first_element(grad_output);
  gradients.upstream_batch_stride = strides[0];
  gradients.upstream_channel_stride = strides[channel_axis(x, layout)];
  gradients.plane = 1;
  for (int i = 0; i < problem.rank; ++i) {
    const int axis = first_spatial_axis(layout) + problem.rank - 1 - i;
    gradients.upstream_points.add_outer_axis(grad_output.shape[axis], strides[axis]);
    gradients.plane *= problem.extent[i];
  }
  gradients.channel_stride = layout == Layout::kNchw ? gradients.plane : 1;
  gradients.pixel_stride = layout == Layout::kNchw ? 1 : problem.channels;
  return {};
}

}  // namespace tensorvet::reference
