#pragma once

#include "core/restatements.hpp"
#include "ops/common/onnx.hpp"
#include "ops/grid_sample/models.hpp"

namespace tensorvet::grid_sample {

/// What the forward and the backward operation share. It sees only x and the grid. Each group of
/// functions is defined in the file of its topic.
class Sampling : public Operation,
                 public Variations,
                 public LargeCases,
                 public Sizes,
                 public Restatements,
                 public Causes,
                 public Diagnoses,
                 public Pictures {
 public:
  /// It adds the attributes and the keys of features to `spec`.
  Sampling(Spec spec, Mistakes catalog, Solver solver);

  std::string beyond_limits(const Case& c) const override;

  Case generate(Choices& choices, const Aim& aim) const override;
  /// The shapes of `previous` again, with one other attribute or dtype, or only other values.
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override;
  Case refill(const Case& old, Choices& choices) const override;

  std::vector<std::string_view> size_names() const override;
  Dims sizes_of(const Case& c) const override;
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override;

  std::vector<Case> restatements(const Case& c) const override;

  std::vector<Step> simplify(const Case& c) const override;
  std::optional<Case> redraw(const Case& c, Choices& choices) const override;
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override;

  std::span<const Mistake> mistakes() const final { return catalog_.mistakes(); }
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const final;
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override;

  /// The image around the point that an element of the forward output samples, with its taps.
  void illustrate(const Case& c, std::optional<ElementRef> element,
                  std::vector<Picture>& pictures) const override;

 protected:
  /// With `backs_in_part`, a large x of which few pixels are sampled gets memory for those alone.
  static CallPlan plan_of(const Case& c, bool backs_in_part);
  /// The backward pass gets no `vast_x`: its grad_x would need memory for every element.
  std::vector<Case> grown_cases(const Aim& aim, bool vast_x) const;

  const Mistakes catalog_;

 private:
  Solver solver_;
};

class GridSample final : public Sampling, public OnnxOperator {
 public:
  GridSample();

  Expectation oracle(const Case& c, const Policy& policy) const override;
  CallPlan plan(const Case& c) const override { return plan_of(c, true); }
  FeatureSet features(const Case& c, std::optional<ElementRef> element) const override;

  std::vector<Case> large_cases(const Aim& aim) const override { return grown_cases(aim, true); }
  std::optional<Case> generate_vast(Choices& choices, const Aim& aim) const override;
  std::optional<Case> scaled_down(const Case& c) const override;

  std::optional<Case> isolated(const Case& c, ElementRef wrong) const override;
  const Rule* rule_broken(const Case& c, const Verdict& verdict,
                          const FeatureSet& needs) const override;

  std::string_view onnx_type() const override { return "GridSample"; }
  Case in_onnx_terms(const Case& c) const override;

 private:
  static Mistakes list_mistakes();
  static bool solves(const Sampled& s, const Problem& problem);
};

/// Without data. One that is `arranged` is not plain dense, as far as the aim allows, and a
/// `sparse` one has elements very far apart.
Tensor draw_descriptor(Choices& choices, const Aim& aim, DType dtype, Dims shape, bool arranged,
                       bool sparse);

}  // namespace tensorvet::grid_sample
