#include "core/arrange.hpp"
#include "ops/grid_sample/features.hpp"
#include "ops/grid_sample/generalize.hpp"
#include "ops/grid_sample/generate.hpp"
#include "ops/grid_sample/illustrate.hpp"
#include "ops/grid_sample/mistake_cases.hpp"
#include "ops/grid_sample/oracle.hpp"
#include "ops/grid_sample/problem.hpp"
#include "ops/grid_sample/simplify.hpp"
#include "ops/grid_sample/sizes.hpp"

namespace tensorvet::grid_sample {
namespace {

using Type = AttributeSpec::Type;

class GridSample final : public Operation {
 public:
  GridSample()
      : Operation(
            {.name = "grid_sample",
             .inputs = {"x", "grid"},
             .attributes = {{"opset", Type::kInteger},
                            {"layout", Type::kText},
                            {"mode", Type::kText},
                            {"padding_mode", Type::kText},
                            {"align_corners", Type::kInteger}},
             .rules = {&kRank,        &kGridShape,  &kBatch,         &kGridDType,   &kAttributes,
                       &kOpset16Rank, &kAlignValue, &kBFloat16Opset, &kEmptyInput,  &kEmptyBoth,
                       &kEmptyOutput, &kOutput,     &kPosition,      &kNearestTies, &kCubic,
                       &kPadding,     &kReflection, &kReflectedTie,  &kCubicBorder, &kFar,
                       &kNonFinite,   &kInteger,    &kIntegerCast,   &kLayout,      &kStrides,
                       &kLargeIndex,  &kPrecision,  &kSafety},
             .safety = &kSafety,
             .precision = &kPrecision,
             .features = bits().list.items(),
             .plain_rules = {&kPosition, &kCubic, &kOutput},
             .weight = 14,
             .size_names = kSizeNames,
             .limit_keys = {"dtype", "grid_dtype", "rank", "layout", "mode", "padding_mode",
                            "align_corners", "strided", "opset"},
             .always_invalid = {"grid_dtype=invalid", "mode=invalid", "padding_mode=invalid",
                                "layout=invalid", "rank=0", "rank=1", "rank=2"}}) {}

  Expectation oracle(const Case& c, const Policy& policy) const override {
    return grid_sample::expect(c, policy.precision);
  }

  CallPlan plan(const Case& c) const override {
    const Problem problem(c);
    CallPlan plan{.attributes = c.attributes};
    if (!c.attributes.find("opset")) plan.attributes.set("opset", problem.opset);
    if (!c.attributes.find("layout")) plan.attributes.set("layout", "nchw");
    if (!problem.samples()) return plan;
    const int64_t count = problem.batch * problem.channels * problem.points;
    const size_t tap_bits = problem.spatial_rank * (problem.mode == Mode::kCubic ? 2 : 1);
    plan.output_bytes = count * static_cast<int64_t>(size_of(problem.x.dtype));
    plan.work = (count << tap_bits) + count_of(problem.x.shape) / 4;
    return plan;
  }

  std::string beyond_limits(const Case& c) const override {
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

  FeatureSet features(const Case& c, std::optional<int64_t> element) const override {
    return features_of(c, element);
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
  const Rule* rule_broken(const Case& c, Mismatch mismatch,
                          const FeatureSet& needs) const override {
    if (mismatch != Mismatch::kWrongValue) return nullptr;
    // Its own element would be free, so a non-finite point has spoiled another.
    if (features_of(c)[bits().non_finite_point]) return &kNonFinite;
    return needs[bits().omitted] ? &kAttributes : nullptr;
  }

  std::span<const Mistake> mistakes() const override { return grid_sample::mistakes(); }
  Case as_taken(const Mistake& mistake, const Case& c) const override {
    return grid_sample::as_taken(mistake, c);
  }
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const override {
    return grid_sample::explains(mistake, c, observation, policy);
  }
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override {
    return case_for(showcase_of(suspect), finding, draw);
  }

  std::vector<Step> simplify(const Case& c) const override { return grid_sample::simplify(c); }
  std::optional<Case> redraw(const Case& c, Choices& choices) const override {
    return grid_sample::redraw(c, choices);
  }
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override {
    return grid_sample::generalize(c, features, probe);
  }
  Dims sizes_of(const Case& c) const override { return grid_sample::sizes_of(c); }
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override {
    return grid_sample::resized(c, which, size);
  }

  void illustrate(const Case& c, std::optional<int64_t> element,
                  std::vector<Picture>& pictures) const override {
    if (auto picture = picture_of(c, element)) pictures.push_back(std::move(*picture));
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
