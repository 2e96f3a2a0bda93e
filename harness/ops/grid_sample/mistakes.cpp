// The usual mistakes in grid_sample.

#include <fmt/format.h>

#include <limits>

#include "ops/grid_sample/operation.hpp"
#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample/rules.hpp"

namespace tensorvet::grid_sample {
namespace {

void add_axis_orders(Mistakes& list) {
  list.add("axis-order", "reversed",
           "x and y are swapped: a point's coordinates are read outermost axis first",
           {[](const Sampled& s) {
             return s.solves_with({.move = [&](Coordinates& point) {
               std::reverse(point.begin(), point.begin() + s.problem.spatial_rank);
             }});
           }});
  list.add("axis-order", "xy", "x and y are swapped", {[](const Sampled& s) {
             const size_t rank = s.problem.spatial_rank;
             return s.solves_with({.move = [&](Coordinates& point) {
               if (rank > 1) std::swap(point[rank - 1], point[rank - 2]);
             }});
           }});
}

/// The bound of narrow arithmetic is wide, but few other faults give only values of that format.
bool values_pass_through(const Sampled& s, DType format) {
  const Tensor& x = s.problem.x;
  if (!is_float(x.dtype) || precision_of(format) >= precision_of(x.dtype)) return s.is_right();
  return holds_only(s.outputs[0], format) && s.solves_with({.pixels = format});
}

bool overlooks(const Sampled& s, size_t input, Overlooked what) {
  const Tensor& tensor = s.c.inputs[input];
  if (!matters(tensor, what)) return s.is_right();
  std::optional<Tensor> seen = misread(tensor, what);
  if (s.outputs[0].shape != s.problem.output_shape()) return false;
  // A tensor that is too large to copy cannot refute the mistake.
  if (!seen) return true;
  Case clean = s.c.bare();
  clean.inputs[input] = std::move(*seen);
  if (s.solves(Problem(clean))) return true;
  Case poisoned = clean;
  return std::ranges::any_of(kGapBytes, [&](uint8_t poison) {
    poisoned.inputs[input] = *misread(tensor, what, poison);
    if (input != 0) return s.solves(Problem(poisoned));
    const auto with_poison = make_sampler(Problem(poisoned));
    const auto without = make_sampler(Problem(clean));
    // Where a pixel within reach is the NaN of poisoned memory, that shows or has a weight of zero.
    const auto oracle = make_oracle([&](int64_t element, int component, Acceptable& out) {
      with_poison->accept(element, component, out);
      if (!out.free) return;
      out.clear();
      without->accept(element, component, out);
      out.allow(std::numeric_limits<Number>::quiet_NaN());
    });
    return fits(s.outputs[0], *oracle, s.policy);
  });
}

}  // namespace

Mistakes GridSample::list_mistakes() {
  Mistakes list({{"align-corners", &kPosition},
                 {"axis-order", &kPosition},
                 {"rounding", &kPosition},
                 {"ties", &kNearestTies},
                 {"cubic-coefficient", &kCubic},
                 {"other-mode", &kAttributes},
                 {"layout-ignored", &kLayout},
                 {"strides-ignored", &kStrides},
                 {"offset-ignored", &kStrides},
                 {"precision", &kPrecision}});
  add_attributes(list);
  list.add("layout-ignored", "", "it computes as if layout were nchw", {[](const Sampled& s) {
             if (!s.problem.nhwc) return s.is_right();
             Case other = s.c.bare();
             other.attributes.set("layout", "nchw");
             return s.solves(Problem(other));
           }});
  add_axis_orders(list);
  add_roundings(list);
  add_coefficients(list);
  for (const DType format : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    add_narrow_positions(list, format);
    list.add("precision", fmt::format("values-{}", name_of(format)),
             fmt::format("values pass through {}", name_of(format)),
             {[=](const Sampled& s) { return values_pass_through(s, format); }});
  }
  for (const size_t input : {0, 1}) {
    add_overlooked(list, input == 0 ? "x" : "grid", [=](Overlooked what) {
      return Model{[=](const Sampled& s) { return overlooks(s, input, what); },
                   {.overlooked = what, .input = input}};
    });
  }
  list.add("all-zeros", "", "every output element is 0", {[](const Sampled& s) {
             return s.outputs[0].shape == s.problem.output_shape() &&
                    all_values(s.outputs[0], [](Number value) { return value == 0; });
           }});
  return list;
}

bool GridSample::solves(const Sampled& s, const Problem& problem) {
  return s.outputs[0].shape == problem.output_shape() &&
         fits(s.outputs[0], *make_sampler(problem), s.policy);
}

}  // namespace tensorvet::grid_sample
