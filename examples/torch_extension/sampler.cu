// Linear sampling with zeros outside the image, and its gradients.
#include <ATen/ATen.h>
#include <ATen/AccumulateType.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>

#include <ATen/cuda/Atomic.cuh>

constexpr int kThreads = 64;

template <class T>
using View = at::PackedTensorAccessor64<T, 4, at::RestrictPtrTraits>;

/// The point that a thread works on, and its place in the image.
template <class T>
struct Point {
  using Real = at::acc_type<T, true>;

  __device__ Point(const View<T>& x, const View<T>& grid, bool align, int64_t at)
      : n(at / grid.size(2) / grid.size(1)),
        row(at / grid.size(2) % grid.size(1)),
        column(at % grid.size(2)),
        height(x.size(2)),
        width(x.size(3)),
        u_scale(Real(width - align) / 2),
        v_scale(Real(height - align) / 2),
        u(Real(grid[n][row][column][0]) * u_scale + Real(width - 1) / 2),
        v(Real(grid[n][row][column][1]) * v_scale + Real(height - 1) / 2) {}

  /// Calls `use(i, j, weight, weight's slope in u, and in v)` for each pixel around the point.
  template <class Use>
  __device__ void for_each_pixel(Use use) const {
    for (int tap = 0; tap < 4; ++tap) {
      const Real i = floor(v) + tap / 2, j = floor(u) + tap % 2;
      if (!(i >= 0 && i < height && j >= 0 && j < width)) continue;
      const Real a = 1 - fabs(u - j), b = 1 - fabs(v - i);
      use(int64_t(i), int64_t(j), a * b, tap % 2 ? b : -b, tap / 2 ? a : -a);
    }
  }

  int64_t n, row, column, height, width;
  Real u_scale, v_scale, u, v;
};

template <class T>
__global__ void sample_kernel(View<T> x, View<T> grid, View<T> y, bool align, int64_t points) {
  using Real = typename Point<T>::Real;
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= points) return;
  const Point<T> p(x, grid, align, at);
  for (int64_t c = 0; c < x.size(1); ++c) {
    Real sum = 0;
    p.for_each_pixel([&](int64_t i, int64_t j, Real weight, Real, Real) {
      sum += weight * Real(x[p.n][c][i][j]);
    });
    y[p.n][c][p.row][p.column] = sum;
  }
}

template <class T, class Real = at::acc_type<T, true>>
__global__ void gradients_kernel(View<T> x, View<T> grid, View<T> grad_y, View<Real> grad_x,
                                 View<T> grad_grid, bool align, int64_t points) {
  const int64_t at = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (at >= points) return;
  const Point<T> p(x, grid, align, at);
  Real by_u = 0, by_v = 0;
  for (int64_t c = 0; c < x.size(1); ++c) {
    const Real given = grad_y[p.n][c][p.row][p.column];
    p.for_each_pixel([&](int64_t i, int64_t j, Real weight, Real u_slope, Real v_slope) {
      gpuAtomicAdd(&grad_x[p.n][c][i][j], weight * given);
      by_u += u_slope * given * Real(x[p.n][c][i][j]);
      by_v += v_slope * given * Real(x[p.n][c][i][j]);
    });
  }
  grad_grid[p.n][p.row][p.column][0] = by_u * p.u_scale;
  grad_grid[p.n][p.row][p.column][1] = by_v * p.v_scale;
}

template <class T>
View<T> view(const at::Tensor& tensor) {
  return tensor.packed_accessor64<T, 4, at::RestrictPtrTraits>();
}

at::Tensor sample_cuda(const at::Tensor& x, const at::Tensor& grid, bool align_corners) {
  const c10::cuda::CUDAGuard guard(x.device());
  at::Tensor y = at::empty({x.size(0), x.size(1), grid.size(1), grid.size(2)}, x.options());
  const int64_t points = grid.numel() / 2, blocks = (points + kThreads - 1) / kThreads;
  if (points == 0) return y;
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "sample", [&] {
    sample_kernel<<<blocks, kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
        view<scalar_t>(x), view<scalar_t>(grid), view<scalar_t>(y), align_corners, points);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return y;
}

std::vector<at::Tensor> gradients_cuda(const at::Tensor& x, const at::Tensor& grid,
                                       const at::Tensor& grad_y, bool align_corners) {
  const c10::cuda::CUDAGuard guard(x.device());
  // A sum in float16 would be rounded at every term.
  at::Tensor grad_x = at::zeros_like(x, at::promote_types(x.scalar_type(), at::kFloat));
  at::Tensor grad_grid = at::empty_like(grid);
  const int64_t points = grid.numel() / 2, blocks = (points + kThreads - 1) / kThreads;
  if (points == 0) return {grad_x.to(x.dtype()), grad_grid};
  AT_DISPATCH_FLOATING_TYPES_AND_HALF(x.scalar_type(), "gradients", [&] {
    gradients_kernel<scalar_t><<<blocks, kThreads, 0, at::cuda::getCurrentCUDAStream()>>>(
        view<scalar_t>(x), view<scalar_t>(grid), view<scalar_t>(grad_y),
        view<at::acc_type<scalar_t, true>>(grad_x), view<scalar_t>(grad_grid), align_corners,
        points);
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  });
  return {grad_x.to(x.dtype()), grad_grid};
}
