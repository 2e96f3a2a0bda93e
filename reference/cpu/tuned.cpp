// Picks one of the SIMD kernels, and deals its work to threads.
#include "cpu/tuned.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

constexpr int64_t kTaskPoints = 512;
// 256 MiB of scratch memory in all, which also keeps offsets into it within 32 bits.
constexpr int64_t kMaxPackedPixels = int64_t{1} << 24;
constexpr int64_t kLineFloats = 16;

void sample_by_channels(const Problem& problem, const SimdKernels& kernels, int threads) {
  const int64_t tasks = divide_up(problem.points, kTaskPoints);
  parallel_for(problem.batch * tasks, threads, [&](int64_t task, int) {
    const int64_t begin = task % tasks * kTaskPoints;
    kernels.sample_channels(problem, task / tasks, begin,
                            std::min(begin + kTaskPoints, problem.points));
  });
}

// Lays out the packed image and returns its number of pixels, or 0 if it is too large.
int64_t lay_out(const Problem& problem, PackedImage& packed) {
  packed.halo = taps_per_axis(problem.attributes.mode);
  const int64_t depth = std::min<int64_t>(kQuad, problem.channels);
  int64_t pixels = 1;
  for (int axis = 0; axis < problem.rank; ++axis) {
    packed.stride[axis] = static_cast<int32_t>(pixels * depth);
    pixels *= problem.extent[axis] + 2 * packed.halo;
    if (pixels > kMaxPackedPixels) return 0;
  }
  const int64_t width = problem.extent[0];
  for (int k = 0; k < 2 * packed.halo; ++k) {
    const int64_t index = (k < packed.halo ? k : width + k) - packed.halo;
    packed.halo_source[k] = padded_pixel(index, width, problem.attributes);
  }
  return pixels;
}

void pack_row(const Problem& problem, const SimdKernels& kernels, const PackedImage& packed,
              int32_t row) {
  float* destination = packed.data + row * packed.stride[1];
  const float* source = static_cast<const float*>(problem.x) +
                        packed.image * problem.x_batch_stride +
                        packed.first_channel * problem.x_channel_stride;
  for (int axis = 1; axis < problem.rank; ++axis) {
    const auto extent = static_cast<int32_t>(problem.extent[axis]);
    const int32_t padded = extent + 2 * packed.halo;
    const int32_t pixel = padded_pixel(row % padded - packed.halo, extent, problem.attributes);
    if (pixel == kOutside) {
      std::fill_n(destination, packed.stride[1], 0.0f);
      return;
    }
    source += pixel * problem.x_stride[axis];
    row /= padded;
  }
  kernels.pack_row(problem, packed, source, destination);
}

bool sample_by_packing(const Problem& problem, const SimdKernels& kernels, int threads) {
  PackedImage layout{};
  const int64_t pixels = lay_out(problem, layout);
  const int64_t quads = divide_up<int64_t>(problem.channels, kQuad);
  const int64_t images = problem.batch * quads;
  // A few points do not pay for the copy of a large image, nor for those of very many small ones.
  constexpr int64_t kCheapPixels = 4096;
  constexpr int64_t kCheapImages = 64;
  const int64_t taps = taps_per_point(problem);
  const int64_t unpaid = images <= kCheapImages ? pixels - kCheapPixels : pixels + 8 * kQuad;
  if (pixels == 0 || problem.points < unpaid / (8 + 2 * taps)) return false;

  // With enough images, each thread packs and samples its own, which stays in its cache. The images
  // that are left over are shared by all threads.
  const int64_t unshared = pixels * threads <= kMaxPackedPixels ? images - images % threads : 0;
  const int64_t used = pixels * layout.stride[0];
  const int64_t floats = divide_up(used + kQuad, kLineFloats) * kLineFloats;
  size_t space = (floats * (unshared > 0 ? threads : 1) + kLineFloats) * sizeof(float);
  const std::unique_ptr<std::byte[]> memory(new (std::nothrow) std::byte[space]);
  if (memory == nullptr) return false;
  void* scratch = memory.get();
  std::align(kLineFloats * sizeof(float), space - kLineFloats * sizeof(float), scratch, space);

  const auto rows = static_cast<int32_t>(used / layout.stride[1]);
  const auto sample_image = [&](int64_t index, int buffer, int team) {
    PackedImage packed = layout;
    packed.data = static_cast<float*>(scratch) + buffer * floats;
    packed.image = index / quads;
    packed.first_channel = index % quads * kQuad;
    packed.channels = std::min<int64_t>(kQuad, problem.channels - packed.first_channel);
    // The load of a pixel with fewer than four channels runs past it.
    std::fill_n(packed.data + used, kQuad, 0.0f);
    parallel_for(rows, team, [&](int64_t row, int) { pack_row(problem, kernels, packed, row); });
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
