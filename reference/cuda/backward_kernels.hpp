// The kernels of the backward pass. A thread takes one point, and adds to grad_x atomically.
#pragma once

#include "common/point_gradients.hpp"
#include "cuda/work.hpp"

namespace tensorvet::reference::cuda {

template <typename Real, typename Sum, int kRank = 0, int kTaps = 0>
__global__ void __launch_bounds__(kBlockThreads, 2)
    backward_kernel(const __grid_constant__ Gradients gradients) {
  const Problem& problem = gradients.forward;
  for_each_item<int64_t>(problem.batch * problem.points, [&](int64_t item) {
    const int64_t image = item / problem.points;
    const PointGradients<Real, kRank, kTaps> point(gradients, image, item - image * problem.points);
    point.gather();
    point.scatter(0, problem.channels, [&](int64_t at, Real term) {
      atomicAdd(static_cast<Sum*>(gradients.sums) + at, static_cast<Sum>(term));
    });
  });
}

// Rounds the float32 sums of a 16-bit grad_x.
static __global__ void round_sums_kernel(const __grid_constant__ Gradients gradients) {
  const Problem& problem = gradients.forward;
  for_each_item<int64_t>(problem.batch * problem.channels * gradients.plane, [&](int64_t at) {
    store_float(problem.scalar, gradients.grad_x, at,
                static_cast<const float*>(gradients.sums)[at]);
  });
}

}  // namespace tensorvet::reference::cuda
