// Imports vectors of any stride on the GPU, and reads them back with a kernel.
#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

__global__ void gather(const float* from, int64_t stride, int64_t count, float* to) {
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i * stride];
}

TENSORVET_PLUGIN("importer", plugin) {
  plugin.device(kDLCUDA);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) throw Unsupported("no GPU");
  plugin.supports("from_dlpack", {{"dtype", "float32"}, {"rank", "1"}, {"ownership", "no"}});
  plugin.from_dlpack([](const Call& call) {
    const DLTensor& from = call.input(0);
    const DLTensor& to = call.output(from.dtype, shape(from));
    const auto stream = static_cast<cudaStream_t>(call.raw().stream);
    gather<<<1, 256, 0, stream>>>(data<float>(from), strides(from)[0], from.shape[0],
                                  data<float>(to));
  });
}
