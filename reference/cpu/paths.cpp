// The costs are nanoseconds for one image. They are a fit to the times of both paths on 500 random
// shapes, on a Zen 3 with AVX2. Only their ratio matters.
#include "cpu/paths.hpp"

#include <algorithm>
#include <cmath>

#include "cpu/packing.hpp"
#include "cpu/parallel.hpp"

namespace tensorvet::reference {
namespace {

bool has_vector_type(const Problem& problem, const SimdKernels& kernels) {
  if (problem.scalar == Scalar::kFloat64) {
    return (problem.rank == 2 || problem.rank == 3) && problem.components == 1;
  }
  return float_index(problem.scalar) >= 0 && suits_float_kernel(problem) &&
         (problem.scalar != Scalar::kFloat16 || kernels.converts_float16);
}

bool has_narrow_offsets(const Problem& problem) {
  double span = 0;
  for (int axis = 0; axis < problem.rank; ++axis) {
    const double stride = std::max(1.0, std::abs(static_cast<double>(problem.x_stride[axis])));
    span += static_cast<double>(problem.extent[axis] - 1) * stride;
  }
  return span < INT32_MAX;
}

// How far apart consecutive points lie: 0 if they share their cache lines, 1 if they share none.
double scatter_of(const Problem& problem) {
  constexpr int64_t kSamples = 16;
  constexpr double kLinePixels = 16;
  const auto coordinate = [&](int64_t point, int axis) {
    return load_float<double>(
        problem.grid_scalar, problem.grid,
        problem.grid_points.offset(point) + axis * problem.grid_coordinate_stride);
  };
  double sum = 0;
  for (int64_t sample = 0; sample < kSamples; ++sample) {
    // An odd step keeps clear of the ends of rows, where even a smooth grid jumps.
    const int64_t point = (problem.points / kSamples | 1) * sample % problem.points;
    double lines = 0;
    for (int axis = 0; axis < problem.rank; ++axis) {
      const double step = coordinate((point + 1) % problem.points, axis) - coordinate(point, axis);
      const double pixels = std::abs(step) * static_cast<double>(problem.extent[axis]) / 2;
      lines += axis == 0 ? pixels / kLinePixels : pixels;
    }
    sum += std::fmin(lines, 1);
  }
  return sum / kSamples;
}

// The share of scattered reads that miss a cache.
double misses(double bytes, double cache_bytes) { return std::max(0.0, 1 - cache_bytes / bytes); }

struct Cost {
  double fixed;
  // What cache misses add if the points are fully scattered.
  double scattered;
};

struct Sizes {
  explicit Sizes(const Problem& problem)
      : points(static_cast<double>(problem.points)),
        channels(static_cast<double>(problem.channels)),
        taps(taps_per_point(problem)),
        rows(taps / taps_per_axis(problem.attributes.mode)),
        interleaved(problem.x_stride[0] > 1) {
    for (int axis = 0; axis < problem.rank; ++axis) {
      pixels *= static_cast<double>(problem.extent[axis]);
    }
  }

  double points;
  double channels;
  // Of one point.
  double taps;
  double rows;
  // Whether neighbours in a row lie apart, as they do if the channels come last.
  bool interleaved;
  double pixels = 1;
};

Cost direct_cost(const Problem& problem, const Sizes& n) {
  const double sharing = n.interleaved ? std::min(n.channels, 16.0) : 1;
  const double plane_bytes = n.pixels * (problem.scalar == Scalar::kFloat32 ? 4 : 2);
  const double all_bytes = plane_bytes * n.channels * static_cast<double>(problem.batch);
  const double listing = 0.54 * problem.rank + 0.16 * n.taps;
  const double loads = n.interleaved ? 0.5 * n.taps + 0.2 : 0.5 * n.rows;
  const double missing =
      0.5 * misses(plane_bytes * sharing, 32 << 10) + 1.2 * misses(all_bytes, 4 << 20) / sharing;
  return {67 + n.points * (listing + n.channels * loads), n.points * n.channels * n.rows * missing};
}

Cost packed_cost(const Problem& problem, const Sizes& n) {
  const Packing packing(problem, std::min<int64_t>(kQuad, problem.channels));
  const auto floats = static_cast<double>(packing.used());
  const auto quads = static_cast<double>(packing.quads());
  const double copying =
      13.3 * packing.rows() + floats * (0.16 + 0.23 * misses(4 * floats, 8 << 20));
  const double sampling = n.points * (0.79 * problem.rank + 0.3 * n.taps);
  // Four channels out of more are read and written one element at a time.
  const double turning = n.interleaved && quads > 1 ? 0.47 * n.pixels + 0.96 * n.points : 0;
  return {quads * (34 + copying + sampling) + n.channels * turning,
          quads * n.points * n.rows * 0.52 * misses(4 * floats, 512 << 10)};
}

bool packing_is_cheaper(const Problem& problem) {
  const Sizes sizes(problem);
  const Cost direct = direct_cost(problem, sizes);
  const Cost packed = packed_cost(problem, sizes);
  const auto cheaper = [&](double scatter) {
    return packed.fixed + scatter * packed.scattered < direct.fixed + scatter * direct.scattered;
  };
  return cheaper(0) == cheaper(1) ? cheaper(0) : cheaper(scatter_of(problem));
}

}  // namespace

bool can_take(CpuPath path, const Problem& problem, const SimdKernels& kernels) {
  if (!has_vector_type(problem, kernels)) return false;
  if (path == CpuPath::kPacked) {
    return problem.scalar != Scalar::kFloat64 && Packing(problem, 1).used() != 0;
  }
  return has_narrow_offsets(problem) &&
         (path == CpuPath::kDirect || (problem.x_channel_stride == 1 && problem.channels >= kQuad));
}

std::optional<CpuPath> cheapest_path(const Problem& problem, const SimdKernels& kernels) {
  const bool by_channels = can_take(CpuPath::kChannels, problem, kernels);
  // With more channels than one packed pixel holds, nothing beats it.
  if (by_channels && problem.channels > kQuad) return CpuPath::kChannels;
  if (can_take(CpuPath::kPacked, problem, kernels) && packing_is_cheaper(problem)) {
    return CpuPath::kPacked;
  }
  if (by_channels) return CpuPath::kChannels;
  if (can_take(CpuPath::kDirect, problem, kernels)) return CpuPath::kDirect;
  return std::nullopt;
}

}  // namespace tensorvet::reference
