#include <tensorvet/plugin.hpp>

#include "sampler.cuh"

using namespace tensorvet::plugin;

TENSORVET_PLUGIN("cuda-sampler", plugin) {
  plugin.device(kDLCUDA);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) throw Unsupported("no GPU");
  plugin.supports("grid_sample", {{"dtype", "float32"}, {"grid_dtype", "float32"}, {"rank", "4"}});
  plugin.supports("grid_sample", {{"layout", "nchw"}, {"strided", "no"}, {"valid", "yes"}});
  plugin.supports("grid_sample", {{"mode", "linear"}, {"padding_mode", "zeros"}});
  plugin.grid_sample([](const Call& call) {
    const DLTensor &x = call.input(0), &grid = call.input(1);
    const int64_t *in = x.shape, *at = grid.shape;
    const DLTensor& y = call.output(x.dtype, {in[0], in[1], at[1], at[2]});
    const Sizes sizes{int(in[0]), int(in[1]), int(in[2]), int(in[3]), int(at[1] * at[2])};
    const cudaError_t error =
        sample(data<float>(x), data<float>(grid), data<float>(y), sizes,
               call.integer("align_corners") != 0, cudaStream_t(call.raw().stream));
    if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
  });
}
