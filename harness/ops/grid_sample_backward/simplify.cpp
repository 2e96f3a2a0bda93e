#include "ops/common/steps.hpp"
#include "ops/grid_sample_backward/features.hpp"

namespace tensorvet::grid_sample_backward {

std::vector<Step> GridSampleBackward::simplify(const Case& c) const {
  const Problem problem(c);
  Steps steps(c);
  if (has_bad_upstream(problem, c)) {
    for (size_t axis = 0; axis < c.inputs[kUpstream].rank(); ++axis)
      steps.slices({kUpstream}, axis);
    steps.edit([](Case& s) {
      s.inputs[kUpstream] = refilled(describe(s.inputs[0].dtype, upstream_shape(Problem(s))),
                                     s.inputs[kUpstream], [](int64_t) { return 0; });
    });
  }
  steps.arrangement(kUpstream);
  steps.values(kUpstream);
  std::vector<Step> all;
  for (Step& step : Sampling::simplify(c)) {
    all.emplace_back([&c, step = std::move(step)] { return with_upstream_of(c, step()); });
  }
  std::ranges::move(steps.take(), std::back_inserter(all));
  return all;
}

std::optional<Case> GridSampleBackward::resized(const Case& c, size_t which, int64_t size) const {
  std::optional<Case> other = Sampling::resized(c, which, size);
  return other ? with_upstream_of(c, std::move(*other)) : other;
}

FeatureSet GridSampleBackward::generalize(const Case& c, const FeatureSet& features,
                                          const FailsAlike& probe) const {
  const grid_sample::Features& forward = grid_sample::bits();
  if (features[bits().bad_upstream] && !features[forward.empty_input]) {
    return FeatureSet().set(bits().bad_upstream);
  }
  FeatureSet needed = Sampling::generalize(c, features, [&](std::vector<Case> cases) {
    for (Case& other : cases) other = with_upstream_of(c, std::move(other));
    return probe(cases);
  });
  // Coarse weights spoil nearly every case of a 16-bit type, and would hide coarse sums. Those show
  // alone at the centre of the image, where each weight is exact.
  FeatureSet others = triggers() & ~features_about(Feature::Aspect::kType);
  others.reset(forward.several_axes);
  if (is_half(c.inputs[0].dtype) && features[bits().off_centre] && (needed & others).none() &&
      fits_literal(c.inputs[1])) {
    Case centred = c.bare();
    fill_elements(centred.inputs[1], [](int64_t, int) { return 0.0; });
    needed[bits().off_centre] = !probe({centred}).value_or(true);
  }
  return needed;
}

}  // namespace tensorvet::grid_sample_backward
