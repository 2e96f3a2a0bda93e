#include "ops/grid_sample/call.hpp"

#include "ops/grid_sample/problem.hpp"
#include "ops/grid_sample/reach.hpp"

namespace tensorvet::grid_sample {

Operation::Spec basic_spec() {
  using Type = AttributeSpec::Type;
  Attributes always_given;
  always_given.set("layout", "nchw");
  always_given.set("opset", kDefaultOpset);
  return {.inputs = {"x", "grid"},
          .attributes = {{"opset", Type::kInteger},
                         {"layout", Type::kText},
                         {"mode", Type::kText},
                         {"padding_mode", Type::kText},
                         {"align_corners", Type::kInteger}},
          .always_given = always_given,
          .keys = {.limitable = {"dtype", "grid_dtype", "rank", "layout", "mode", "padding_mode",
                                 "align_corners", "strided", "opset"},
                   .always_invalid = {"grid_dtype=invalid", "mode=invalid", "padding_mode=invalid",
                                      "layout=invalid", "rank=0", "rank=1", "rank=2"}}};
}

CallPlan plan_of(const Case& c, bool backs_in_part) {
  const Problem problem(c);
  CallPlan plan;
  if (!problem.samples()) return plan;
  const int64_t count = problem.batch * problem.channels * problem.points;
  const size_t tap_bits = problem.spatial_rank * (problem.mode == Mode::kCubic ? 2 : 1);
  plan.output_bytes = count * static_cast<int64_t>(size_of(problem.x.dtype));
  plan.work = count << tap_bits;
  if (backs_in_part) plan.backed = runs_within_reach(problem);
  const bool unlikely = plan.backed && storage_bytes(problem.x) > kVastBytes;
  (unlikely ? plan.sweep_work : plan.work) += count_of(problem.x.shape) / 4;
  return plan;
}

std::string beyond_limits(const Case& c) {
  const Problem problem(c);
  if (!problem.samples()) return {};
  if (problem.spatial_rank > kMaxSpatialRank) {
    return "has more than the limit of " + std::to_string(kMaxSpatialRank) + " spatial axes";
  }
  const auto element_size = static_cast<int64_t>(size_of(problem.x.dtype));
  const int64_t limit = std::min(kMaxElements, kMaxSpanBytes / element_size);
  if (checked_count(problem.output_shape()).value_or(INT64_MAX) <= limit) return {};
  return "has an output of more than the limit of " + std::to_string(limit) + " elements";
}

}  // namespace tensorvet::grid_sample
