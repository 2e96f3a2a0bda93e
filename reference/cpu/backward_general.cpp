// Every float type, rank and stride, with the terms worked out in double.
#include <algorithm>
#include <memory>
#include <new>

#include "common/checks.hpp"
#include "common/point_gradients.hpp"
#include "cpu/backward.hpp"
#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

template <typename Sum>
void scatter_general(const Gradients& gradients, int threads) {
  // A task finds the taps of a point once for these, and no other task adds to their planes.
  constexpr int64_t kTaskChannels = 16;
  const Problem& problem = gradients.forward;
  auto* const sums = static_cast<Sum*>(gradients.sums);
  std::fill_n(sums, gradients.grad_x_count(), Sum{0});
  const int64_t groups = divide_up(problem.channels, kTaskChannels);
  parallel_for(problem.batch * groups, threads, [&](int64_t task, int) {
    const int64_t first = task % groups * kTaskChannels;
    const int64_t end = std::min(first + kTaskChannels, problem.channels);
    for (int64_t point = 0; point < problem.points; ++point) {
      PointGradients<double>(gradients, task / groups, point)
          .scatter(first, end,
                   [&](int64_t at, double term) { sums[at] += static_cast<Sum>(term); });
    }
  });
}

}  // namespace

Status backward_general(Gradients gradients, int threads) {
  const Problem& problem = gradients.forward;
  std::unique_ptr<float[]> own_sums;
  if (gradients.needs_own_sums()) {
    own_sums.reset(new (std::nothrow) float[gradients.grad_x_count()]);
    gradients.sums = own_sums.get();
    if (own_sums == nullptr) {
      return failure(TENSORVET_INTERNAL_ERROR, "grid_sample_backward: no memory for ",
                     gradients.grad_x_count(), " sums in float32");
    }
  }
  problem.scalar == Scalar::kFloat64 ? scatter_general<double>(gradients, threads)
                                     : scatter_general<float>(gradients, threads);
  for (int64_t i = 0; own_sums != nullptr && i < gradients.grad_x_count(); ++i) {
    store_float(problem.scalar, gradients.grad_x, i, own_sums[i]);
  }
  parallel_for(problem.batch * problem.points, threads, [&](int64_t task, int) {
    PointGradients<double>(gradients, task / problem.points, task % problem.points).gather();
  });
  return {};
}

}  // namespace tensorvet::reference
