// Cases past the limits of 16 and 32 bits. Each is a small generated case that has been grown.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <tuple>

#include "ops/common/draw.hpp"
#include "ops/grid_sample/operation.hpp"
#include "ops/grid_sample/oracle.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr int64_t kScaledDownBytes = int64_t{16} << 20;
/// The most pixels that a vast case may have backed: in a fuzz run, and in `check --large`.
constexpr int64_t kFewBackedPixels = 1 << 14;
constexpr int64_t kManyBackedPixels = 1 << 25;
constexpr int kGrowthTries = 8;

enum class Growth : uint8_t {
  /// The last plane of a dense x starts past the limit.
  kPlanes,
  /// The last rows of each plane lie past it.
  kRows,
  /// A stride or the offset of an input passes it.
  kStride,
  /// The batch, the channels or the points pass 2^16.
  kCount,
  /// The points pass 2^20. A kernel whose launch has a cap on its blocks then loops, or should.
  kPoints
};

/// Valid under every reading, with something to sample, and cheap in every respect.
bool can_grow(const Case& c) {
  const Problem problem(c);
  const auto is_plain = [](const Tensor& tensor) {
    return tensor.storage == Tensor::Storage::kLiteral && is_dense(tensor);
  };
  return problem.samples() && problem.batch * problem.channels * problem.points <= 64 &&
         std::ranges::all_of(c.inputs, is_plain) && c.op->expect(c).errors == 0;
}

/// Its values are far from 0, which is what the parts without memory read as.
Tensor seeded_x(DType dtype, Dims shape, uint64_t seed) {
  Tensor x = describe(dtype, std::move(shape));
  x.storage = Tensor::Storage::kRandom;
  x.random = {seed, 64, 127};
  return x;
}

/// 2^31 elements, or 2^32 where that fits. The bytes of wide types pass both anyway.
double draw_limit(Choices& choices, DType dtype) {
  const double most = 0.55 * kMaxSpanBytes / static_cast<double>(size_of(dtype));
  return 0x1p32 <= most && choices.one_in(2) ? 0x1p32
                                             : std::min(0x1p31, std::exp2(std::ilogb(most)));
}

Case grown_dense(Choices& choices, Growth growth, Case c) {
  const Problem problem(c);
  const auto rank = static_cast<int64_t>(problem.spatial_rank);
  int64_t batch = 1;
  int64_t channels = 1;
  if (growth == Growth::kPlanes) {
    *choices.pick({&batch, &channels}) = choices.between(3, 12);
    batch *= choices.between(1, 2);
    channels *= choices.between(1, 2);
  }
  // With the channels last, or in the batch, it is the last entry or the last row that must pass.
  const int64_t outer = problem.nhwc || choices.one_in(2) ? batch : batch * channels;
  const double margin =
      outer > 2 ? static_cast<double>(outer) / static_cast<double>(outer - 1) : 1.1;
  double pixels =
      draw_limit(choices, problem.x.dtype) * margin / static_cast<double>(batch * channels);
  Dims shape{batch};
  for (int64_t axis = 0; axis < rank; ++axis) {
    const double even = std::pow(pixels, 1 / static_cast<double>(rank - axis));
    shape.push_back(std::llround(even) + choices.between(1, 9));
    pixels /= static_cast<double>(shape.back());
  }
  shape.insert(problem.nhwc ? shape.end() : shape.begin() + 1, channels);

  // The first point of each batch entry lies near the last pixel, and the other anywhere.
  Dims grid_shape(problem.grid.rank(), 1);
  grid_shape.front() = batch;
  grid_shape.back() = rank;
  const int64_t points = grid_shape[problem.spatial_rank] = choices.between(1, 2);
  Tensor grid = describe(problem.grid.dtype, grid_shape);
  fill_elements(grid, [&](int64_t flat, int) {
    return flat / rank % points == 0 ? 0.97 + choices.unit() / 40 : 2 * choices.unit() - 1;
  });
  c.inputs = {seeded_x(problem.x.dtype, std::move(shape), choices.below(1 << 16)), std::move(grid)};
  return c;
}

std::optional<Case> grown(Choices& choices, Growth growth, const Case& small,
                          int64_t backed_pixels) {
  const Operation& op = *small.op;
  if (growth >= Growth::kCount) {
    constexpr size_t kBatch = 0, kChannels = 1, kOutputWidth = 5;
    std::optional<Case> c = small;
    for (const size_t which :
         {kBatch, kChannels, kOutputWidth, kOutputWidth + 1, kOutputWidth + 2}) {
      if (std::optional<Case> less = op.part<Sizes>().resized(*c, which, 1)) c = std::move(less);
    }
    if (growth == Growth::kPoints) return op.part<Sizes>().resized(*c, kOutputWidth, (1 << 20) + 1);
    return op.part<Sizes>().resized(*c, choices.pick({kBatch, kChannels, kOutputWidth}),
                                    (1 << 16) + 1);
  }
  if (growth == Growth::kStride) {
    Case c = small;
    Tensor& input = c.inputs[choices.one_in(3) ? choices.below(c.inputs.size()) : 0];
    input = rearranged(input, draw_sparse_arrangement(choices, input.shape, input.dtype));
    return c;
  }
  Case c = grown_dense(choices, growth, small);
  if (storage_bytes(c.inputs[0]) > kMaxSpanBytes) return std::nullopt;
  const std::optional<Runs> runs = op.plan(c).backed;
  if (!runs || !op.part<LargeCases>().scaled_down(c)) return std::nullopt;
  for (const Run& run : *runs) backed_pixels -= run.count;
  return backed_pixels >= 0 ? std::optional(std::move(c)) : std::nullopt;
}

/// Calls that kernels commonly give code of their own. Rarer ones are told apart less finely.
auto kind_of_call(const Problem& problem) {
  const bool usual =
      problem.x.dtype == problem.grid.dtype && problem.spatial_rank > 1 && problem.spatial_rank < 4;
  return std::tuple(problem.x.dtype, problem.mode, problem.padding, problem.nhwc,
                    usual ? problem.spatial_rank : 0, usual && problem.align);
}

/// For each mode and padding, one of the `small` cases with many points. It has the most precise
/// type among them, since a gradient then sums many terms.
std::vector<Case> with_many_points(const std::vector<Case>& small, const Aim& aim) {
  SeededChoices unused(0);
  std::map<std::pair<Mode, Padding>, std::multimap<size_t, const Case*, std::greater<>>> kinds;
  for (const Case& c : small) {
    const Problem problem(c);
    kinds[{problem.mode, problem.padding}].emplace(std::min<size_t>(size_of(problem.x.dtype), 4),
                                                   &c);
  }
  std::vector<Case> cases;
  for (const auto& [kind, candidates] : kinds) {
    for (const auto& [bytes, candidate] : candidates) {
      std::optional<Case> c = grown(unused, Growth::kPoints, *candidate, 0);
      if (!c || !c->op->beyond_limits(*c).empty() || !aim.admits(c->op->features(*c, {}))) continue;
      cases.push_back(std::move(*c));
      break;
    }
  }
  return cases;
}

}  // namespace

std::optional<Case> GridSample::generate_vast(Choices& choices, const Aim& aim) const {
  for (int i = 0; i < kGrowthTries; ++i) {
    const Case small = generate(choices, aim);
    if (!can_grow(small)) continue;
    const Growth growth = choices.pick({Growth::kPlanes, Growth::kPlanes, Growth::kRows});
    std::optional<Case> c = grown(choices, growth, small, kFewBackedPixels);
    if (c && aim.admits(features(*c, {}))) return c;
  }
  return std::nullopt;
}

std::vector<Case> Sampling::grown_cases(const Aim& aim, bool vast_x) const {
  constexpr int kDraws = 200'000;
  SeededChoices choices(0);
  // How often growing may still fail, which is 0 once it has not.
  std::map<std::pair<Growth, decltype(kind_of_call(std::declval<Problem>()))>, int> tries;
  std::vector<Case> cases, counted;
  for (int i = 0; i < kDraws; ++i) {
    const Case small = generate(choices, {aim.avoided});
    if (!can_grow(small)) continue;
    const Problem problem(small);
    for (const Growth growth : {Growth::kPlanes, Growth::kRows, Growth::kStride, Growth::kCount}) {
      auto kind = kind_of_call(problem);
      if (growth <= Growth::kRows && !vast_x) continue;
      if (growth == Growth::kCount) {
        // Every element of these is computed and judged, so there are fewer.
        if (!is_float(problem.x.dtype) || problem.spatial_rank > 2) continue;
        kind = {problem.x.dtype, problem.mode, problem.padding, false, 0, false};
      }
      int& left = tries.try_emplace({growth, kind}, 4 * kGrowthTries).first->second;
      if (left-- <= 0) continue;
      std::optional<Case> c = grown(choices, growth, small, kManyBackedPixels);
      if (!c || !beyond_limits(*c).empty() || !aim.admits(features(*c, {}))) continue;
      left = 0;
      cases.push_back(std::move(*c));
      if (growth == Growth::kCount) counted.push_back(small);
    }
  }
  std::ranges::move(with_many_points(counted, aim), std::back_inserter(cases));
  return cases;
}

std::optional<Case> GridSample::scaled_down(const Case& c) const {
  const Problem problem(c);
  if (!problem.samples()) return std::nullopt;
  const Arrangement arrangement(problem.x);
  std::optional<Case> smallest;
  Case other = c.bare();
  Tensor& x = other.inputs[0];
  while (storage_bytes(x) > kScaledDownBytes) {
    Dims shape = x.shape;
    const auto first = shape.begin() + static_cast<ptrdiff_t>(problem.x_axis(0));
    int64_t& longest =
        *std::max_element(first, first + static_cast<ptrdiff_t>(problem.spatial_rank));
    if (longest == 1) break;
    longest -= longest / 2;
    const Tensor described = describe(x.dtype, std::move(shape), arrangement);
    x.shape = described.shape;
    x.strides = described.strides;
    x.byte_offset = described.byte_offset;
    if (storage_bytes(x) <= kVastBytes && runs_within_reach(Problem(other))) smallest = other;
  }
  return smallest;
}

}  // namespace tensorvet::grid_sample
