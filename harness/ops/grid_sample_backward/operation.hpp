#pragma once

#include "ops/grid_sample/operation.hpp"

namespace tensorvet::grid_sample_backward {

using grid_sample::Mode;
using grid_sample::Padding;
using grid_sample::Problem;

/// Each group of functions is defined in the file of its topic.
class GridSampleBackward final : public grid_sample::Sampling {
 public:
  GridSampleBackward();

  Expectation oracle(const Case& c, const Policy& policy) const override;
  CallPlan plan(const Case& c) const override;
  std::string beyond_limits(const Case& c) const override;
  FeatureSet features(const Case& c, std::optional<ElementRef> element) const override;

  Case generate(Choices& choices, const Aim& aim) const override;
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override;
  Case refill(const Case& c, Choices& choices) const override;
  std::optional<Case> redraw(const Case& c, Choices& choices) const override;
  std::vector<Case> large_cases(const Aim& aim) const override { return grown_cases(aim, false); }

  std::vector<Step> simplify(const Case& c) const override;
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override;
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override;

  OutputRole role_of(size_t output) const override;
  const Rule* rule_broken(const Case& c, const Verdict& verdict,
                          const FeatureSet& needs) const override;
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override;

  /// For grad_grid, the image around its point. For grad_x, the points that add to its pixel, and
  /// the image around the first of them.
  void illustrate(const Case& c, std::optional<ElementRef> element,
                  std::vector<Picture>& pictures) const override;

 private:
  static grid_sample::Mistakes list_mistakes();
  static bool solves(const grid_sample::Sampled& s, const Problem& problem);
};

/// The input grad_output, which comes from upstream.
inline constexpr size_t kUpstream = 2;

/// The shape that grad_output should have. That of x where the ranks leave none.
inline Dims upstream_shape(const Problem& problem) {
  return problem.bad_rank ? problem.x.shape : problem.output_shape();
}

inline bool has_bad_upstream(const Problem& problem, const Case& c) {
  return !problem.bad_rank && c.inputs[kUpstream].shape != problem.output_shape();
}

}  // namespace tensorvet::grid_sample_backward
