// The usual mistakes in grid_sample.

#include "ops/grid_sample/mistakes.hpp"

#include <fmt/format.h>

#include <limits>

#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample/rules.hpp"

namespace tensorvet::grid_sample {
namespace {

void add_layout(Mistakes& list) {
  list.add("layout-ignored", "", "it computes as if layout were nchw", {[](const Sampled& s) {
             if (!s.problem.nhwc) return s.is_right();
             Case other = s.c.bare();
             other.attributes.set("layout", "nchw");
             return s.solves(Problem(other));
           }});
}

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

void add_precisions(Mistakes& list) {
  for (const DType format : {DType::kFloat32, DType::kFloat16, DType::kBFloat16}) {
    add_narrow_positions(list, format);
    list.add("precision", fmt::format("values-{}", name_of(format)),
             fmt::format("values pass through {}", name_of(format)),
             {[=](const Sampled& s) { return values_pass_through(s, format); }});
  }
}

/// Where a pixel within reach is the NaN of poisoned memory, that shows or has a weight of zero.
class PoisonedPixels final : public ElementOracle {
 public:
  PoisonedPixels(const Problem& poisoned, const Problem& clean)
      : poisoned_(make_sampler(poisoned)), clean_(make_sampler(clean)) {}

  void accept(int64_t element, int component, Acceptable& out) override {
    poisoned_->accept(element, component, out);
    if (!out.free) return;
    out.clear();
    clean_->accept(element, component, out);
    out.allow(std::numeric_limits<Number>::quiet_NaN());
  }

 private:
  std::unique_ptr<ElementOracle> poisoned_;
  std::unique_ptr<ElementOracle> clean_;
};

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
    PoisonedPixels oracle{Problem(poisoned), Problem(clean)};
    return fits(s.outputs[0], oracle, s.policy);
  });
}

Mistakes list_mistakes() {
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
  add_layout(list);
  add_axis_orders(list);
  add_roundings(list);
  add_coefficients(list);
  add_precisions(list);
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

}  // namespace

const Mistakes& catalog() {
  static const Mistakes list = list_mistakes();
  return list;
}

bool solves(const Problem& problem, const Case&, std::span<const Output> outputs,
            const Policy& policy) {
  return outputs[0].shape == problem.output_shape() &&
         fits(outputs[0], *make_sampler(problem), policy);
}

}  // namespace tensorvet::grid_sample
