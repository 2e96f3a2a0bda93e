#include "ops/grid_sample/operation.hpp"

#include "ops/grid_sample/features.hpp"
#include "ops/grid_sample/oracle.hpp"

namespace tensorvet::grid_sample {
namespace {

Operation::Spec completed(Operation::Spec spec) {
  using enum AttributeSpec::Type;
  spec.attributes = {{"opset", kInteger},
                     {"layout", kText},
                     {"mode", kText},
                     {"padding_mode", kText},
                     {"align_corners", kInteger}};
  spec.always_given.set("layout", "nchw");
  spec.always_given.set("opset", kDefaultOpset);
  spec.keys.limitable = {"dtype",        "grid_dtype",    "rank",    "layout", "mode",
                         "padding_mode", "align_corners", "strided", "opset"};
  spec.keys.always_invalid = {"grid_dtype=invalid",
                              "mode=invalid",
                              "padding_mode=invalid",
                              "layout=invalid",
                              "rank=0",
                              "rank=1",
                              "rank=2"};
  return spec;
}

}  // namespace

Sampling::Sampling(Spec spec, Mistakes catalog, Solver solver)
    : Operation(completed(std::move(spec))), catalog_(std::move(catalog)), solver_(solver) {}

CallPlan Sampling::plan_of(const Case& c, bool backs_in_part) {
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

std::string Sampling::beyond_limits(const Case& c) const {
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

GridSample::GridSample()
    : Sampling({.name = "grid_sample",
                .inputs = {"x", "grid"},
                .rules = all_rules(),
                .safety = &kSafety,
                .precision = &kPrecision,
                .features = bits().list.items(),
                .plain_rules = {&kPosition, &kCubic, &kOutput},
                .weight = 14},
               list_mistakes(), solves) {}

FeatureSet GridSample::features(const Case& c, std::optional<ElementRef> element) const {
  return features_of(c, element ? std::optional(element->index) : std::nullopt);
}

const Rule* GridSample::rule_broken(const Case& c, const Verdict& verdict,
                                    const FeatureSet& needs) const {
  if (verdict.mismatch != Mismatch::kWrongValue) return nullptr;
  // The element of a non-finite point may have any value, so this wrong one is another point's.
  if (features_of(c)[bits().non_finite_point]) return &kNonFinite;
  return needs[bits().omitted] ? &kAttributes : nullptr;
}

Case GridSample::in_onnx_terms(const Case& c) const {
  const Problem problem(c);
  Case plain = c.bare();
  plain.attributes.erase("layout");
  plain.attributes.set("opset", problem.opset);
  if (problem.nhwc && problem.x.rank() > 2) {
    plain.inputs[0] = with_axis_moved(problem.x, problem.x.rank() - 1, 1);
  }
  return plain;
}

const Operation& operation() {
  static const GridSample op;
  return op;
}

}  // namespace tensorvet::grid_sample
