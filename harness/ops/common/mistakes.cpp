#include "ops/common/mistakes.hpp"

namespace tensorvet {
namespace {

constexpr int64_t kMaxMisreadElements = 1 << 18;

/// A descriptor without data.
Tensor as_overlooked(const Tensor& tensor, Overlooked what) {
  Tensor seen{.dtype = tensor.dtype, .shape = tensor.shape, .strides = tensor.strides};
  if (what == Overlooked::kStrides) seen.strides = dense_strides(seen.shape);
  if (what == Overlooked::kLastStride && seen.rank() > 0) seen.strides.back() = 1;
  if (what != Overlooked::kOffset) seen.byte_offset = tensor.byte_offset;
  return seen;
}

Arrangement arranged_like(const Tensor& model, const Dims& shape) {
  if (!is_dense(model) && model.rank() == shape.size()) return Arrangement(model);
  Arrangement dense(shape.size());
  dense.lead = model.origin();
  dense.null_strides = model.null_strides;
  return dense;
}

Arrangement arranged_to_show(Overlooked what, const Dims& shape, Choices& choices) {
  Arrangement arrangement(shape.size());
  if (what == Overlooked::kOffset) {
    arrangement.lead = choices.pick<int64_t>({1, 2, 3, 5, 16, 64});
    return arrangement;
  }
  std::vector<size_t> stepping;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) stepping.push_back(axis);
  }
  if (stepping.empty()) return arrangement;
  Arrangement::Axis& axis = arrangement.axes[stepping[choices.below(stepping.size())]];
  if (&axis != &arrangement.axes[stepping.back()] && choices.percent(60)) {
    axis.depth = 1;
  } else {
    axis.gap = choices.between(1, 3);
  }
  return arrangement;
}

}  // namespace

bool matters(const Tensor& tensor, Overlooked what) {
  if (tensor.empty()) return false;
  if (what == Overlooked::kOffset) return tensor.byte_offset != 0;
  if (what == Overlooked::kStrides) return !is_dense(tensor);
  return tensor.rank() > 0 && tensor.shape.back() > 1 && tensor.strides.back() != 1;
}

bool strays_by(const Case& c, size_t input, Overlooked what, const Observation& observation) {
  const Tensor& tensor = c.inputs[input];
  const Fault& fault = observation.fault;
  if (!observation.has(Fault::Type::kStrayAccess) || fault.tensor != input ||
      fault.part != Fault::Part::kData || fault.access == Fault::Access::kWrite ||
      !matters(tensor, what)) {
    return false;
  }
  const Tensor seen = as_overlooked(tensor, what);
  int64_t low = seen.origin();
  int64_t high = low;
  for (size_t axis = 0; axis < seen.rank(); ++axis) {
    (seen.strides[axis] < 0 ? low : high) += (seen.shape[axis] - 1) * seen.strides[axis];
  }
  const auto size = static_cast<int64_t>(size_of(tensor.dtype));
  return fault.offset >= low * size && fault.offset < (high + 1) * size;
}

std::optional<Tensor> misread(const Tensor& tensor, Overlooked what,
                              std::optional<uint8_t> poison) {
  const int64_t count = count_of(tensor.shape);
  if (count > kMaxMisreadElements) return std::nullopt;
  std::vector<int64_t> elements;
  if (poison) for_each_element(tensor, [&](int64_t at) { elements.push_back(at); });
  std::sort(elements.begin(), elements.end());

  Tensor seen = describe(tensor.dtype, tensor.shape);
  seen.storage = Tensor::Storage::kLiteral;
  seen.data.assign(static_cast<size_t>(count) * size_of(tensor.dtype),
                   std::byte{poison.value_or(kInputPoisons[0])});
  const int64_t stored = storage_size(tensor);
  const int components = components_of(tensor.dtype);
  int64_t next = 0;
  for_each_element(as_overlooked(tensor, what), [&](int64_t at) {
    const bool has_data =
        poison ? std::binary_search(elements.begin(), elements.end(), at) : at >= 0 && at < stored;
    for (int c = 0; c < components; ++c, ++next) {
      if (has_data) store(seen.dtype, seen.data.data(), next, tensor.at(at, c));
    }
  });
  return seen;
}

std::span<const Output> results_of(const Observation& observation) {
  const auto is_whole = [](const Output& output) {
    const std::optional<DType> dtype = dtype_of(output.dtype);
    const std::optional<int64_t> count = checked_count(output.shape);
    return dtype && has_values(*dtype) && count && *count <= kMaxWholeOutput &&
           output.values.size() == static_cast<size_t>(*count) * size_of(*dtype);
  };
  const bool harmless =
      observation.ending == Ending::kReturned && !observation.has(Event::kDeletedAgain);
  if (!harmless || !std::ranges::all_of(observation.outputs, is_whole)) return {};
  return observation.outputs;
}

const Output* result_of(const Observation& observation) {
  const std::span<const Output> outputs = results_of(observation);
  return outputs.size() == 1 ? outputs.data() : nullptr;
}

bool fits(const Output& output, ElementOracle& oracle, const Policy& policy) {
  const DType dtype = *dtype_of(output.dtype);
  const int components = components_of(dtype);
  Acceptable acceptable;
  for (int64_t step = 0; step < count_of(output.shape); ++step) {
    const int64_t element = oracle.element_at(step);
    for (int c = 0; c < components; ++c) {
      acceptable.clear();
      oracle.accept(element, c, acceptable);
      const Number value = load(dtype, output.values.data(), element * components + c);
      std::erase_if(acceptable.ranges, [&](const auto& r) { return !policy.allows(r.reading); });
      if (!acceptable.admits(value)) return false;
    }
  }
  return true;
}

bool all_values(const Output& output, const std::function<bool(Number)>& test) {
  const DType dtype = *dtype_of(output.dtype);
  for (int64_t i = 0; i < count_of(output.shape) * components_of(dtype); ++i) {
    if (!test(load(dtype, output.values.data(), i))) return false;
  }
  return true;
}

Tensor describe_like(const Tensor& model, const Dims& shape, std::optional<Overlooked> overlooked,
                     Choices& choices) {
  return describe(
      model.dtype, shape,
      overlooked ? arranged_to_show(*overlooked, shape, choices) : arranged_like(model, shape));
}

bool fill_storage(Tensor& tensor, const std::function<Number()>& draw) {
  if (!fits_literal(tensor)) return false;
  make_literal(tensor);
  const int64_t size = std::max(storage_size(tensor), tensor.origin() + count_of(tensor.shape));
  tensor.data.resize(static_cast<size_t>(size) * size_of(tensor.dtype));
  for (int64_t i = 0; i < size * components_of(tensor.dtype); ++i) {
    store(tensor.dtype, tensor.data.data(), i, draw());
  }
  return true;
}

}  // namespace tensorvet
