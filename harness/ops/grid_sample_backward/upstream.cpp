#include "ops/grid_sample_backward/operation.hpp"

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

}  // namespace

Dims upstream_shape(const Problem& problem) {
  return problem.bad_rank ? problem.x.shape : problem.output_shape();
}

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

}  // namespace tensorvet::grid_sample_backward
