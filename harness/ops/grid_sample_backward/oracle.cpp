#include "ops/grid_sample_backward/sums.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

/// A gradient of a call that samples nothing. Only without channels can it have points.
class Zeros final : public ElementOracle {
 public:
  Zeros(const Problem& problem, bool by_grid) : problem_(problem), by_grid_(by_grid) {}

  void accept(int64_t element, int, Acceptable& out) override {
    out.allow(0);
    if (!by_grid_) return;
    const size_t rank = problem_.spatial_rank;
    // Row-major, the last index names a coordinate.
    const int64_t first = element - element % static_cast<int64_t>(rank);
    for (size_t i = 0; i < rank; ++i) {
      const auto g =
          problem_.grid.at<double>(problem_.grid.locate(first + static_cast<int64_t>(i)));
      const int64_t extent = std::max<int64_t>(problem_.extent(rank - 1 - i), 1);
      out.free |= Axis<Number>::overflows(Arithmetic(problem_), extent, g);
    }
  }

 private:
  const Problem problem_;
  bool by_grid_;
};

}  // namespace

Expectation expect(const Case& c, Precision precision) {
  Problem problem(c);
  problem.precision = precision;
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
    expectation.outputs[0].elements = std::make_unique<Zeros>(problem, false);
    expectation.outputs[1].elements = std::make_unique<Zeros>(problem, true);
  }
  return expectation;
}

}  // namespace tensorvet::grid_sample_backward
