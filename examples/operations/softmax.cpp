#include <algorithm>
#include <cmath>
#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

static void softmax(const float* x, float* y, int64_t rows, int64_t columns, float scale) {
  for (int64_t row = 0; row < rows; ++row, x += columns, y += columns) {
    float top = -INFINITY;
    float sum = 0;
    for (int64_t i = 0; i < columns; ++i) top = std::max(top, x[i]);
    for (int64_t i = 0; i < columns; ++i) sum += y[i] = std::exp(scale * (x[i] - top));
    for (int64_t i = 0; i < columns; ++i) y[i] /= sum;
  }
}

TENSORVET_PLUGIN("kernels", plugin) {
  plugin.supports("softmax", {{"strided", "no"}, {"valid", "yes"}});
  plugin.operation("softmax", [](const Call& call) {
    const DLTensor& x = call.input(0);
    const DLTensor& y = call.output(x.dtype, shape(x));
    softmax(data<float>(x), data<float>(y), x.shape[0], x.shape[1], float(call.real("scale")));
  });
}
