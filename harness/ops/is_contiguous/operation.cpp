#include "ops/is_contiguous/operation.hpp"
#include "ops/common/draw.hpp"
#include "ops/common/features.hpp"
#include "ops/common/steps.hpp"
#include "ops/common/tensor_operation.hpp"
#include "ops/is_contiguous/rules.hpp"

namespace tensorvet::is_contiguous {
namespace {

/// Row-major order is memory order if stepping any axis moves exactly one element past all that
/// the axes inside it reach.
bool walks_in_order(const Tensor& tensor) {
  if (tensor.empty()) return true;
  __int128_t reached = 0;
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != reached + 1) return false;
    reached += static_cast<__int128_t>(tensor.shape[axis] - 1) * tensor.strides[axis];
  }
  return true;
}

/// A case file wants a byte_offset of whole elements, which must not overflow.
void retype(Tensor& descriptor, DType dtype) {
  const auto size = static_cast<int64_t>(size_of(dtype));
  descriptor.byte_offset = std::min(descriptor.origin(), INT64_MAX / size) * size;
  descriptor.dtype = dtype;
}

struct Features {
  FeatureList list;
  size_t invalid = list.extreme("extents=invalid", &kInvalidExtents);
  size_t empty = list.extreme("extents=empty", &kEmpty);
  size_t scalar = list.extreme("extents=none", &kScalar);
  size_t unit = list.storage("tensor.strides=odd-on-unit-axis", &kUnitAxis);
  size_t lanes = list.extreme("lanes=several", &kOtherFields);
  size_t cuda = list.extreme("device=cuda", &kOtherFields);
  size_t not_float32 = list.type("tensor.type=not-float32", &kOtherFields);
  StorageFeatures storage{list, "tensor", {&kStrides, &kNullStrides, &kOtherFields, &kStrides}};
  // Both are triggers: a wrong yes and a wrong no have different causes.
  size_t yes = list.trigger("answer=yes", &kStrides);
  size_t no = list.trigger("answer=no", &kStrides);
  size_t deep = list.trigger("axes=more-than-4");
  TypeFeatures type{list, "tensor", nullptr};
  size_t dtype = list.dtypes("dtype", DType::kBool, DType::kFloat4E2M1);
  RankFeatures rank{list};
  size_t one_lane = list.descriptive("lanes=1");
  size_t cpu = list.descriptive("device=cpu");
  size_t valid = list.descriptive("valid=yes");
  size_t not_valid = list.descriptive("valid=no");
};

class IsContiguous final : public TensorOperation, public UsualMistakes {
 public:
  explicit IsContiguous(const Features& features)
      : TensorOperation({.name = "is_contiguous",
                         .inputs = {"tensor"},
                         .rules = {&kEmpty, &kScalar, &kNullStrides, &kUnitAxis, &kStrides,
                                   &kOtherFields, &kInvalidExtents, &kSafety},
                         .safety = &kSafety,
                         .features = features.list.items(),
                         .plain_rules = {&kStrides},
                         .predicate = true,
                         .weight = 3}),
        bit_(features) {}

  Expectation oracle(const Case& c, const Policy&) const override {
    const Tensor& tensor = c.inputs[0];
    const bool valid = checked_count(tensor.shape).has_value();
    auto answer =
        make_oracle([valid, yes = valid && walks_in_order(tensor)](int64_t, int, Acceptable& out) {
          out.free = !valid;
          if (valid) out.allow(yes ? 1 : 0);
        });
    Expectation expectation = Expectation::of({.elements = std::move(answer)});
    if (valid) return expectation;
    Dims others = tensor.shape;
    const bool negative = std::erase_if(others, [](int64_t extent) { return extent < 0; }) != 0;
    if (negative) expectation.errors |= error_set(ErrorClass::kShape);
    if (!checked_count(others)) expectation.errors |= error_set(ErrorClass::kOverflow);
    expectation.reason = "invalid extents";
    expectation.open_rule = &kInvalidExtents;
    return expectation;
  }

  CallPlan plan(const Case&) const override { return {.output_bytes = 1}; }

  FeatureSet features(const Case& c, std::optional<ElementRef>) const override {
    const Tensor& tensor = c.inputs[0];
    const bool valid = checked_count(tensor.shape).has_value();
    const bool contiguous = valid && walks_in_order(tensor);
    FeatureSet set;
    set[bit_.invalid] = !valid;
    set[valid ? bit_.valid : bit_.not_valid] = true;
    set[bit_.empty] = valid && tensor.empty();
    set[bit_.scalar] = tensor.rank() == 0;
    set[bit_.unit] = contiguous && !tensor.empty() && has_odd_unit_stride(tensor);
    set[bit_.yes] = contiguous;
    set[bit_.no] = valid && !contiguous;
    set[bit_.deep] = tensor.rank() > 4;
    set[bit_.not_float32] = tensor.dtype != DType::kFloat32;
    set[tensor.lanes == 1 ? bit_.one_lane : bit_.lanes] = true;
    set[tensor.on_cuda ? bit_.cuda : bit_.cpu] = true;
    set[bit_.dtype + static_cast<size_t>(tensor.dtype)] = true;
    bit_.storage.mark(tensor, set);
    bit_.type.mark(tensor.dtype, set);
    bit_.rank.mark(tensor.rank(), set);
    return set;
  }

  Case generate(Choices& choices, const Aim& aim) const override {
    Tensor tensor = draw_descriptor(choices);
    retype(tensor, steered_dtype(choices, aim, bit_.dtype, tensor.dtype, kAllDTypes));
    return {this, {}, {std::move(tensor)}};
  }

  Case follow(const Case& previous, Choices& choices, const Aim&) const override {
    Case c = previous.bare();
    draw_strides(choices, c.inputs[0]);
    return c;
  }

  std::optional<Case> redraw(const Case& c, Choices& choices) const override {
    return follow(c, choices, {});
  }

  std::vector<Step> simplify(const Case& c) const override {
    Steps steps(c);
    steps.edit([](Case& s) { s.inputs[0].lanes = 1; });
    steps.edit([](Case& s) { s.inputs[0].on_cuda = false; });
    steps.edit([](Case& s) { s.inputs[0].byte_offset = 0; });
    steps.edit([](Case& s) { retype(s.inputs[0], DType::kFloat32); });
    steps.everything(0);
    // The steps above keep a tensor's arrangement. These keep its very strides.
    const Dims dense = dense_strides(c.inputs[0].shape);
    for (size_t axis = 0; axis < dense.size() && !c.inputs[0].null_strides; ++axis) {
      steps.edit([axis](Case& s) {
        Tensor& tensor = s.inputs[0];
        tensor.shape.erase(tensor.shape.begin() + static_cast<ptrdiff_t>(axis));
        tensor.strides.erase(tensor.strides.begin() + static_cast<ptrdiff_t>(axis));
      });
      for (const int64_t small : {1, 2}) {
        steps.edit([=](Case& s) { s.inputs[0].shape[axis] = small; });
      }
      for (const int64_t stride : {dense[axis], int64_t{0}, int64_t{1}, int64_t{2}}) {
        steps.edit([=](Case& s) { s.inputs[0].strides[axis] = stride; });
      }
    }
    return steps.take();
  }

  FeatureSet generalize(const Case&, const FeatureSet& features, const FailsAlike&) const override {
    // No stride of an empty or invalid tensor means anything, so all such faults are one.
    FeatureSet needed;
    needed[bit_.empty] = features[bit_.empty];
    needed[bit_.invalid] = features[bit_.invalid];
    return needed.any() ? needed : features & triggers();
  }

 private:
  const Features& bit_;
};

}  // namespace

const Operation& operation() {
  static const Features features;
  static const IsContiguous op(features);
  return op;
}

}  // namespace tensorvet::is_contiguous
