#pragma once

// grad_output, the gradient that comes from upstream. The code of the forward operation sees only x
// and the grid, and these keep the third input in step with them.

#include "ops/grid_sample/problem.hpp"

namespace tensorvet::grid_sample_backward {

using grid_sample::Mode;
using grid_sample::Padding;
using grid_sample::Problem;

inline constexpr size_t kUpstream = 2;

/// The shape that grad_output should have. That of x where the ranks leave none.
Dims upstream_shape(const Problem& problem);
inline bool has_bad_upstream(const Problem& problem, const Case& c) {
  return !problem.bad_rank && c.inputs[kUpstream].shape != problem.output_shape();
}

Case without_upstream(const Case& c);
/// `changed` came from `old` by a change to x, the grid or an attribute. It gets the grad_output
/// of `old`, made to fit it, or to misfit it in the same way.
Case with_upstream_of(const Case& old, Case changed);

}  // namespace tensorvet::grid_sample_backward
