#include <tensorvet/plugin.hpp>

#include "sampler.hpp"

using namespace tensorvet::plugin;

TENSORVET_PLUGIN("sampler", plugin) {
  plugin.supports("grid_sample", {{"dtype", "float32"}, {"grid_dtype", "float32"}});
  plugin.supports("grid_sample", {{"rank", "4"}, {"layout", "nchw"}, {"strided", "no"}});
  plugin.supports("grid_sample", {{"mode", "linear"}, {"padding_mode", "zeros"}});
  plugin.grid_sample([](const Call& call) {
    const DLTensor& x = call.input(0);
    const DLTensor& grid = call.input(1);
    const DLTensor& y = call.output(x.dtype, sampled_shape(shape(x), shape(grid)));
    sample(data<float>(x), shape(x), data<float>(grid), shape(grid),
           call.integer("align_corners") != 0, data<float>(y));
  });
}
