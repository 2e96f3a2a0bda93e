#include "ops/grid_sample_backward/operation.hpp"

#include "ops/grid_sample_backward/features.hpp"
#include "ops/grid_sample_backward/oracle.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

int64_t bytes_of(const Tensor& tensor) {
  return count_of(tensor.shape) * static_cast<int64_t>(size_of(tensor.dtype));
}

}  // namespace

GridSampleBackward::GridSampleBackward()
    : Sampling({.name = "grid_sample_backward",
                .inputs = {"x", "grid", "grad_output"},
                .outputs = {"grad_x", "grad_grid"},
                .rules = all_rules(),
                .safety = carried(&grid_sample::kSafety),
                .precision = carried(&grid_sample::kPrecision),
                .features = bits().list.items(),
                .plain_rules = {carried(&grid_sample::kPosition), carried(&grid_sample::kCubic),
                                &kOutputs, &kGradX, &kGradGrid},
                .weight = 8},
               list_mistakes(), solves) {}

CallPlan GridSampleBackward::plan(const Case& c) const {
  CallPlan plan = plan_of(c, false);
  plan.output_bytes = bytes_of(c.inputs[0]) + bytes_of(c.inputs[1]);
  plan.work = 2 * plan.work + count_of(c.inputs[0].shape);
  return plan;
}

std::string GridSampleBackward::beyond_limits(const Case& c) const {
  const Problem problem(c);
  if (!is_float(problem.x.dtype) || c.inputs[kUpstream].dtype != problem.x.dtype) {
    return "needs an x of a float type, and a grad_output of that same type";
  }
  if (std::max(bytes_of(problem.x), bytes_of(problem.grid)) > kMaxSpanBytes) {
    return "has a gradient of more than the limit of " + std::to_string(kMaxSpanBytes) + " bytes";
  }
  std::string forward = Sampling::beyond_limits(c);
  if (!forward.empty() || !problem.samples()) return forward;
  const size_t axis_bits = problem.mode == Mode::kCubic ? 2 : problem.mode == Mode::kLinear;
  if (problem.points <= kMaxTaps >> problem.spatial_rank * axis_bits) return {};
  return "has more than the limit of " + std::to_string(kMaxTaps) + " taps in one batch entry";
}

Causes::OutputRole GridSampleBackward::role_of(size_t output) const {
  return output == 0 ? OutputRole{kUpstream, 0, &kGradX} : OutputRole{0, 1, &kGradGrid};
}

const Rule* GridSampleBackward::rule_broken(const Case& c, const Verdict& verdict,
                                            const FeatureSet& needs) const {
  const grid_sample::Features& forward = grid_sample::bits();
  // The elements that a non-finite point reaches may have any value, so this wrong one is another.
  const bool by_far_point = verdict.output == 1 && needs[forward.far];
  if (verdict.mismatch == Mismatch::kWrongValue && !by_far_point &&
      features(c, {})[forward.non_finite_point]) {
    return &kNonFinite;
  }
  // The features of grad_output come last in the list, and outrank the others all the same.
  const FeatureSet own = needs >> bits().first_own << bits().first_own;
  const FeatureSet telling = own & ~features_about(Feature::Aspect::kBranch);
  return telling.any() ? &rule_for(telling) : nullptr;
}

const Operation& operation() {
  static const GridSampleBackward op;
  return op;
}

}  // namespace tensorvet::grid_sample_backward
