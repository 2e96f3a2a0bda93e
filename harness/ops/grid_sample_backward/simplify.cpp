// The forward operation changes only x and the grid, so grad_output is kept in step with them.

#include "ops/common/steps.hpp"
#include "ops/grid_sample_backward/features.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

/// Keeps the values and the arrangement as far as may be.
Tensor with_shape(Tensor tensor, const Dims& shape) {
  while (tensor.rank() < shape.size()) tensor = with_axis(tensor, tensor.rank() / 2);
  while (tensor.rank() > shape.size()) {
    // The first axis that is in the way.
    const auto extra = std::ranges::mismatch(tensor.shape, shape).in1;
    tensor = without_axis(tensor, static_cast<size_t>(extra - tensor.shape.begin()), 0);
  }
  if (tensor.shape != shape && (tensor.empty() || count_of(tensor.shape) == count_of(shape))) {
    return refilled(describe(tensor.dtype, shape, Arrangement(tensor)), tensor,
                    [](int64_t flat) { return flat; });
  }
  // Cuts come first, so that nothing on the way is larger than both ends.
  for (const bool cuts : {true, false}) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (cuts ? shape[axis] < tensor.shape[axis] : shape[axis] > tensor.shape[axis]) {
        tensor = sliced(tensor, axis, 0, shape[axis]);
      }
    }
  }
  return tensor;
}

/// A shape that is off by one from `right`, in the way that `given` is off from `was_right`.
Dims misfit_like(const Dims& given, const Dims& was_right, Dims right) {
  if (given.size() > was_right.size()) right.push_back(1);
  if (given.size() < was_right.size() && !right.empty()) right.pop_back();
  if (given.size() != was_right.size() || right.empty()) return right;
  const size_t axis = std::ranges::mismatch(given, was_right).in1 - given.begin();
  int64_t& extent = right[std::min(axis, right.size() - 1)];
  extent += given[axis] < was_right[axis] && extent > 0 ? -1 : 1;
  return right;
}

/// `changed` came from `old` by a change to x, the grid or an attribute. It gets the grad_output
/// of `old`, made to fit it, or to misfit it in the same way.
Case with_upstream_of(const Case& old, Case changed) {
  const Problem before(old);
  const Problem now(changed);
  Tensor upstream = old.inputs[kUpstream];
  Dims shape = upstream_shape(now);
  if (has_bad_upstream(before, old)) {
    const Dims was_right = before.output_shape();
    shape = shape == was_right ? upstream.shape : misfit_like(upstream.shape, was_right, shape);
  } else if (before.nhwc && !now.nhwc && upstream.rank() > 2) {
    upstream = with_axis_moved(upstream, upstream.rank() - 1, 1);
  }
  if (upstream.dtype != now.x.dtype) upstream = converted(upstream, now.x.dtype);
  changed.inputs.resize(kUpstream);
  changed.inputs.push_back(with_shape(std::move(upstream), shape));
  return changed;
}

}  // namespace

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
