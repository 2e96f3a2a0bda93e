#include "sampler.hpp"

#include <cmath>
#include <stdexcept>

namespace {

double position(double g, int64_t extent, bool align_corners) {
  const auto n = static_cast<double>(extent);
  return align_corners ? (g + 1) * (n - 1) / 2 : ((g + 1) * n - 1) / 2;
}

double blend(const float* image, int64_t height, int64_t width, double row, double column) {
  // Written so that a NaN takes this way out too.
  if (!(row > -1 && row < height && column > -1 && column < width)) return 0;
  const auto top = static_cast<int64_t>(std::floor(row));
  const auto left = static_cast<int64_t>(std::floor(column));
  double sum = 0;
  for (int64_t i = top; i <= top + 1; ++i) {
    for (int64_t j = left; j <= left + 1; ++j) {
      if (i < 0 || i >= height || j < 0 || j >= width) continue;
      sum += (1 - std::fabs(row - i)) * (1 - std::fabs(column - j)) * image[i * width + j];
    }
  }
  return sum;
}

}  // namespace

Shape sampled_shape(const Shape& x, const Shape& grid) {
  if (x.size() != 4 || grid.size() != 4) throw std::invalid_argument("both ranks must be 4");
  if (grid[0] != x[0] || grid[3] != 2) throw std::invalid_argument("the grid does not fit x");
  if (x[2] == 0 || x[3] == 0) throw std::invalid_argument("the image is empty");
  return {x[0], x[1], grid[1], grid[2]};
}

void sample(const float* x, const Shape& x_shape, const float* grid, const Shape& grid_shape,
            bool align_corners, float* y) {
  const int64_t height = x_shape[2];
  const int64_t width = x_shape[3];
  const int64_t points = grid_shape[1] * grid_shape[2];
  for (int64_t image = 0; image < x_shape[0] * x_shape[1]; ++image) {
    for (int64_t point = 0; point < points; ++point) {
      const float* g = grid + 2 * (image / x_shape[1] * points + point);
      *y++ = static_cast<float>(blend(x + image * height * width, height, width,
                                      position(g[1], height, align_corners),
                                      position(g[0], width, align_corners)));
    }
  }
}
