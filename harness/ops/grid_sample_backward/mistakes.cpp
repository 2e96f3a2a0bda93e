// The usual mistakes in a backward pass: its own, and those that it shares with the forward one.

#include <fmt/format.h>

#include "ops/grid_sample_backward/oracle.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

using grid_sample::Mistakes;
using grid_sample::Model;
using grid_sample::Sampled;
using Points = grid_sample::Showcase::Points;

constexpr std::string_view kSums = "sums-";

bool solves_with(const BackwardDeparture& slip, const Sampled& s, const Problem& problem,
                 const Tensor& upstream) {
  return upstream.shape == problem.output_shape() && s.outputs[0].shape == problem.x.shape &&
         s.outputs[1].shape == problem.grid.shape &&
         fits(s.outputs[1], *make_grad_grid(problem, upstream, slip), s.policy) &&
         fits(s.outputs[0], *make_grad_x(problem, upstream, slip), s.policy);
}

Model slipping(const BackwardDeparture& slip, Points points = Points::kInterior) {
  return {[=](const Sampled& s) { return solves_with(slip, s, s.problem, s.c.inputs[kUpstream]); },
          {points}};
}

double right_scale(const Problem& problem, size_t axis) {
  return static_cast<double>(problem.extent(axis) - problem.align) / 2;
}

void add_scales(Mistakes& list) {
  const auto add = [&](std::string_view form, std::string_view words,
                       decltype(BackwardDeparture::scale) scale) {
    list.add("gradient-scale", form, fmt::format("grad_grid {}", words),
             slipping({.scale = scale}));
  };
  add("none", "is not scaled from pixels to coordinates",
      [](const Problem&, size_t) { return 1.0; });
  add("unaligned", "is scaled by n/2 with align_corners too",
      [](const Problem& p, size_t axis) { return static_cast<double>(p.extent(axis)) / 2; });
  add("aligned", "is scaled by (n-1)/2 without align_corners too",
      [](const Problem& p, size_t axis) { return static_cast<double>(p.extent(axis) - 1) / 2; });
  add("inverted", "is scaled by n/2 where (n-1)/2 is right, and the other way round",
      [](const Problem& p, size_t axis) {
        return static_cast<double>(p.extent(axis) - !p.align) / 2;
      });
  add("double", "is twice too large",
      [](const Problem& p, size_t axis) { return 2 * right_scale(p, axis); });
  add("half", "is half as large as it should be",
      [](const Problem& p, size_t axis) { return right_scale(p, axis) / 2; });
  add("negated", "has the wrong sign",
      [](const Problem& p, size_t axis) { return -right_scale(p, axis); });
  add("swapped", "is scaled by the height along x, and by the width along y",
      [](const Problem& p, size_t axis) { return right_scale(p, p.spatial_rank - 1 - axis); });
  add("width", "is scaled by the width along every axis",
      [](const Problem& p, size_t) { return right_scale(p, p.spatial_rank - 1); });
  add("height", "is scaled by the outermost extent along every axis",
      [](const Problem& p, size_t) { return right_scale(p, 0); });
}

void add_narrow_sums(Mistakes& list, DType format) {
  const auto explains = [=](const Sampled& s) {
    // The bound of narrow sums is wide, but few other faults give only values of that format.
    const auto held = [&](const Output& output) { return grid_sample::holds_only(output, format); };
    if (is_half(s.problem.x.dtype) || !std::ranges::any_of(s.outputs, held)) return s.is_right();
    return solves_with({.sums = format}, s, s.problem, s.c.inputs[kUpstream]);
  };
  list.add("precision", fmt::format("{}{}", kSums, name_of(format)),
           fmt::format("sums are kept in {}", name_of(format)), {explains});
}

/// Native precision allows this.
bool sums_in_own_type(const Sampled& s) {
  const DType dtype = s.problem.x.dtype;
  // A lone term that is rounded to its own type shows no sum.
  if (!is_half(dtype) || s.problem.points == 1) return s.is_right();
  return solves_with({.sums = dtype}, s, s.problem, s.c.inputs[kUpstream]);
}

bool overlooks(const Sampled& s, size_t input, Overlooked what) {
  const Tensor& tensor = s.c.inputs[input];
  if (!matters(tensor, what)) return s.is_right();
  Case other = s.c.bare();
  const auto solves_as = [&](std::optional<uint8_t> poison) {
    std::optional<Tensor> seen = misread(tensor, what, poison);
    // A tensor that is too large to copy cannot refute the mistake.
    if (!seen) return true;
    other.inputs[input] = std::move(*seen);
    return solves_with({}, s, Problem(other), other.inputs[kUpstream]);
  };
  return solves_as({}) || std::ranges::any_of(kGapBytes, solves_as);
}

/// Makes the last point of the grid a copy of the first of its batch entry.
void repeat_a_point(const Problem& problem, Tensor& grid) {
  const auto rank = static_cast<int64_t>(problem.spatial_rank);
  const int64_t last = count_of(grid.shape) - rank;
  for (int64_t i = 0; i < rank; ++i) {
    const Number g = grid.at(grid.locate(last - (problem.points - 1) * rank + i));
    store(grid.dtype, grid.data.data(), grid.locate(last + i), g);
  }
}

}  // namespace

Mistakes GridSampleBackward::list_mistakes() {
  const Rule* const position = carried(&grid_sample::kPosition);
  const Rule* const strides = carried(&grid_sample::kStrides);
  Mistakes list({{"overwrites", &kGradX},
                 {"reflection-sign", &kGradGrid},
                 {"gradient-scale", &kGradGrid},
                 {"one-channel", &kGradGrid},
                 {"axis-order", &kGradGrid},
                 {"align-corners", position},
                 {"rounding", position},
                 {"ties", carried(&grid_sample::kNearestTies)},
                 {"cubic-coefficient", carried(&grid_sample::kCubic)},
                 {"other-mode", carried(&grid_sample::kAttributes)},
                 {"strides-ignored", strides},
                 {"offset-ignored", strides},
                 {"precision", carried(&grid_sample::kPrecision)}});
  list.add("overwrites", "", "it overwrites grad_x where it should add to it",
           slipping({.overwrites = true}));
  list.add("reflection-sign", "", "a reflection does not turn the sign of grad_grid",
           slipping({.keeps_sign = true}, Points::kOutside));
  add_scales(list);
  list.add("one-channel", "last", "grad_grid counts the last channel alone",
           slipping({.channel = -1}));
  list.add("one-channel", "first", "grad_grid counts the first channel alone",
           slipping({.channel = 0}));
  list.add("axis-order", "gradient", "x and y are swapped in grad_grid",
           slipping({.reverses = true}));
  grid_sample::add_attributes(list);
  grid_sample::add_roundings(list);
  grid_sample::add_coefficients(list);
  for (const DType format : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    grid_sample::add_narrow_positions(list, format);
    add_narrow_sums(list, format);
  }
  list.add("precision", fmt::format("{}own", kSums), "sums are kept in the 16-bit type of x",
           {sums_in_own_type});
  size_t input = 0;
  for (const char* name : {"x", "grid", "grad_output"}) {
    add_overlooked(list, name, [input = input++](Overlooked what) {
      return Model{[=](const Sampled& s) { return overlooks(s, input, what); },
                   {.overlooked = what, .input = input}};
    });
  }
  return list;
}

bool GridSampleBackward::solves(const Sampled& s, const Problem& problem) {
  return solves_with({}, s, problem, s.c.inputs[kUpstream]);
}

std::optional<Case> GridSampleBackward::test_of(const Mistake& suspect, const Case& finding,
                                                const Draw& draw) const {
  std::optional<Case> c = Sampling::test_of(suspect, finding, draw);
  if (!c) return c;
  Tensor& grid = c->inputs[1];
  repeat_a_point(Problem(*c), grid);
  if (suspect.id == "overwrites" && Problem(*c).points > 7) {
    // Terms that are lost only within one vector of points show where there are several vectors.
    const size_t axis = grid.rank() - 2;
    grid = sliced(grid, axis, 0, 2 * grid.shape[axis] + 1);
  }
  if (suspect.key.find(kSums) != std::string::npos) {
    // Few terms, so that the bound stays narrow, at the centre, which no position misses.
    for (size_t axis = 1; axis + 1 < grid.rank(); ++axis) {
      grid = sliced(grid, axis, 0, std::min<int64_t>(grid.shape[axis], 7));
    }
    fill_elements(grid, [](int64_t, int) { return 0.0; });
  }
  Tensor upstream = catalog_.model_of(suspect).showcase.descriptor(
      finding, kUpstream, Problem(*c).output_shape(), draw);
  if (!fill_storage(upstream, [&]() -> Number { return 0.5 + 2 * draw.values.unit(); })) return {};
  c->inputs.push_back(std::move(upstream));
  return c;
}

}  // namespace tensorvet::grid_sample_backward
