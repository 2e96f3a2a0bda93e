#include <array>

#include "ops/common/draw.hpp"
#include "ops/common/features.hpp"
#include "ops/common/sizes.hpp"
#include "ops/common/steps.hpp"
#include "ops/from_dlpack/mistakes.hpp"
#include "ops/from_dlpack/rules.hpp"

namespace tensorvet::from_dlpack {
namespace {

class ReadBack final : public ElementOracle {
 public:
  explicit ReadBack(const Tensor& tensor) : tensor_(tensor) {}
  void accept(int64_t element, int component, Acceptable& out) override {
    out.allow(tensor_.at(tensor_.locate(element), component));
  }

 private:
  const Tensor& tensor_;
};

using Takings = std::array<Expectation::Taking, 2>;
const Takings kEitherKind{
    {{Event::kSentVersioned, {&kCapsule, 0}}, {Event::kSentLegacy, {&kCapsule, 1}}}};
const Takings kOnlyVersioned{{kEitherKind[0], {Event::kSentLegacy, {}, "capsule"}}};

bool is_legacy(const Case& c) { return c.attributes.text("capsule", "") == "legacy"; }
bool has_deleter(const Case& c) { return c.attributes.integer("deleter", 1) != 0; }

Dims draw_shape(Choices& choices) {
  Dims shape(
      choices.weighted<size_t>({{25, 1}, {28, 2}, {18, 3}, {14, 4}, {5, 5}, {4, 9}, {6, 0}}));
  for (int64_t& extent : shape) {
    extent = shape.size() > 3 ? choices.between(1, shape.size() > 5 ? 2 : 3)
                              : draw_small_extent(choices);
  }
  if (shape.empty()) return shape;
  const auto any_axis = [&]() -> int64_t& { return shape[choices.below(shape.size())]; };
  if (shape.size() < 3 && choices.one_in(12)) any_axis() = draw_vector_count(choices);
  if (shape.size() == 1 && choices.one_in(400)) shape[0] = (1 << 16) + choices.between(1, 9);
  if (choices.percent(18)) any_axis() = 0;
  return shape;
}

Tensor draw_tensor(Choices& choices, DType dtype, const Dims& shape) {
  Arrangement arrangement(shape.size());
  if (choices.one_in(300) && count_of(shape) > 0 && count_of(shape) <= 16) {
    arrangement = draw_sparse_arrangement(choices, shape, dtype);
  } else if (choices.percent(60)) {
    arrangement = draw_arrangement(choices, shape);
  }
  Tensor tensor = describe(dtype, shape, arrangement);
  draw_data(choices, tensor);
  return tensor;
}

struct Features {
  FeatureList list;
  size_t no_deleter = list.extreme("deleter=null", &kDeleter);
  size_t empty = list.extreme("extents=empty", &kEmpty);
  size_t legacy = list.trigger("capsule=legacy", &kCapsule);
  StorageFeatures storage{list, "tensor", {&kStrided, &kNullStrides, &kByteOffset, nullptr}};
  size_t unit = list.storage("tensor.strides=odd-on-unit-axis");
  size_t scalar = list.extreme("extents=none");
  size_t deep = list.trigger("axes=more-than-4");
  size_t many = list.trigger("elements=more-than-255");
  TypeFeatures type{list, "tensor", nullptr};
  size_t dtype = list.dtypes("dtype", DType::kBool, DType::kComplex128);
  RankFeatures rank{list};
  size_t versioned = list.descriptive("capsule=versioned");
  size_t dense = list.descriptive("strided=no", &kContiguous);
  size_t strided = list.descriptive("strided=yes");
  size_t canonical = list.descriptive("strides=canonical");
  size_t not_canonical = list.descriptive("strides=other");
};

class FromDlpack final : public Operation {
 public:
  explicit FromDlpack(const Features& features)
      : Operation({.name = "from_dlpack",
                   .inputs = {"tensor"},
                   .attributes = {{"capsule", AttributeSpec::Type::kText},
                                  {"deleter", AttributeSpec::Type::kBoolean}},
                   .rules = {&kContiguous, &kEmpty, &kStrided, &kByteOffset, &kNullStrides,
                             &kDeleter, &kCapsule, &kSafety},
                   .safety = &kSafety,
                   .features = features.list.items(),
                   .plain_rules = {&kContiguous},
                   .weight = 3,
                   .size_names = kTensorSizeNames,
                   .limit_keys = {"dtype", "rank", "capsule"}}),
        bit_(features) {}

  Expectation oracle(const Case& c, const Policy&) const override {
    const Tensor& tensor = c.inputs[0];
    Expectation expectation =
        Expectation::of({tensor.dtype, tensor.shape, std::make_unique<ReadBack>(tensor)});
    const bool names_versioned = c.attributes.text("capsule", "") == "versioned";
    expectation.takings = names_versioned ? kOnlyVersioned : kEitherKind;
    // NumPy has no bfloat16, so an importer that says nothing of its dtypes need not have it.
    if (tensor.dtype == DType::kBFloat16) expectation.optional_feature = "dtype";
    if (is_dense(tensor) && tensor.byte_offset == 0) return expectation;
    expectation.errors = error_set(ErrorClass::kLayout);
    if (tensor.byte_offset == 0) expectation.open_rule = &kStrided;
    if (is_dense(tensor)) expectation.open_rule = &kByteOffset;
    return expectation;
  }

  CallPlan plan(const Case& c) const override {
    const int64_t count = count_of(c.inputs[0].shape);
    return {.attributes = c.attributes,
            .capsule = is_legacy(c) ? CallPlan::Capsule::kLegacy : CallPlan::Capsule::kVersioned,
            .deleter = has_deleter(c),
            .output_bytes = count * static_cast<int64_t>(size_of(c.inputs[0].dtype)),
            .work = count};
  }

  std::string beyond_limits(const Case& c) const override {
    if (is_legacy(c) || c.attributes.text("capsule", "versioned") == "versioned") return {};
    return R"(has an attributes.capsule that is neither "versioned" nor "legacy")";
  }

  FeatureSet features(const Case& c, std::optional<int64_t>) const override {
    const Tensor& tensor = c.inputs[0];
    FeatureSet set;
    set[bit_.no_deleter] = !has_deleter(c);
    set[is_legacy(c) ? bit_.legacy : bit_.versioned] = true;
    set[bit_.empty] = tensor.empty();
    set[bit_.scalar] = tensor.rank() == 0;
    set[bit_.deep] = tensor.rank() > 4;
    set[bit_.many] = count_of(tensor.shape) > 255;
    set[bit_.dtype + static_cast<size_t>(tensor.dtype)] = true;
    const bool strided = bit_.storage.mark(tensor, set);
    set[bit_.unit] = !strided && has_odd_unit_stride(tensor);
    set[strided ? bit_.strided : bit_.dense] = true;
    set[has_canonical_strides(tensor) ? bit_.canonical : bit_.not_canonical] = true;
    bit_.type.mark(tensor.dtype, set);
    bit_.rank.mark(tensor.rank(), set);
    return set;
  }

  Case generate(Choices& choices, const Aim& aim) const override {
    DType dtype = choices.percent(45) ? draw_value_dtype(choices) : DType::kFloat32;
    dtype = steered_dtype(choices, aim, bit_.dtype, dtype, kValueDTypes);
    const Dims shape =
        draw_until([&] { return draw_shape(choices); },
                   [&](const Dims& drawn) { return aim.allows(bit_.rank.bit_of(drawn.size())); });
    Case c{this, {}, {draw_tensor(choices, dtype, shape)}};
    if (choices.percent(40))
      c.attributes.set("capsule", choices.one_in(4) ? "versioned" : "legacy");
    if (choices.percent(6)) c.attributes.set("deleter", 0);
    return c;
  }

  Case follow(const Case& previous, Choices& choices, const Aim&) const override {
    const Tensor& tensor = previous.inputs[0];
    const DType dtype = choices.one_in(4) ? draw_value_dtype(choices) : tensor.dtype;
    return {this, previous.attributes, {draw_tensor(choices, dtype, tensor.shape)}};
  }

  Case refill(const Case& c, Choices& choices) const override {
    Case other = c.bare();
    draw_data(choices, other.inputs[0]);
    return other;
  }
  std::optional<Case> redraw(const Case& c, Choices& choices) const override {
    return refill(c, choices);
  }

  Dims sizes_of(const Case& c) const override { return tensor_sizes(c.inputs[0]); }
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override {
    return with_tensor_size(c, which, size);
  }

  const Rule* rule_broken(const Case& c, Mismatch mismatch,
                          const FeatureSet& needs) const override {
    if (mismatch == Mismatch::kDeletedTwice) return &kDeleter;
    // Odd strides that address nothing leave a tensor contiguous.
    return &rule_for(needs) == &kStrided && is_dense(c.inputs[0]) ? &kContiguous : nullptr;
  }

  std::span<const Mistake> mistakes() const override { return from_dlpack::mistakes(); }
  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const override {
    return from_dlpack::explains(mistake, c, observation, policy);
  }
  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override {
    return from_dlpack::test_of(suspect, finding, draw);
  }

  std::vector<Step> simplify(const Case& c) const override {
    Steps steps(c);
    steps.edit([](Case& s) { s.attributes.erase("capsule"); });
    steps.edit([](Case& s) { s.attributes.erase("deleter"); });
    steps.everything(0);
    return steps.take();
  }

  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override {
    // An empty tensor's strides mean nothing, so whichever of them shows a fault, it is one fault.
    if (features[bit_.empty]) {
      return features & FeatureSet().set(bit_.empty).set(bit_.no_deleter).set(bit_.legacy);
    }
    // A fault that other families of types show too is not about the type, but at most its size.
    FeatureSet own_family;
    bit_.type.mark(c.inputs[0].dtype, own_family);
    std::vector<Case> others;
    for (const DType dtype : {DType::kBool, DType::kInt8, DType::kInt16, DType::kFloat16,
                              DType::kInt64, DType::kFloat64, DType::kComplex64}) {
      FeatureSet family;
      bit_.type.mark(dtype, family);
      if ((family & own_family).any()) continue;
      others.push_back({this, c.attributes, {converted(c.inputs[0], dtype)}});
    }
    const bool incidental = own_family.any() && probe(others).value_or(false);
    return features & triggers() & (incidental ? ~own_family : triggers());
  }

 private:
  const Features& bit_;
};

}  // namespace

const Operation& operation() {
  static const Features features;
  static const FromDlpack op(features);
  return op;
}

}  // namespace tensorvet::from_dlpack
