#pragma once

// What the operations share that pass one tensor through DLPack and expect the same one back.

#include "ops/common/features.hpp"
#include "ops/common/sizes.hpp"

namespace tensorvet::round_trip {

/// "1.3"
std::optional<DLPackVersion> parse_version(std::string_view text);

/// The features of the tensor itself.
class TensorFeatures {
 public:
  struct Rules {
    const Rule* empty;
    const Rule* dense;
    StorageFeatures::Rules storage;
  };
  TensorFeatures(FeatureList& list, const Rules& rules);

  void mark(const Tensor& tensor, FeatureSet& set) const;

 private:
  friend class RoundTrip;

  size_t first_;
  size_t empty_;
  StorageFeatures storage_;
  size_t unit_, scalar_, deep_, many_;
  TypeFeatures type_;
  size_t dtype_;
  RankFeatures rank_;
  size_t dense_, strided_, canonical_, not_canonical_;
  size_t row_major_, permuted_, gapped_, broadcast_, reversed_, offset_;
  size_t end_;
};

class RoundTrip : public Operation,
                  public Variations,
                  public TensorSizes,
                  public Causes,
                  public Diagnoses {
 public:
  RoundTrip(Spec spec, const TensorFeatures& features);

  Case generate(Choices& choices, const Aim& aim) const final;
  Case follow(const Case& previous, Choices& choices, const Aim& aim) const final;
  Case refill(const Case& c, Choices& choices) const final;
  std::optional<Case> redraw(const Case& c, Choices& choices) const final;
  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override;

  std::span<const Mistake> mistakes() const final;
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const final;
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const final;

 protected:
  /// The input, element for element. It borrows the case.
  static Expectation same_tensor(const Case& c);
  static CallPlan plan_of(const Case& c);
  bool allows(const Aim& aim, DType dtype) const;

 private:
  /// It may change the tensor to suit them.
  virtual void draw_attributes(Choices& choices, const Aim& aim, Case& c) const = 0;

  const TensorFeatures& bit_;
};

}  // namespace tensorvet::round_trip
