#pragma once

// The operation that a declaration gives. It knows shapes, and leaves values to a reference.

#include "core/parts.hpp"
#include "ops/declared/features.hpp"
#include "ops/declared/outline.hpp"

namespace tensorvet::declared {

/// Throws SetupError for a declaration that is malformed, or that no call can meet.
std::unique_ptr<Operation> declare(const Node& node);

/// What the Spec of a Declared borrows.
struct Definition {
  explicit Definition(const Node& node);

  std::string json;
  Declaration declaration;
  Features bits{declaration};
};

class Declared final : public Operation,
                       public Variations,
                       public OwnSuite,
                       public LargeCases,
                       public Sizes,
                       public Causes {
 public:
  /// `smallest` is a small call that has a size.
  Declared(std::unique_ptr<const Definition> definition, Outline smallest);

  std::string beyond_limits(const Case& c) const override;
  CallPlan plan(const Case& c) const override;
  FeatureSet features(const Case& c, std::optional<ElementRef> element = {}) const override;

  // In generate.cpp.
  Case generate(Choices& choices, const Aim& aim) const override;
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override;
  Case refill(const Case& c, Choices& choices) const override;
  std::optional<Case> redraw(const Case& c, Choices& choices) const override;

  // In edges.cpp.
  std::vector<Case> suite() const override;
  std::vector<Case> large_cases(const Aim& aim) const override;

  // In simplify.cpp.
  std::vector<Step> simplify(const Case& c) const override;
  std::vector<std::string_view> size_names() const override;
  Dims sizes_of(const Case& c) const override;
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override;

  // In causes.cpp.
  OutputRole role_of(size_t /*output*/) const override { return {bits_.main_input}; }
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& fails) const override;
  std::vector<std::string> conditions(const Case& c, const FeatureSet& needs) const override;
  const Rule* rule_broken(const Case& c, const Verdict& verdict,
                          const FeatureSet& needs) const override;

 private:
  Expectation oracle(const Case& c, const Policy& policy) const override;

  Outline draw_outline(Choices& choices, const Aim& aim) const;
  Arrangement draw_layout(Choices& choices, const Aim& aim, size_t input, const Dims& shape,
                          DType dtype) const;
  Case draw_call(const Outline& outline, Choices& choices, const Aim& aim) const;

  /// These keep what is wrong with an invalid call.
  Case with_variables(const Case& c, const Variables& before, const Variables& after,
                      std::optional<size_t> from_end = {}) const;
  Case with_dtype(const Case& c, size_t input, DType dtype) const;
  Case with_attribute(const Case& c, size_t attribute, size_t value) const;

  std::unique_ptr<const Definition> definition_;
  const Declaration& declaration_;
  const Features& bits_;
  Outline smallest_;
  std::vector<Breach> breaches_;
};

}  // namespace tensorvet::declared
