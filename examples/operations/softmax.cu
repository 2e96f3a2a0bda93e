#include <cuda_runtime.h>

#include <tensorvet/plugin.hpp>

using namespace tensorvet::plugin;

constexpr int kThreads = 64;

// Combines one value from each thread of the block, and gives the result to all of them.
__device__ float block_reduce(float value, float (*combine)(float, float)) {
  __shared__ float partial[kThreads];
  partial[threadIdx.x] = value;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) {
      partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
    }
  }
  __syncthreads();
  value = partial[0];
  __syncthreads();  // The next reduction writes there again.
  return value;
}

__global__ void softmax(const float* x, float* y, int64_t columns, float scale) {
  x += blockIdx.x * columns;
  y += blockIdx.x * columns;
  float top = -INFINITY;
  for (int64_t i = threadIdx.x; i < columns; i += kThreads) top = fmaxf(top, x[i]);
  top = block_reduce(top, [](float a, float b) { return fmaxf(a, b); });
  float sum = 0;
  for (int64_t i = threadIdx.x; i < columns; i += kThreads) sum += expf(scale * (x[i] - top));
  sum = block_reduce(sum, [](float a, float b) { return a + b; });
  for (int64_t i = threadIdx.x; i < columns; i += kThreads) y[i] = expf(scale * (x[i] - top)) / sum;
}

TENSORVET_PLUGIN("cuda-kernels", plugin) {
  plugin.device(kDLCUDA);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) throw Unsupported("no GPU");
  plugin.supports("softmax", {{"strided", "no"}, {"valid", "yes"}});
  plugin.operation("softmax", [](const Call& call) {
    const DLTensor& x = call.input(0);
    const DLTensor& y = call.output(x.dtype, shape(x));
    if (x.shape[0] == 0) return;
    softmax<<<unsigned(x.shape[0]), kThreads, 0, cudaStream_t(call.raw().stream)>>>(
        data<float>(x), data<float>(y), x.shape[1], float(call.real("scale")));
    const cudaError_t error = cudaGetLastError();
    if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
  });
}
