// A shrunk case is linear, zero-padded, unaligned and one pixel wide either because its fault needs
// that or because shrinking leads there. This tries the alternatives to tell which.

#include "ops/grid_sample/features.hpp"
#include "ops/grid_sample/operation.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr size_t kVariants = 24;
constexpr int kAttempts = 200;
constexpr int64_t kMaxRepeated = 1024;

Case with_attribute(const Case& c, std::string_view name, auto value) {
  Case other = c.bare();
  other.attributes.set(name, value);
  return other;
}

/// The same samples from an image with one more spatial axis, of one pixel.
Case lifted(const Case& c) {
  const Problem problem(c);
  const Tensor points = with_axis(problem.grid, 1);
  Dims shape = points.shape;
  shape.back() = 2;
  Case other = c.bare();
  other.inputs = {with_axis(problem.x, problem.x_axis(0)),
                  describe(points.dtype, shape, Arrangement(points))};
  if (!fits_literal(other.inputs[1])) {
    other.inputs[1] = refilled(other.inputs[1], points, [](int64_t flat) { return flat / 2; });
    return other;
  }
  fill_elements(other.inputs[1], [&](int64_t flat, int) {
    return flat % 2 == 0 ? points.at(points.locate(flat / 2)) : 0;
  });
  return other;
}

/// The first sample, repeated as often as `c` has outputs: as points, or else as channels.
Case repeated(const Case& c, bool as_points) {
  const Problem problem(c);
  const int64_t count = problem.batch * problem.channels * problem.points;
  Tensor x = sliced(sliced(problem.x, 0, 0, 1), problem.channel_axis(), 0, as_points ? 1 : count);
  Tensor grid = problem.grid;
  for (size_t axis = 0; axis <= problem.spatial_rank; ++axis) {
    grid = sliced(grid, axis, 0, as_points && axis == problem.spatial_rank ? count : 1);
  }
  return {c.op, c.attributes, {std::move(x), std::move(grid)}};
}

/// Whether a failure needs only so many outputs, whichever axis they lie on.
bool needs_only_a_count(const Case& c, const FailsAlike& probe) {
  const Problem problem(c);
  return problem.batch * problem.channels * problem.points <= kMaxRepeated &&
         fits_literal(problem.x) && fits_literal(problem.grid) &&
         probe({repeated(c, true)}).value_or(false) && probe({repeated(c, false)}).value_or(false);
}

FeatureSet set_of(std::initializer_list<size_t> members) {
  FeatureSet set;
  for (const size_t member : members) set.set(member);
  return set;
}

}  // namespace

FeatureSet Sampling::generalize(const Case& c, const FeatureSet& features,
                                const FailsAlike& probe) const {
  const Features& bit = bits();
  const Problem problem(c);
  FeatureSet needed = features & triggers();
  if (!problem.samples()) {
    // A missing check is one fault, whatever happens after it in each mode and layout.
    size_t check = bit.bad_rank;
    while (check < bit.empty_output && !features[check]) ++check;
    const FeatureSet which = set_of({bit.other_mode, bit.other_padding, bit.other_layout});
    return (check == bit.bad_attribute ? features & which : FeatureSet()).set(check);
  }

  // An index that wraps or rounds, or a NaN that is used as one, shows on many of the paths that
  // attributes select. Which of them a shrunk case ends on is chance.
  const FeatureSet index_causes = set_of({bit.non_finite_point, bit.long_axis, bit.big_plane});
  const FeatureSet paths = set_of({bit.border, bit.reflection, bit.aligned, bit.padded, bit.outside,
                                   bit.distant, bit.cubic, bit.nearest});
  if ((needed & index_causes).any() && (!needed[bit.far] || needed[bit.non_finite_point])) {
    return needed & ~paths;
  }
  const FeatureSet counts =
      set_of({bit.batches, bit.channels, bit.many_channels, bit.points, bit.many_points});
  if ((needed & counts).any() && needs_only_a_count(c, probe)) {
    needed = (needed & ~counts).set(bit.several_outputs);
  }

  SeededChoices choices(1);
  // Whether `variant`, or a redrawn one, fails too. None has a trigger other than the case's own
  // and those `added`, and none has the feature `dropped`. True if none can be run.
  const auto fails = [&](const Case& variant, size_t dropped, std::initializer_list<size_t> added) {
    const FeatureSet allowed = (features_of(c) | ~triggers() | set_of(added)).reset(dropped);
    std::vector<Case> cases;
    for (int i = 0; i < kAttempts && cases.size() < kVariants; ++i) {
      std::optional<Case> next = i == 0 ? variant : Sampling::redraw(variant, choices);
      if (next && contains(allowed, features_of(*next))) cases.push_back(std::move(*next));
    }
    return probe(cases).value_or(true);
  };
  const auto keep_unless = [&](size_t plain, auto incidental) {
    if (features[plain] && !incidental()) needed.set(plain);
  };
  FeatureSet causes = needed;
  causes.reset(bit.several_axes).reset(bit.aligned);
  keep_unless(bit.linear, [&] {
    const auto fails_as = [&](Mode mode, size_t added) {
      const Case variant = with_attribute(c, "mode", name_of(mode, problem.opset));
      return fails(variant, bit.linear, {added});
    };
    // If it needs no other feature, wrong linear and wrong cubic weights may well be two faults.
    // Only a failure of nearest too points to the position, which all modes share.
    return fails_as(Mode::kNearest, bit.nearest) ||
           (causes.any() && fails_as(Mode::kCubic, bit.cubic));
  });
  keep_unless(bit.zeros, [&] {
    const auto fails_as = [&](Padding padding, size_t added) {
      return fails(with_attribute(c, "padding_mode", name_of(padding)), bit.zeros, {added});
    };
    // Each padding has code of its own for far points, even where all of it is wrong.
    return !features[bit.far] && fails_as(Padding::kBorder, bit.border) &&
           fails_as(Padding::kReflection, bit.reflection);
  });
  keep_unless(bit.unaligned, [&] {
    return causes.any() ||
           fails(with_attribute(c, "align_corners", 1), bit.unaligned, {bit.aligned});
  });
  keep_unless(bit.unit_extent,
              [&] { return count_of(problem.x.shape) > 64 || fails(c, bit.unit_extent, {}); });
  keep_unless(bit.one_axis, [&] { return fails(lifted(c), bit.one_axis, {bit.several_axes}); });
  return needed;
}

}  // namespace tensorvet::grid_sample
