#include <algorithm>

#include "ops/grid_sample/image.hpp"
#include "ops/grid_sample/oracle.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr int64_t kLeastPartlyBackedBytes = int64_t{8} << 20;
constexpr int64_t kMaxReachRuns = 1 << 16;
/// A run costs at least a page, and runs may take a quarter of the tensor.
constexpr int64_t kPageBytes = 4096;
constexpr int64_t kUnbackedShare = 4;

/// Native precision has the widest doubt, so its reach holds that of any other. Nothing if the
/// point is free.
std::optional<Box> box_of(const Problem& problem, int64_t point) {
  const Arithmetic arithmetic(problem);
  const Coordinates coordinates = problem.coordinates(point);
  Box box;
  for (size_t i = 0; i < problem.spatial_rank; ++i) {
    if (Axis<Number>::overflows(arithmetic, problem.extent(i), coordinates[i])) return std::nullopt;
    box[i] = Axis<Number>(problem, arithmetic, problem.extent(i), coordinates[i]).reach();
  }
  return box;
}

/// False if there would be too many.
bool add_rows(const Problem& problem, const Box& box, size_t axis, int64_t at, Runs& runs) {
  const int64_t stride = problem.x.strides[problem.x_axis(axis)];
  const auto [low, high, zeros] = box[axis];
  if (low > high) return true;
  if (axis + 1 == problem.spatial_rank) {
    const int64_t first = at + (stride < 0 ? high : low) * stride;
    runs.push_back({first, (high - low) * std::abs(stride) + 1});
    return std::ssize(runs) <= kMaxReachRuns;
  }
  for (int64_t i = low; i <= high; ++i) {
    if (!add_rows(problem, box, axis + 1, at + i * stride, runs)) return false;
  }
  return true;
}

Runs merged(Runs runs) {
  std::ranges::sort(runs, {}, &Run::first);
  Runs joined;
  for (const Run& run : runs) {
    if (joined.empty() || run.first > joined.back().first + joined.back().count) {
      joined.push_back(run);
    }
    Run& last = joined.back();
    last.count = std::max(last.count, run.first + run.count - last.first);
  }
  return joined;
}

}  // namespace

std::optional<Runs> runs_within_reach(const Problem& problem) {
  const Tensor& x = problem.x;
  const int64_t points = problem.batch * problem.points;
  if (x.storage == Tensor::Storage::kLiteral || storage_bytes(x) <= kLeastPartlyBackedBytes ||
      is_sparse(x) || points * problem.channels > kMaxReachRuns) {
    return std::nullopt;
  }
  Runs runs;
  for (int64_t point = 0; point < points; ++point) {
    const std::optional<Box> box = box_of(problem, point);
    // A point that overflows a 16-bit type is still judged in float32.
    if (!box) return std::nullopt;
    const int64_t entry = x.origin() + point / problem.points * x.strides[0];
    for (int64_t channel = 0; channel < problem.channels; ++channel) {
      const int64_t image = entry + channel * x.strides[problem.channel_axis()];
      if (!add_rows(problem, *box, 0, image, runs)) return std::nullopt;
    }
  }
  runs = merged(std::move(runs));
  int64_t bytes = 0;
  for (const Run& run : runs) {
    bytes += kPageBytes + run.count * static_cast<int64_t>(size_of(x.dtype));
  }
  if (bytes > std::min(kVastBytes, storage_bytes(x) / kUnbackedShare)) return std::nullopt;
  return runs;
}

}  // namespace tensorvet::grid_sample
