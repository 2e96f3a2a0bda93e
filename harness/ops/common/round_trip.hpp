#pragma once

// What the operations share that pass one tensor through DLPack and expect the same one back.

#include "ops/common/features.hpp"
#include "ops/common/tensor_operation.hpp"

namespace tensorvet::round_trip {

/// "1.3"
std::optional<DLPackVersion> parse_version(std::string_view text);

/// Where a text attribute stands in `values`: 0 if it is absent, and their number if it is none.
size_t index_of(const Case& c, std::string_view name, std::span<const std::string_view> values);

/// The features of the tensor itself.
struct TensorFeatures {
  struct Rules {
    const Rule* empty;
    const Rule* dense;
    StorageFeatures::Rules storage;
  };

  void mark(const Tensor& tensor, FeatureSet& set) const;

  FeatureList& list;
  Rules rules;
  size_t first = list.items().size();
  size_t empty = list.extreme("extents=empty", rules.empty);
  StorageFeatures storage{list, "tensor", rules.storage};
  size_t unit = list.storage("tensor.strides=odd-on-unit-axis");
  size_t scalar = list.extreme("extents=none");
  size_t deep = list.trigger("axes=more-than-4");
  size_t many = list.trigger("elements=more-than-255");
  TypeFeatures type{list, "tensor", nullptr};
  size_t dtype = list.dtypes("dtype", DType::kBool, DType::kComplex128);
  RankFeatures rank{list};
  size_t dense = list.descriptive("strided=no", rules.dense);
  size_t strided = list.descriptive("strided=yes");
  size_t canonical = list.descriptive("strides=canonical");
  size_t not_canonical = list.descriptive("strides=other");
  size_t row_major = list.descriptive("memory=row-major");
  size_t permuted = list.descriptive("memory=permuted");
  size_t gapped = list.descriptive("memory=gapped");
  size_t broadcast = list.descriptive("memory=broadcast");
  size_t reversed = list.descriptive("memory=reversed");
  size_t offset = list.descriptive("memory=offset");
  size_t end = list.items().size();
};

class RoundTrip : public TensorOperation, public Diagnoses {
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
