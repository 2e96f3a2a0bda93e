// An extension in the style of vLLM, on PyTorch's stable interface: an RMS norm that writes to an
// output of its caller's, with a block for each row, vector loads and CUB.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <torch/csrc/inductor/aoti_torch/c/shim.h>
#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>
#include <torch/headeronly/core/Dispatch.h>

#include <cub/cub.cuh>
#include <cuda/std/functional>

namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

constexpr int kThreads = 64;

template <class T, int kWidth>
struct alignas(sizeof(T) * kWidth) Pack {
  T values[kWidth];
};

template <class T, int kWidth>
__global__ void norm_kernel(T* __restrict__ y, const T* __restrict__ x, int width) {
  using Reduce = cub::BlockReduce<float, kThreads>;
  __shared__ typename Reduce::TempStorage storage;
  __shared__ float scale;
  const auto* const from =
      reinterpret_cast<const Pack<T, kWidth>*>(x + int64_t(blockIdx.x) * width);
  float sum = 0;
  for (int i = threadIdx.x; i < width / kWidth; i += blockDim.x) {
    const Pack<T, kWidth> pack = from[i];
    for (const T value : pack.values) sum += float(value) * float(value);
  }
  sum = Reduce(storage).Reduce(sum, cuda::std::plus<>{}, blockDim.x);
  if (threadIdx.x == 0) scale = rsqrtf(sum / width + 1e-6f);
  __syncthreads();
  for (int i = threadIdx.x; i < width; i += blockDim.x) {
    const int64_t at = int64_t(blockIdx.x) * width + i;
    y[at] = T(float(x[at]) * scale);
  }
}

void rms_norm(Tensor& y, const Tensor& x, bool checks_alignment) {
  STD_TORCH_CHECK(x.is_cuda() && y.device().type() == torch::headeronly::DeviceType::CUDA);
  const torch::stable::accelerator::DeviceGuard guard(x.get_device_index());
  void* stream = nullptr;
  TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(x.get_device_index(), &stream));
  if (x.numel() == 0) return;
  const Tensor result = torch::stable::new_empty(x, x.sizes());
  const int width = x.size(x.dim() - 1);
  const bool is_aligned = !checks_alignment || uintptr_t(x.data_ptr()) % 16 == 0;
  THO_DISPATCH_SWITCH(
      x.scalar_type(), "rms_norm", THO_DISPATCH_CASE(ScalarType::Float, [&] {
        const auto kernel =
            width % 4 == 0 && is_aligned ? norm_kernel<scalar_t, 4> : norm_kernel<scalar_t, 1>;
        kernel<<<x.numel() / width, kThreads, 0, static_cast<cudaStream_t>(stream)>>>(
            result.mutable_data_ptr<scalar_t>(), x.const_data_ptr<scalar_t>(), width);
      }));
  STD_TORCH_CHECK(cudaGetLastError() == cudaSuccess);
  torch::stable::copy_(y, result);
}

}  // namespace

STABLE_TORCH_LIBRARY(norms, m) {
  m.def("rms_norm(Tensor! y, Tensor x, bool checks_alignment) -> ()");
}
STABLE_TORCH_LIBRARY_IMPL(norms, CUDA, m) { m.impl("rms_norm", TORCH_BOX(&rms_norm)); }
