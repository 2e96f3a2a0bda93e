#include <tensorvet/plugin.hpp>

#include "sampler.h"

using namespace tensorvet::plugin;

TENSORVET_PLUGIN("sampler", plugin) {
  plugin.supports("grid_sample", {{"dtype", "float32"}, {"grid_dtype", "float32"}, {"rank", "4"}});
  plugin.supports("grid_sample", {{"layout", "nchw"}, {"strided", "no"}, {"valid", "yes"}});
  plugin.supports("grid_sample", {{"mode", "linear,nearest"}, {"padding_mode", "zeros"}});
  plugin.grid_sample([](const Call& call) {
    const DLTensor& x = call.input(0);
    const DLTensor& grid = call.input(1);
    const int64_t channels = x.shape[1];
    const int64_t height = x.shape[2];
    const int64_t width = x.shape[3];
    const int64_t points = grid.shape[1] * grid.shape[2];
    const bool nearest = call.text("mode", "linear") == "nearest";
    const bool align = call.integer("align_corners") != 0;
    const DLTensor& y = call.output(x.dtype, {x.shape[0], channels, grid.shape[1], grid.shape[2]});
    for (int64_t i = 0; i < x.shape[0] * channels * points; ++i) {
      const int64_t image = i / points;
      const int64_t point = image / channels * points + i % points;
      data<float>(y)[i] = sample(data<float>(x) + image * height * width, height, width,
                                 data<float>(grid) + 2 * point, nearest, align);
    }
  });
}
