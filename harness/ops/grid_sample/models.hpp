#pragma once

// Mistakes as changes to the problem that an oracle solves, forward or backward.

#include "ops/common/mistakes.hpp"
#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample {

/// What the fresh cases for a mistake must have for it to show.
struct Showcase {
  enum class Points : uint8_t {
    /// So far inside the image that padding plays no part.
    kInterior,
    kTies,
    /// For nearest, closer to a tie than `format` can tell.
    kNearTies,
    /// Less than two pixels beyond the edges.
    kEdges,
    kOutside
  };
  Points points = Points::kInterior;
  DType format = DType::kFloat32;
  /// What to give the input at `input`, in place of the finding's own way to lie in memory.
  std::optional<Overlooked> overlooked;
  size_t input = 0;

  /// For the input `which` of a fresh case.
  Tensor descriptor(const Case& finding, size_t which, const Dims& shape, const Draw& draw) const {
    return describe_like(finding.inputs[which], shape, which == input ? overlooked : std::nullopt,
                         draw.shapes);
  }
};

struct Sampled;
/// Whether the outputs are acceptable for a problem that samples, and that stands for the case.
using Solver = bool (*)(const Sampled& s, const Problem& problem);

/// A case that samples, and what came back for it.
struct Sampled {
  const Case& c;
  const Problem problem;
  std::span<const Output> outputs;
  const Policy& policy;
  Solver solver;

  bool solves(const Problem& other) const { return other.samples() && solver(*this, other); }
  bool is_right() const { return solves(problem); }
  bool solves_with(const Departure& departure) const {
    Problem other = problem;
    other.departure = &departure;
    return solves(other);
  }
  /// Whether a point is reflected before or after it is rounded.
  bool solves_either_way(Departure departure) const {
    if (solves_with(departure)) return true;
    departure.reflects_last = true;
    return problem.padding == Padding::kReflection && solves_with(departure);
  }
  /// With `move(axis, g)` in place of each finite coordinate.
  bool solves_moved(const std::function<double(size_t, double)>& move) const {
    return solves_with({.move = [&](Coordinates& point) {
      for (size_t axis = 0; axis < problem.spatial_rank; ++axis) {
        if (std::isfinite(point[axis])) point[axis] = move(axis, point[axis]);
      }
    }});
  }
};

struct Model {
  std::function<bool(const Sampled&)> fits;
  Showcase showcase;
};
using Mistakes = Catalog<Model>;

/// Another mode, padding or alignment.
void add_attributes(Mistakes& list);
void add_roundings(Mistakes& list);
void add_coefficients(Mistakes& list);
void add_narrow_positions(Mistakes& list, DType format);
/// Whether every value of an output is one that `format` holds.
bool holds_only(const Output& output, DType format);

}  // namespace tensorvet::grid_sample
