// The backward pass in float32, as two passes over packed images. One adds the terms of grad_x to
// an image of sums, whose halo is then folded back. The other samples slopes as the forward pass
// samples values.
#include <algorithm>
#include <functional>

#include "cpu/backward.hpp"
#include "cpu/packing.hpp"
#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

// Adds each row of the halo to the row of the image that it repeats.
void fold_rows(const Packing& packing, const PackedImage& sums) {
  const int64_t strides[] = {sums.stride[0], sums.stride[1], sums.stride[2]};
  float* const inside = sums.data + sums.halo * (strides[1] + strides[2]);
  for (int32_t row = 0; row < packing.rows(); ++row) {
    const float* from = sums.data + row * strides[1];
    const std::optional<int64_t> offset = packing.row_offset(row, strides);
    if (!offset || inside + *offset == from) continue;
    std::transform(from, from + strides[1], inside + *offset, inside + *offset, std::plus());
  }
}

void scatter_quad(const Gradients& gradients, const SimdKernels& kernels, const Packing& packing,
                  const PackedImage& sums) {
  const Problem& problem = gradients.forward;
  std::fill_n(sums.data, packing.used(), 0.0f);
  kernels.scatter_packed(gradients, sums);
  if (problem.attributes.padding != Padding::kZeros) fold_rows(packing, sums);
  float* out = static_cast<float*>(gradients.grad_x) +
               sums.image * problem.channels * gradients.plane +
               sums.first_channel * gradients.channel_stride;
  for (int64_t z = 0; z < (problem.rank == 3 ? problem.extent[2] : 1); ++z) {
    for (int64_t y = 0; y < problem.extent[1]; ++y) {
      float* row = sums.data + (z + sums.halo) * sums.stride[2] + (y + sums.halo) * sums.stride[1];
      kernels.unpack_row(gradients, sums, row, out);
      out += problem.extent[0] * gradients.pixel_stride;
    }
  }
}

// The quads of an image take turns, since all add to the same elements.
void gather_image(const Gradients& gradients, const SimdKernels& kernels, const Packing& packing,
                  int64_t image, int buffer, int team) {
  const int64_t points = gradients.forward.points;
  const int64_t floats = points * gradients.forward.rank;
  if (gradients.forward.attributes.mode == Mode::kNearest) {
    std::fill_n(static_cast<float*>(gradients.grad_grid) + image * floats, floats, 0.0f);
    return;
  }
  for (int64_t quad = 0; quad < packing.quads(); ++quad) {
    const PackedImage packed = packing.image(image * packing.quads() + quad, buffer);
    packing.fill(packed, kernels, team);
    parallel_for(divide_up(points, kTaskPoints), team, [&](int64_t task, int) {
      kernels.gather_packed(gradients, packed, task * kTaskPoints,
                            std::min((task + 1) * kTaskPoints, points));
    });
  }
}

}  // namespace

bool backward_tuned(const Gradients& gradients, const SimdKernels& kernels, int threads) {
  const Problem& problem = gradients.forward;
  if (problem.scalar != Scalar::kFloat32 || problem.grid_scalar != Scalar::kFloat32 ||
      !suits_float_kernel(problem)) {
    return false;
  }
  Packing packing(problem, kQuad);
  const int64_t scatters = problem.batch * packing.quads();
  // With a task for each image and one for each quad, as many threads as have a buffer work apart.
  const int apart =
      static_cast<int>(std::min(packing.buffers_for(threads), problem.batch + scatters));
  if (!packing.pays() || !packing.allocate(apart)) return false;

  // Where images are too few for that, the threads share each one's points.
  const int64_t gathers = apart == threads && 2 * problem.batch >= threads ? problem.batch : 0;
  parallel_for(gathers + scatters, apart, [&](int64_t task, int thread) {
    if (task < gathers) return gather_image(gradients, kernels, packing, task, thread, 1);
    scatter_quad(gradients, kernels, packing, packing.image(task - gathers, thread));
  });
  for (int64_t image = gathers; image < problem.batch; ++image) {
    gather_image(gradients, kernels, packing, image, 0, threads);
  }
  return true;
}

}  // namespace tensorvet::reference
