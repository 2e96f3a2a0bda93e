#include "ops/grid_sample/call.hpp"
#include "ops/grid_sample/large.hpp"
#include "ops/grid_sample/sizes.hpp"
#include "ops/grid_sample_backward/features.hpp"
#include "ops/grid_sample_backward/generate.hpp"
#include "ops/grid_sample_backward/illustrate.hpp"
#include "ops/grid_sample_backward/mistakes.hpp"
#include "ops/grid_sample_backward/oracle.hpp"
#include "ops/grid_sample_backward/simplify.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

Operation::Spec own_spec() {
  Operation::Spec spec = grid_sample::basic_spec();
  spec.name = "grid_sample_backward";
  spec.inputs.emplace_back("grad_output");
  spec.outputs = {"grad_x", "grad_grid"};
  spec.rules = all_rules();
  spec.safety = carried(&grid_sample::kSafety);
  spec.precision = carried(&grid_sample::kPrecision);
  spec.features = bits().list.items();
  spec.plain_rules = {carried(&grid_sample::kPosition), carried(&grid_sample::kCubic), &kOutputs,
                      &kGradX, &kGradGrid};
  spec.weight = 8;
  return spec;
}

int64_t bytes_of(const Tensor& tensor) {
  return count_of(tensor.shape) * static_cast<int64_t>(size_of(tensor.dtype));
}

class GridSampleBackward final : public Operation,
                                 public Variations,
                                 public LargeCases,
                                 public grid_sample::ImageSizes,
                                 public Causes,
                                 public Diagnoses,
                                 public Pictures {
 public:
  GridSampleBackward() : Operation(own_spec()) {}

  Expectation oracle(const Case& c, const Policy& policy) const override {
    return grid_sample_backward::expect(c, policy.precision);
  }

  CallPlan plan(const Case& c) const override {
    CallPlan plan = grid_sample::plan_of(c);
    plan.output_bytes = bytes_of(c.inputs[0]) + bytes_of(c.inputs[1]);
    plan.work = 2 * plan.work + count_of(c.inputs[0].shape);
    return plan;
  }

  std::string beyond_limits(const Case& c) const override {
    const Problem problem(c);
    if (!is_float(problem.x.dtype) || c.inputs[kUpstream].dtype != problem.x.dtype) {
      return "needs an x of a float type, and a grad_output of that same type";
    }
    if (std::max(bytes_of(problem.x), bytes_of(problem.grid)) > kMaxSpanBytes) {
      return "has a gradient of more than the limit of " + std::to_string(kMaxSpanBytes) + " bytes";
    }
    std::string forward = grid_sample::beyond_limits(c);
    if (!forward.empty() || !problem.samples()) return forward;
    const size_t axis_bits = problem.mode == Mode::kCubic ? 2 : problem.mode == Mode::kLinear;
    if (problem.points <= kMaxTaps >> problem.spatial_rank * axis_bits) return {};
    return "has more than the limit of " + std::to_string(kMaxTaps) + " taps in one batch entry";
  }

  FeatureSet features(const Case& c, std::optional<ElementRef> element) const override {
    return features_of(c, element);
  }
  Case generate(Choices& choices, const Aim& aim) const override {
    return grid_sample_backward::generate(*this, choices, aim);
  }
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override {
    return grid_sample_backward::follow(previous, choices, aim);
  }
  std::vector<Case> large_cases(const Aim& aim) const override {
    return grid_sample::large_cases(*this, aim, false);
  }
  Case refill(const Case& c, Choices& choices) const override {
    return grid_sample_backward::refill(c, choices);
  }

  OutputRole role_of(size_t output) const override {
    return output == 0 ? OutputRole{kUpstream, 0, &kGradX} : OutputRole{0, 1, &kGradGrid};
  }
  const Rule* rule_broken(const Case& c, const Verdict& verdict,
                          const FeatureSet& needs) const override {
    const grid_sample::Features& forward = grid_sample::bits();
    // The elements that a non-finite point reaches may have any value, so this wrong one is
    // another.
    const bool by_far_point = verdict.output == 1 && needs[forward.far];
    if (verdict.mismatch == Mismatch::kWrongValue && !by_far_point &&
        features_of(c)[forward.non_finite_point]) {
      return &kNonFinite;
    }
    // The features of grad_output come last in the list, and outrank the others all the same.
    const FeatureSet own = needs >> bits().first_own << bits().first_own;
    const FeatureSet telling = own & ~features_about(Feature::Aspect::kBranch);
    return telling.any() ? &rule_for(telling) : nullptr;
  }

  std::span<const Mistake> mistakes() const override { return catalog().mistakes(); }
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const override {
    return catalog().model_of(mistake).explains(solves, c, observation, policy);
  }
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override {
    return grid_sample_backward::test_of(suspect, finding, draw);
  }

  std::vector<Step> simplify(const Case& c) const override {
    return grid_sample_backward::simplify(c);
  }
  std::optional<Case> redraw(const Case& c, Choices& choices) const override {
    return grid_sample_backward::redraw(c, choices);
  }
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override {
    return grid_sample_backward::generalize(c, features, probe);
  }
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override {
    std::optional<Case> other = ImageSizes::resized(c, which, size);
    return other ? with_upstream_of(c, std::move(*other)) : other;
  }

  void illustrate(const Case& c, std::optional<ElementRef> element,
                  std::vector<Picture>& pictures) const override {
    grid_sample_backward::illustrate(c, element, pictures);
  }
};

}  // namespace

const Operation& operation() {
  static const GridSampleBackward op;
  return op;
}

}  // namespace tensorvet::grid_sample_backward
