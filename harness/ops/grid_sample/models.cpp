#include "ops/grid_sample/models.hpp"

#include <fmt/format.h>

#include "ops/grid_sample/axis.hpp"
#include "ops/grid_sample/operation.hpp"
#include "ops/grid_sample/oracle.hpp"

namespace tensorvet::grid_sample {
namespace {

using Points = Showcase::Points;

Model changing(const std::function<void(Problem&)>& change, Points points = Points::kInterior) {
  return {[=](const Sampled& s) {
            Problem other = s.problem;
            change(other);
            return s.solves(other);
          },
          {points}};
}

/// A way for nearest to pick its pixel at an exact tie.
struct Rounding {
  double (*pixel)(double position);
  /// The only axis that it applies to, counted from the innermost.
  std::optional<size_t> axis;
};

bool rounds(const Sampled& s, const Rounding& rounding, bool reflects_first) {
  const Problem& problem = s.problem;
  const Arithmetic arithmetic(problem);
  return s.solves_moved([&](size_t i, double g) {
    const int64_t extent = problem.extent(i);
    if (rounding.axis && i + *rounding.axis + 1 != problem.spatial_rank) return g;
    if (Axis<double>::overflows(arithmetic, extent, g)) return g;
    const Axis<double> axis(problem, arithmetic, extent, g);
    const double position =
        reflects_first ? axis.position() : position_of(g, extent, problem.align);
    if (axis.effective_doubt() != 0) return g;
    return coordinate_of(rounding.pixel(position), extent, problem.align);
  });
}

Model ties_by(const Rounding& rounding) {
  return {[=](const Sampled& s) {
            if (s.problem.mode != Mode::kNearest) return s.is_right();
            return rounds(s, rounding, false) ||
                   (s.problem.padding == Padding::kReflection && rounds(s, rounding, true));
          },
          {Points::kTies}};
}

Model rounding_by(double (*pixel)(double position), Points points) {
  return {[=](const Sampled& s) {
            return s.problem.mode == Mode::kNearest ? s.solves_either_way({.pixel = pixel})
                                                    : s.is_right();
          },
          {points}};
}

/// The places at which a position can pass through a narrow format. Each is computed exactly: a
/// bound on narrow arithmetic would be wide enough to cover unrelated faults.
enum class NarrowStep : uint8_t {
  kCoordinate,
  kPosition,
  kViaFloat32,
  kBoth,
  kEachStep,
  kScaleShift
};

double position_through(DType format, NarrowStep passage, double g, int64_t extent, bool align) {
  const auto r = [&](double value) { return narrowed(format, value); };
  const double size = r(static_cast<double>(extent - align));
  switch (passage) {
    case NarrowStep::kCoordinate:
      return position_of(r(g), extent, align);
    case NarrowStep::kPosition:
      return r(position_of(g, extent, align));
    case NarrowStep::kViaFloat32:
      return r(position_of(static_cast<float>(g), extent, align));
    case NarrowStep::kBoth:
      return r(position_of(r(g), extent, align));
    case NarrowStep::kEachStep:
      return align ? r(r(r(g) + 1) * size) / 2 : r(r(r(r(g) + 1) * size) - 1) / 2;
    default:
      return r(r(r(g) * size / 2) + r(static_cast<double>(extent - 1)) / 2);
  }
}

bool positions_pass_through(const Sampled& s, DType format) {
  const Problem& problem = s.problem;
  if (precision_of(format) > Arithmetic(problem).precision) return s.is_right();
  for (const NarrowStep passage :
       {NarrowStep::kCoordinate, NarrowStep::kPosition, NarrowStep::kViaFloat32, NarrowStep::kBoth,
        NarrowStep::kEachStep, NarrowStep::kScaleShift}) {
    const bool solved = s.solves_moved([&](size_t axis, double g) {
      double position = position_through(format, passage, g, problem.extent(axis), problem.align);
      if (problem.mode == Mode::kNearest) position = std::nearbyint(position);
      return coordinate_of(position, problem.extent(axis), problem.align);
    });
    if (solved) return true;
  }
  return false;
}

}  // namespace

void add_attributes(Mistakes& list) {
  for (const bool align : {true, false}) {
    list.add("align-corners", align ? "1" : "0",
             fmt::format("it computes as if align_corners were {:d}", align),
             changing([=](Problem& p) { p.align = align; }));
  }
  list.add("align-corners", "inverted", "align_corners is inverted: 0 acts as 1, and 1 as 0",
           changing([](Problem& p) { p.align = !p.align; }));
  for (const Mode mode : {Mode::kLinear, Mode::kNearest, Mode::kCubic}) {
    list.add("other-mode", name_of(mode, 22),
             fmt::format("it computes as if mode were {}", name_of(mode, 22)),
             changing([=](Problem& p) { p.mode = mode; }));
  }
  for (const Padding padding : {Padding::kZeros, Padding::kBorder, Padding::kReflection}) {
    list.add("other-padding", name_of(padding),
             fmt::format("it computes as if padding_mode were {}", name_of(padding)),
             changing([=](Problem& p) { p.padding = padding; }, Points::kOutside));
  }
}

void add_roundings(Mistakes& list) {
  struct Tie {
    std::string_view form;
    std::string_view words;
    double (*pixel)(double);
  };
  const std::array<Tie, 4> ties{{
      {"away", "away from zero", [](double p) { return std::round(p); }},
      {"up", "up", [](double p) { return std::floor(p + 0.5); }},
      {"down", "down", [](double p) { return std::ceil(p - 0.5); }},
      {"inward", "towards zero",
       [](double p) { return std::copysign(std::ceil(std::fabs(p) - 0.5), p); }},
  }};
  for (const Tie& tie : ties) {
    list.add("ties", tie.form, fmt::format("ties round {}", tie.words), ties_by({tie.pixel}));
  }
  list.add("ties", "cast", "ties round up, and so do positions below -0.5, as (int)(p + 0.5) does",
           rounding_by([](double p) { return std::trunc(p + 0.5); }, Points::kTies));
  for (size_t axis = 0; axis < 3; ++axis) {
    for (const Tie& tie : ties) {
      list.add("ties", fmt::format("{}-{}", tie.form, "xyz"[axis]),
               fmt::format("ties round {} along {}", tie.words, "xyz"[axis]),
               ties_by({tie.pixel, axis}));
    }
  }
  list.add("rounding", "nearest-floor", "nearest rounds positions down, not to the closest pixel",
           rounding_by([](double p) { return std::floor(p); }, Points::kInterior));
  list.add("rounding", "nearest-truncated", "nearest truncates positions instead of rounding them",
           rounding_by([](double p) { return std::trunc(p); }, Points::kInterior));
  list.add("rounding", "linear-truncated", "linear truncates positions where it needs their floor",
           {[](const Sampled& s) {
              if (s.problem.mode != Mode::kLinear) return s.is_right();
              return s.solves_either_way({.truncates = true, .gain = 3});
            },
            {Points::kEdges}});
}

void add_coefficients(Mistakes& list) {
  std::vector<double> coefficients{-0.5, -1, 0.75, 0.5, -2.0 / 3, -1.0 / 3, -0.625, -0.875, -2};
  for (int twentieths = 0; twentieths >= -30; --twentieths) {
    if (twentieths != -10 && twentieths != -15 && twentieths != -20) {
      coefficients.push_back(twentieths / 20.0);
    }
  }
  for (const double a : coefficients) {
    const double gain = std::max(1.0, (1 - a / 2) / kCubicGain);
    list.add("cubic-coefficient", fmt::format("{:.3g}", a),
             fmt::format("cubic uses the coefficient {:.3g}, not -0.75", a),
             {[=](const Sampled& s) {
               if (s.problem.mode != Mode::kCubic) return s.is_right();
               return s.solves_with({.cubic_coefficient = a, .gain = gain});
             }});
  }
}

void add_narrow_positions(Mistakes& list, DType format) {
  list.add("precision", fmt::format("positions-{}", name_of(format)),
           fmt::format("positions pass through {}", name_of(format)),
           {[=](const Sampled& s) { return positions_pass_through(s, format); },
            {Points::kNearTies, format}});
}

bool holds_only(const Output& output, DType format) {
  return all_values(
      output, [&](Number value) { return std::isnan(value) || narrowed(format, value) == value; });
}

bool Sampling::explains(const Mistake& mistake, const Case& c, const Observation& observation,
                        const Policy& policy) const {
  const auto& [fits, showcase] = catalog_.model_of(mistake);
  if (showcase.overlooked && strays_by(c, showcase.input, *showcase.overlooked, observation)) {
    return true;
  }
  Problem problem(c);
  problem.precision = policy.precision;
  const std::span<const Output> outputs = results_of(observation);
  if (outputs.size() != spec().outputs.size() || !problem.samples()) {
    return !judge(c, observation, policy).failed();
  }
  return dtype_of(outputs[0].dtype) == problem.x.dtype &&
         fits({c, problem, outputs, policy, solver_});
}

}  // namespace tensorvet::grid_sample
