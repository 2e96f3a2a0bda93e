#include "ops/common/round_trip.hpp"

#include <charconv>

#include "ops/common/draw.hpp"

namespace tensorvet::round_trip {
namespace {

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
  if (shape.size() < 6 && choices.one_in(40)) {
    // The other axes stay short, so that the case stays cheap.
    for (int64_t& extent : shape) extent = 1;
    any_axis() = choices.between(1, 3);
    const int64_t width =
        choices.one_in(20) ? draw_16_bit_limit(choices) : draw_model_width(choices);
    any_axis() = width;
  }
  if (choices.percent(18)) any_axis() = 0;
  return shape;
}

Tensor draw_tensor(Choices& choices, DType dtype, const Dims& shape) {
  Arrangement arrangement(shape.size());
  if (choices.one_in(300) && count_of(shape) > 0 && count_of(shape) <= 16) {
    arrangement = draw_sparse_arrangement(choices, shape, dtype);
  } else if (choices.percent(60)) {
    arrangement = draw_arrangement(choices, shape);
  } else {
    arrangement = draw_dense_arrangement(choices, shape);
  }
  Tensor tensor = describe(dtype, shape, arrangement);
  draw_data(choices, tensor);
  return tensor;
}

Operation::Spec completed(Operation::Spec spec) {
  spec.inputs = {"tensor"};
  spec.keys.surveyed.insert(spec.keys.surveyed.end(), {"dtype", "memory"});
  return spec;
}

}  // namespace

std::optional<DLPackVersion> parse_version(std::string_view text) {
  DLPackVersion version{};
  const char* const end = text.data() + text.size();
  const auto major = std::from_chars(std::to_address(text.begin()), end, version.major);
  if (major.ec != std::errc() || major.ptr == end || *major.ptr != '.') return std::nullopt;
  const auto minor = std::from_chars(major.ptr + 1, end, version.minor);
  return minor.ec == std::errc() && minor.ptr == end ? std::optional(version) : std::nullopt;
}

size_t index_of(const Case& c, std::string_view name, std::span<const std::string_view> values) {
  return static_cast<size_t>(std::ranges::find(values, c.attributes.text(name, values[0])) -
                             values.begin());
}

void TensorFeatures::mark(const Tensor& tensor, FeatureSet& set) const {
  set[empty] = tensor.empty();
  set[scalar] = tensor.rank() == 0;
  set[deep] = tensor.rank() > 4;
  set[many] = count_of(tensor.shape) > 255;
  set[dtype + static_cast<size_t>(tensor.dtype)] = true;
  const bool is_strided = storage.mark(tensor, set);
  set[unit] = !is_strided && has_odd_unit_stride(tensor);
  set[is_strided ? strided : dense] = true;
  set[has_canonical_strides(tensor) ? canonical : not_canonical] = true;
  type.mark(tensor.dtype, set);
  rank.mark(tensor.rank(), set);
  if (tensor.empty()) return;

  size_t memory = tensor.byte_offset == 0 ? row_major : offset;
  if (is_strided) memory = is_dense(in_memory_order(tensor)) ? permuted : gapped;
  for (size_t axis = 0; is_strided && axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] == 1 || memory == reversed) continue;
    if (tensor.strides[axis] <= 0) memory = tensor.strides[axis] < 0 ? reversed : broadcast;
  }
  set[memory] = true;
}

RoundTrip::RoundTrip(Spec spec, const TensorFeatures& features)
    : TensorOperation(completed(std::move(spec))), bit_(features) {}

Expectation RoundTrip::same_tensor(const Case& c) {
  const Tensor& tensor = c.inputs[0];
  auto read_back = make_oracle([&tensor](int64_t element, int component, Acceptable& out) {
    out.allow(tensor.at(tensor.locate(element), component));
  });
  Expectation expectation = Expectation::of({tensor.dtype, tensor.shape, std::move(read_back)});
  // NumPy has no bfloat16, so a library that says nothing of its dtypes need not have it.
  if (tensor.dtype == DType::kBFloat16) expectation.optional_feature = "dtype";
  return expectation;
}

CallPlan RoundTrip::plan_of(const Case& c) {
  const int64_t count = count_of(c.inputs[0].shape);
  return {.output_bytes = count * static_cast<int64_t>(size_of(c.inputs[0].dtype)), .work = count};
}

bool RoundTrip::allows(const Aim& aim, DType dtype) const {
  return aim.allows(bit_.dtype + static_cast<size_t>(dtype));
}

Case RoundTrip::generate(Choices& choices, const Aim& aim) const {
  DType dtype = choices.percent(45) ? draw_value_dtype(choices) : DType::kFloat32;
  dtype = steered_dtype(choices, aim, bit_.dtype, dtype, kValueDTypes);
  const Dims shape =
      draw_until([&] { return draw_shape(choices); },
                 [&](const Dims& drawn) { return aim.allows(bit_.rank.bit_of(drawn.size())); });
  Case c{this, {}, {draw_tensor(choices, dtype, shape)}};
  draw_attributes(choices, aim, c);
  return c;
}

Case RoundTrip::follow(const Case& previous, Choices& choices, const Aim&) const {
  const Tensor& tensor = previous.inputs[0];
  const DType dtype = choices.one_in(4) ? draw_value_dtype(choices) : tensor.dtype;
  Case c{this, previous.attributes, {draw_tensor(choices, dtype, tensor.shape)}};
  return beyond_limits(c).empty() ? c : refill(previous, choices);
}

Case RoundTrip::refill(const Case& c, Choices& choices) const {
  Case other = c.bare();
  draw_data(choices, other.inputs[0]);
  return other;
}

std::optional<Case> RoundTrip::redraw(const Case& c, Choices& choices) const {
  return beyond_limits(c).empty() ? std::optional(refill(c, choices)) : std::nullopt;
}

FeatureSet RoundTrip::generalize(const Case& c, const FeatureSet& features,
                                 const FailsAlike& probe) const {
  FeatureSet needed = features & triggers();
  // An empty tensor's strides mean nothing, so whichever of them shows a fault, it is one fault.
  if (features[bit_.empty]) {
    for (size_t i = bit_.first; i < bit_.end; ++i) needed[i] = i == bit_.empty;
    return needed;
  }
  // A fault that other families of types show too is not about the type, but at most its size.
  FeatureSet own_family;
  bit_.type.mark(c.inputs[0].dtype, own_family);
  std::vector<Case> others;
  for (const DType dtype : {DType::kBool, DType::kInt8, DType::kInt16, DType::kFloat16,
                            DType::kInt64, DType::kFloat64, DType::kComplex64}) {
    FeatureSet family;
    bit_.type.mark(dtype, family);
    Case other{this, c.attributes, {converted(c.inputs[0], dtype)}};
    if ((family & own_family).none() && beyond_limits(other).empty()) others.push_back(other);
  }
  const bool incidental = own_family.any() && probe(others).value_or(false);
  return incidental ? needed & ~own_family : needed;
}

}  // namespace tensorvet::round_trip
