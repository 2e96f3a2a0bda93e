#include "core/cases/arrange.hpp"
#include "ops/common/onnx.hpp"
#include "ops/grid_sample/call.hpp"
#include "ops/grid_sample/features.hpp"
#include "ops/grid_sample/generalize.hpp"
#include "ops/grid_sample/generate.hpp"
#include "ops/grid_sample/illustrate.hpp"
#include "ops/grid_sample/large.hpp"
#include "ops/grid_sample/mistake_cases.hpp"
#include "ops/grid_sample/mistakes.hpp"
#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample/problem.hpp"
#include "ops/grid_sample/simplify.hpp"
#include "ops/grid_sample/sizes.hpp"

namespace tensorvet::grid_sample {
namespace {

Operation::Spec own_spec() {
  Operation::Spec spec = basic_spec();
  spec.name = "grid_sample";
  spec.rules = all_rules();
  spec.safety = &kSafety;
  spec.precision = &kPrecision;
  spec.features = bits().list.items();
  spec.plain_rules = {&kPosition, &kCubic, &kOutput};
  spec.weight = 14;
  return spec;
}

std::optional<int64_t> index_of(std::optional<ElementRef> element) {
  return element ? std::optional(element->index) : std::nullopt;
}

class GridSample final : public Operation,
                         public Variations,
                         public LargeCases,
                         public ImageSizes,
                         public Causes,
                         public Diagnoses,
                         public Pictures,
                         public OnnxOperator {
 public:
  GridSample() : Operation(own_spec()) {}

  Expectation oracle(const Case& c, const Policy& policy) const override {
    return grid_sample::expect(c, policy.precision);
  }

  CallPlan plan(const Case& c) const override { return plan_of(c, true); }
  std::string beyond_limits(const Case& c) const override { return grid_sample::beyond_limits(c); }

  FeatureSet features(const Case& c, std::optional<ElementRef> element) const override {
    return features_of(c, index_of(element));
  }
  Case generate(Choices& choices, const Aim& aim) const override {
    return grid_sample::generate(*this, choices, aim);
  }
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override {
    return grid_sample::follow(previous, choices, aim);
  }
  Case refill(const Case& c, Choices& choices) const override {
    return grid_sample::refill(c.bare(), choices);
  }
  std::optional<Case> generate_vast(Choices& choices, const Aim& aim) const override {
    return grid_sample::generate_vast(*this, choices, aim);
  }
  std::vector<Case> large_cases(const Aim& aim) const override {
    return grid_sample::large_cases(*this, aim, true);
  }
  std::optional<Case> scaled_down(const Case& c) const override {
    return grid_sample::scaled_down(c);
  }
  const Rule* rule_broken(const Case& c, const Verdict& verdict,
                          const FeatureSet& needs) const override {
    if (verdict.mismatch != Mismatch::kWrongValue) return nullptr;
    // The element of a non-finite point may have any value, so this wrong one is another point's.
    if (features_of(c)[bits().non_finite_point]) return &kNonFinite;
    return needs[bits().omitted] ? &kAttributes : nullptr;
  }

  std::span<const Mistake> mistakes() const override { return catalog().mistakes(); }
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const override {
    return catalog().model_of(mistake).explains(solves, c, observation, policy);
  }
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override {
    return case_for(catalog().model_of(suspect).showcase, finding, draw);
  }

  std::vector<Step> simplify(const Case& c) const override { return grid_sample::simplify(c); }
  std::optional<Case> isolated(const Case& c, ElementRef element) const override {
    return grid_sample::isolated(c, element.index);
  }
  std::optional<Case> redraw(const Case& c, Choices& choices) const override {
    return grid_sample::redraw(c, choices);
  }
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override {
    return grid_sample::generalize(c, features, probe);
  }
  void illustrate(const Case& c, std::optional<ElementRef> element,
                  std::vector<Picture>& pictures) const override {
    if (auto picture = picture_of(c, index_of(element))) pictures.push_back(std::move(*picture));
  }
  std::string_view onnx_type() const override { return "GridSample"; }
  Case in_onnx_terms(const Case& c) const override {
    const Problem problem(c);
    Case plain = c.bare();
    plain.attributes.erase("layout");
    plain.attributes.set("opset", problem.opset);
    if (problem.nhwc && problem.x.rank() > 2) {
      plain.inputs[0] = with_axis_moved(problem.x, problem.x.rank() - 1, 1);
    }
    return plain;
  }
};

}  // namespace

const Operation& operation() {
  static const GridSample op;
  return op;
}

}  // namespace tensorvet::grid_sample
