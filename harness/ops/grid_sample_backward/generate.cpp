// A forward case, perhaps with its points crowded together, and a grad_output for it.

#include <cmath>

#include "ops/common/draw.hpp"
#include "ops/grid_sample_backward/features.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

constexpr int64_t kMaxDrawnGradients = 4096;
constexpr int64_t kLongSum = 256;

/// The forward generator must give x a float type, and knows none of the features of grad_output.
Aim for_forward(const Aim& aim) {
  Aim own = aim;
  for (size_t i = 0; i < kValueDTypes; ++i) {
    if (!is_float(static_cast<DType>(i))) own.avoided.set(grid_sample::bits().dtype + i);
  }
  for (size_t bit = bits().first_own; bit < bits().list.items().size(); ++bit)
    own.wanted.reset(bit);
  return own;
}

/// Repeats the first point of each batch entry, so that many terms meet on its pixels. The large
/// counts are those at which a sum of ones stops growing in a 16-bit type.
void crowd(Choices& choices, Case& c) {
  const Problem problem(c);
  const auto rank = static_cast<int64_t>(problem.spatial_rank);
  const int64_t taps = int64_t{1} << rank * (problem.mode == Mode::kCubic ? 2 : 1);
  const int64_t most = (1 << 14) / (taps * problem.batch * problem.channels);
  int64_t count = choices.between(2, 8);
  if (choices.one_in(3)) count = draw_vector_count(choices);
  if (choices.one_in(12))
    count = choices.pick<int64_t>({256, 256, 1024, 2048}) + choices.between(0, 64);
  if (count > most) return;

  Dims shape(problem.grid.rank(), 1);
  shape.front() = problem.batch;
  shape[1 + choices.below(problem.spatial_rank)] = count;
  shape.back() = rank;
  Tensor grid = describe(problem.grid.dtype, shape);
  SeededChoices values(choices.below(1 << 16));
  const double jitter = choices.pick({0.0, 0.0, 0.02, 0.25});
  const bool centred = choices.one_in(4);
  fill_elements(grid, [&](int64_t flat, int) {
    const int64_t first = flat / (count * rank) * problem.points * rank + flat % rank;
    return (centred ? 0 : problem.grid.at<double>(problem.grid.locate(first))) +
           jitter * values.unit();
  });
  c.inputs[1] = std::move(grid);
}

void draw_gradients(Choices& choices, Tensor& upstream) {
  enum class Palette : uint8_t { kWhole, kOnes, kUnit, kScaled };
  const uint64_t seed = choices.below(1 << 16);
  // The bound of a long sum can hide one missing term, so here all terms but a few are 0.
  if (const int64_t count = count_of(upstream.shape);
      count > kLongSum && fits_literal(upstream) && choices.one_in(3)) {
    const int64_t chosen = choices.between(0, count - 1);
    return fill_elements(upstream, [&](int64_t flat, int) {
      return flat == 0 || flat == chosen || flat == count - 1 ? 1.0 : 0.0;
    });
  }
  if (!fits_literal(upstream) || count_of(upstream.shape) > kMaxDrawnGradients) {
    upstream.storage = Tensor::Storage::kRandom;
    upstream.data.clear();
    upstream.random = {seed, -2, 3};
    return;
  }
  const auto palette = choices.weighted<Palette>(
      {{40, Palette::kWhole}, {20, Palette::kOnes}, {34, Palette::kUnit}, {6, Palette::kScaled}});
  SeededChoices values(seed);
  // As under loss scaling, and in the last steps of a training run.
  const int range = std::ilogb(static_cast<double>(highest_of(upstream.dtype))) / 3;
  const int exponent =
      palette == Palette::kScaled ? static_cast<int>(values.between(-range, range)) : 0;
  fill_elements(upstream, [&](int64_t, int) {
    if (palette == Palette::kOnes) return 1.0;
    if (palette == Palette::kWhole) return static_cast<double>(values.between(-4, 5));
    return std::ldexp(2 * values.unit() - 1, exponent);
  });
}

void misshape(Choices& choices, Dims& shape) {
  const Dims right = shape;
  int64_t& extent = shape[choices.below(shape.size())];
  const uint64_t how = choices.below(8);
  if (how < 3) extent = std::max<int64_t>(extent - 1, 0);
  if (how == 3) std::ranges::fill(shape, 1);
  if (how == 4) std::swap(extent, shape[choices.below(shape.size())]);
  if (how == 5) return shape.pop_back();
  if (how == 6) return shape.push_back(1);
  if (shape == right) ++extent;
}

Case with_upstream(Choices& choices, const Aim& aim, Case c) {
  const Problem problem(c);
  const grid_sample::Features& forward = grid_sample::bits();
  Dims shape = upstream_shape(problem);
  const bool may_misfit = aim.allows(bits().bad_upstream) && aim.allows(forward.not_valid);
  if (may_misfit && problem.samples() &&
      choices.percent(aim.wanted[bits().bad_upstream] ? 50 : 3)) {
    misshape(choices, shape);
  }
  Tensor upstream;
  if (aim.allows(forward.strided) && aim.allows(forward.not_canonical) && choices.percent(7)) {
    // One value, broadcast, as sum().backward() passes it.
    Arrangement one_value(shape.size());
    for (Arrangement::Axis& axis : one_value.axes) axis.stride = 0;
    upstream = describe(problem.x.dtype, std::move(shape), one_value);
  } else {
    const bool sparse = problem.samples() && count_of(shape) < 64 && choices.one_in(400);
    upstream = grid_sample::draw_descriptor(choices, aim, problem.x.dtype, std::move(shape),
                                            choices.percent(14), sparse);
  }
  draw_gradients(choices, upstream);
  c.inputs.push_back(std::move(upstream));
  return c;
}

}  // namespace

Case GridSampleBackward::generate(Choices& choices, const Aim& aim) const {
  Case c = Sampling::generate(choices, for_forward(aim));
  // The forward generator gives up on an aim that allows no float.
  if (!is_float(c.inputs[0].dtype)) c.inputs[0] = converted(c.inputs[0], DType::kFloat32);
  if (choices.percent(8) && Problem(c).samples()) crowd(choices, c);
  return with_upstream(choices, aim, std::move(c));
}

Case GridSampleBackward::follow(const Case& previous, Choices& choices, const Aim& aim) const {
  const Case forward{this, previous.attributes, {previous.inputs[0], previous.inputs[1]}};
  Case c = Sampling::follow(forward, choices, for_forward(aim));
  if (!is_float(c.inputs[0].dtype)) return generate(choices, aim);
  return with_upstream(choices, aim, std::move(c));
}

Case GridSampleBackward::refill(const Case& c, Choices& choices) const {
  Case other = Sampling::refill(c, choices);
  draw_gradients(choices, other.inputs[kUpstream]);
  return other;
}

std::optional<Case> GridSampleBackward::redraw(const Case& c, Choices& choices) const {
  std::optional<Case> other = Sampling::redraw(c, choices);
  if (other) draw_gradients(choices, other->inputs[kUpstream]);
  return other;
}

}  // namespace tensorvet::grid_sample_backward
