// The gradients of linear sampling along one axis, with zero padding.
#include <algorithm>
#include <cmath>
#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

static void backward(const Call& call) {
  const DLTensor &x = call.input(0), &grid = call.input(1);
  const int64_t batch = x.shape[0], channels = x.shape[1], n = x.shape[2], points = grid.shape[1];
  if (n == 0) throw Rejected("there is nothing to sample");
  auto* grad_x = data<float>(call.output(x.dtype, shape(x)));
  auto* grad_grid = data<float>(call.output(grid.dtype, shape(grid)));
  std::fill_n(grad_x, batch * channels * n, 0.0F);
  const double scale = static_cast<double>(n - (call.integer("align_corners") != 0)) / 2;
  for (int64_t point = 0; point < batch * points; ++point) {
    const double position = data<float>(grid)[point] * scale + static_cast<double>(n - 1) / 2;
    double slope = 0;
    for (const double tap : {std::floor(position), std::floor(position) + 1}) {
      if (!(tap >= 0 && tap < static_cast<double>(n))) continue;
      for (int64_t plane = point / points * channels, c = 0; c < channels; ++c, ++plane) {
        const double given = data<float>(call.input(2))[plane * points + point % points];
        const int64_t pixel = plane * n + static_cast<int64_t>(tap);
        grad_x[pixel] += static_cast<float>(given * (1 - std::fabs(position - tap)));
        slope += given * data<float>(x)[pixel] * (tap > position ? 1 : -1);
      }
    }
    grad_grid[point] = static_cast<float>(slope * scale);
  }
}

TENSORVET_PLUGIN("linear", plugin) {
  const char* op = "grid_sample_backward";
  plugin.supports(op, {{"dtype", "float32"}, {"grid_dtype", "float32"}, {"rank", "3"}});
  plugin.supports(op, {{"layout", "nchw"}, {"strided", "no"}, {"valid", "yes"}});
  plugin.supports(op, {{"mode", "linear"}, {"padding_mode", "zeros"}});
  plugin.grid_sample_backward(backward);
}
