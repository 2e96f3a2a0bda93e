#include "ops/grid_sample_backward/oracle.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

/// Whether a coordinate of the point that has this element of the grid overflows.
bool point_overflows(const Problem& problem, int64_t element) {
  const size_t rank = problem.spatial_rank;
  const int64_t first = element - element % static_cast<int64_t>(rank);
  for (size_t i = 0; i < rank; ++i) {
    const auto g = problem.grid.at<double>(problem.grid.locate(first + static_cast<int64_t>(i)));
    const int64_t extent = std::max<int64_t>(problem.extent(rank - 1 - i), 1);
    if (Axis<Number>::overflows(Arithmetic(problem), extent, g)) return true;
  }
  return false;
}

}  // namespace

Expectation GridSampleBackward::oracle(const Case& c, const Policy& policy) const {
  Problem problem(c);
  problem.precision = policy.precision;
  const Tensor& upstream = c.inputs[kUpstream];
  Expectation expectation;
  expectation.outputs.push_back({problem.x.dtype, problem.x.shape});
  expectation.outputs.push_back({problem.grid.dtype, problem.grid.shape});
  const bool may_succeed = grid_sample::expect_errors(problem, expectation);
  expectation.open_rule = carried(expectation.open_rule);
  if (problem.bad_rank || has_bad_upstream(problem, c)) {
    expectation.errors |= error_set(ErrorClass::kShape);
    if (upstream.rank() != problem.x.rank()) expectation.errors |= error_set(ErrorClass::kRank);
    if (may_succeed) expectation.reason = "a grad_output of the wrong shape";
    expectation.open_rule = nullptr;
  } else if (problem.samples()) {
    expectation.outputs[0].elements = make_grad_x(problem, upstream);
    expectation.outputs[1].elements = make_grad_grid(problem, upstream);
  } else if (may_succeed) {
    // The call samples nothing. Only without channels can it have points.
    expectation.outputs[0].elements =
        make_oracle([](int64_t, int, Acceptable& out) { out.allow(0); });
    expectation.outputs[1].elements = make_oracle([problem](int64_t element, int, Acceptable& out) {
      out.allow(0);
      out.free = point_overflows(problem, element);
    });
  }
  return expectation;
}

}  // namespace tensorvet::grid_sample_backward
