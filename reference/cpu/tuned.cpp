// Deals the work of each tuned path to threads.
#include "cpu/tuned.hpp"

#include <algorithm>

#include "cpu/packing.hpp"
#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

// Where part `index` begins, if `total` is cut into `parts` that differ by at most 1.
int64_t even_cut(int64_t total, int64_t parts, int64_t index) {
  return total / parts * index + std::min(index, total % parts);
}

void sample_in_place(const Problem& problem, void (*kernel)(const Problem&, const Share&),
                     int64_t share_points, int threads) {
  constexpr int64_t kSharesForEachThread = 4;
  share_points = std::min<int64_t>(share_points, kShareWeights / taps_per_point(problem));
  const int64_t point_parts = divide_up(problem.points, share_points);
  // Each part of the channels lists the windows again, so they are cut only to feed threads.
  const int64_t wanted = threads > 1 ? kSharesForEachThread * threads : 1;
  const int64_t channel_parts = std::clamp<int64_t>(problem.channels / kMaxLanes, 1,
                                                    divide_up(wanted, problem.batch * point_parts));

  parallel_for(problem.batch * channel_parts * point_parts, threads, [&](int64_t task, int) {
    Share share = {task, 0, static_cast<int>(problem.points), 0, problem.channels};
    // With many small images, even the divisions would count.
    if (point_parts * channel_parts > 1) {
      const int64_t points = task % point_parts;
      const int64_t channels = task / point_parts % channel_parts;
      share.image = task / point_parts / channel_parts;
      share.first_point = even_cut(problem.points, point_parts, points);
      share.points =
          static_cast<int>(even_cut(problem.points, point_parts, points + 1) - share.first_point);
      share.first_channel = even_cut(problem.channels, channel_parts, channels);
      share.channels =
          even_cut(problem.channels, channel_parts, channels + 1) - share.first_channel;
    }
    kernel(problem, share);
  });
}

bool sample_by_packing(const Problem& problem, const SimdKernels& kernels, int threads) {
  Packing packing(problem, std::min<int64_t>(kQuad, problem.channels));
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

bool sample_tuned(const Problem& problem, const SimdKernels& kernels, CpuPath path, int threads) {
  if (path == CpuPath::kPacked) return sample_by_packing(problem, kernels, threads);
  if (path == CpuPath::kChannels) {
    sample_in_place(problem, kernels.sample_channels, kTaskPoints, threads);
  } else {
    // The windows of few points stay in the nearest cache. Those of many make better use of each
    // plane that is brought there, which counts when there are many planes.
    const int64_t points = problem.channels <= kQuad ? kTaskPoints : kSharePoints;
    sample_in_place(problem, kernels.sample_direct, points, threads);
  }
  return true;
}

}  // namespace tensorvet::reference
