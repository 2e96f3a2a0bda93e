// Picks one of the SIMD kernels, and deals its work to threads.
#include "cpu/tuned.hpp"

#include <algorithm>

#include "cpu/packing.hpp"
#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

void sample_by_channels(const Problem& problem, const SimdKernels& kernels, int threads) {
  const int64_t tasks = divide_up(problem.points, kTaskPoints);
  parallel_for(problem.batch * tasks, threads, [&](int64_t task, int) {
    const int64_t begin = task % tasks * kTaskPoints;
    kernels.sample_channels(problem, task / tasks, begin,
                            std::min(begin + kTaskPoints, problem.points));
  });
}

bool sample_by_packing(const Problem& problem, const SimdKernels& kernels, int threads) {
  Packing packing(problem, std::min<int64_t>(kQuad, problem.channels));
  if (!packing.pays()) return false;
  // With enough images, each thread packs and samples its own, which stays in its cache. The images
  // that are left over are shared by all threads.
  const int64_t images = problem.batch * packing.quads();
  const int64_t unshared = packing.buffers_for(threads) == threads ? images - images % threads : 0;
  if (!packing.allocate(unshared > 0 ? threads : 1)) return false;

  const auto sample_image = [&](int64_t index, int buffer, int team) {
    const PackedImage packed = packing.image(index, buffer);
    packing.fill(packed, kernels, team);
    parallel_for(divide_up(problem.points, kTaskPoints), team, [&](int64_t task, int) {
      kernels.sample_packed(problem, packed, task * kTaskPoints,
                            std::min((task + 1) * kTaskPoints, problem.points));
    });
  };
  parallel_for(unshared, threads,
               [&](int64_t index, int thread) { sample_image(index, thread, 1); });
  for (int64_t index = unshared; index < images; ++index) sample_image(index, 0, threads);
  return true;
}

}  // namespace

bool sample_tuned(const Problem& problem, const SimdKernels& kernels, int threads) {
  if (problem.scalar != Scalar::kFloat32 || !suits_float_kernel(problem)) return false;
  if (problem.channels >= kMaxLanes && problem.x_channel_stride == 1 &&
      problem.output_channel_stride == 1) {
    sample_by_channels(problem, kernels, threads);
    return true;
  }
  return sample_by_packing(problem, kernels, threads);
}

}  // namespace tensorvet::reference
