// An extension in the style of torchvision and of PyTorch's own kernels: TORCH_LIBRARY with a
// kernel for each device, and much of ATen on the host. Each `fault` above 0 plants one.
#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/detail/KernelUtils.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAMathCompat.h>
#include <torch/library.h>

#include <ATen/cuda/CUDAApplyUtils.cuh>
#include <ATen/cuda/detail/IndexUtils.cuh>
#include <ATen/native/cuda/GridSampler.cuh>
#include <ATen/native/cuda/KernelUtils.cuh>
#include <ATen/native/cuda/block_reduce.cuh>

namespace {

using at::cuda::detail::TensorInfo;

enum Fault { kNone, kSmallWorkspace, kUnsafeCast, kNoJoin };

/// Where in the image each coordinate of the grid lies.
template <class T>
C10_LAUNCH_BOUNDS_1(256)
__global__ void position_kernel(int count, TensorInfo<const T, int> grid, const int* extents,
                                bool align, float* positions) {
  CUDA_KERNEL_LOOP(i, count) {
    const T g = grid.data[at::cuda::detail::IndexToOffset<const T, int, -1>::get(i, grid)];
    positions[i] = at::native::grid_sampler_unnormalize<float>(g, extents[i % 2], align);
  }
}

template <class T>
__global__ void sample_kernel(int count, const T* x, const float* positions, T* y, int channels,
                              int height, int width, int points, bool is_safe) {
  CUDA_KERNEL_LOOP(i, count) {
    const int plane = i / points, point = plane / channels * points + i % points;
    float u = positions[2 * point], v = positions[2 * point + 1];
    if (is_safe) {
      u = c10::cuda::compat::min(c10::cuda::compat::max(u, -2.0f), width + 1.0f);
      v = c10::cuda::compat::min(c10::cuda::compat::max(v, -2.0f), height + 1.0f);
    }
    for (int tap = 0; tap < 4; ++tap) {
      const int row = static_cast<int>(::floor(v)) + tap / 2;
      const int column = static_cast<int>(::floor(u)) + tap % 2;
      if (!at::native::within_bounds_2d(row, column, height, width)) continue;
      const float weight = (1 - ::abs(u - column)) * (1 - ::abs(v - row));
      const T term = weight * x[(int64_t{plane} * height + row) * width + column];
      at::native::fastAtomicAdd(y, i, count, term, true);
    }
  }
}

at::Tensor sample_cuda(const at::Tensor& x, const at::Tensor& grid, bool align, int64_t fault) {
  TORCH_CHECK(x.device().type() == at::kCUDA && x.type().is_cuda() && !grid.is_cpu());
  const at::TensorArg x_arg{x, "x", 1}, grid_arg{grid, "grid", 2};
  at::checkAllSameGPU("sample", {x_arg, grid_arg});
  at::checkAllSameType("sample", {x_arg, grid_arg});
  const at::cuda::OptionalCUDAGuard guard(at::device_of(x));
  const at::OptionalDeviceGuard any_guard(at::device_of(grid));
  at::Tensor y = at::zeros({x.size(0), x.size(1), grid.size(1), grid.size(2)},
                           at::device(at::Device(at::kCUDA, x.get_device())).dtype(x.dtype()));
  if (y.numel() == 0) return y;

  at::Tensor pinned = at::empty({2}, at::dtype(at::kInt).pinned_memory(true));
  pinned.accessor<int, 1>()[0] = x.size(3);
  pinned.accessor<int, 1>()[1] = x.size(2);
  const at::Tensor extents = pinned.pin_memory().to(at::kCUDA, /*non_blocking=*/true);
  const at::Tensor workspace =
      at::empty({grid.numel() - (fault == kSmallWorkspace)}, x.options().dtype(at::kFloat));
  const at::Tensor positions = at::from_blob(workspace.data_ptr(), {1}, workspace.options());
  const at::Tensor dense = x.contiguous();

  const at::cuda::CUDAStream current = at::cuda::getCurrentCUDAStream(x.get_device());
  const at::cuda::CUDAStream side = at::cuda::getStreamFromPool();
  at::cuda::CUDAEvent ready, found;
  ready.record(current);
  ready.block(side);
  const int threads = std::min(at::cuda::getCurrentDeviceProperties()->maxThreadsPerBlock, 64);
  AT_DISPATCH_FLOATING_TYPES_AND2(at::kHalf, at::kBFloat16, x.scalar_type(), "sample", [&] {
    position_kernel<scalar_t>
        <<<at::cuda::detail::GET_BLOCKS(grid.numel(), threads), threads, 0, side>>>(
            grid.numel(), at::cuda::detail::getTensorInfo<const scalar_t, int>(grid),
            extents.const_data_ptr<int>(), align, positions.mutable_data_ptr<float>());
    found.record(side);
    if (fault != kNoJoin) found.block(current);
    sample_kernel<<<at::cuda::detail::GET_BLOCKS(y.numel(), threads), threads, 0, current>>>(
        y.numel(), dense.const_data_ptr<scalar_t>(), positions.const_data_ptr<float>(),
        y.mutable_data_ptr<scalar_t>(), x.size(1), x.size(2), x.size(3),
        grid.size(1) * grid.size(2), fault != kUnsafeCast);
  });
  AT_CUDA_CHECK(cudaGetLastError());
  workspace.record_stream(side);
  return y;
}

at::Tensor sample_cpu(const at::Tensor&, const at::Tensor&, bool, int64_t) {
  TORCH_CHECK(false, "the kernel for the CPU was called");
}

}  // namespace

TORCH_LIBRARY(planted, m) {
  m.def("sample(Tensor x, Tensor grid, bool align, int fault) -> Tensor");
}
TORCH_LIBRARY_IMPL(planted, CUDA, m) { m.impl("sample", TORCH_FN(sample_cuda)); }
TORCH_LIBRARY_IMPL(planted, CPU, m) { m.impl("sample", TORCH_FN(sample_cpu)); }
