#include "ops/common/steps.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tensorvet {
namespace {

/// Up to this many components are simplified one by one, and more in as many runs.
constexpr int64_t kMaxValueSteps = 32;

Number to_digits(Number value, int digits) {
  const Number unit = std::pow(10.0L, std::floor(std::log10(std::fabs(value))) + 1 - digits);
  return std::round(value / unit) * unit;
}

/// Simpler numbers than `value`, the simplest first.
std::vector<Number> simpler_than(Number value) {
  std::vector<Number> numbers{0, 1, -1};
  if (!std::isfinite(value)) return numbers;
  const Number power = std::floor(std::log10(std::fabs(value)));
  if (std::fabs(power) >= 1) {
    for (const Number smaller :
         {std::trunc(power / 2), std::trunc(power * 0.8L), power - 1, power}) {
      numbers.push_back(std::copysign(std::pow(10.0L, smaller), value));
    }
  }
  numbers.insert(numbers.end(), {0.5, -0.5, 2, std::round(value), 0.25});
  numbers.insert(numbers.end(), {std::round(value * 4) / 4, to_digits(value, 1),
                                 to_digits(value, 2), to_digits(value, 4)});
  return numbers;
}

Tensor with_components(Tensor tensor, int64_t begin, int64_t end, Number value) {
  for (int64_t i = begin; i < end; ++i) store(tensor.dtype, tensor.data.data(), i, value);
  return tensor;
}

}  // namespace

void Steps::edit(std::function<void(Case&)> change) {
  steps_.emplace_back([&c = case_, change = std::move(change)] {
    Case simpler = c.bare();
    change(simpler);
    return simpler;
  });
}

void Steps::replace(size_t input, std::function<Tensor(const Tensor&)> change) {
  edit([input, change = std::move(change)](Case& c) { c.inputs[input] = change(c.inputs[input]); });
}

void Steps::drop_attributes() {
  for (const Attribute& attribute : case_.attributes.items()) {
    edit([name = attribute.name](Case& c) { c.attributes.erase(name); });
  }
}

void Steps::slices(const std::vector<size_t>& inputs, size_t axis) {
  const int64_t extent = case_.inputs[inputs[0]].shape[axis];
  const auto add = [&](int64_t start, int64_t length) {
    edit([=](Case& c) {
      for (const size_t i : inputs) c.inputs[i] = sliced(c.inputs[i], axis, start, length);
    });
  };
  if (extent < 0) add(0, -1);
  if (extent < 2) {
    if (extent != 1) add(0, 1);
    return;
  }
  for (int64_t start = 0; start < std::min<int64_t>(extent - 1, 4); ++start) add(start, 1);
  add(extent - 1, 1);
  for (int64_t length = 2; length < std::min<int64_t>(extent / 2, 6); ++length) add(0, length);
  if (extent == 2) return;
  for (const int64_t cut : {extent / 2, extent / 4}) {
    if (cut < 2) continue;
    add(0, extent - cut);
    add(cut, extent - cut);
  }
  // Powers of two keep the low bits of an extent, on which a failure often depends.
  const auto largest = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(extent) / 2));
  for (int64_t cut = largest; cut >= 1; cut /= 2) add(0, extent - cut);
  add(1, extent - 1);
}

void Steps::drop_axes(size_t input) {
  const Tensor& tensor = case_.inputs[input];
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    replace(input, [axis](const Tensor& t) { return without_axis(t, axis, 0); });
  }
}

void Steps::rearrange(size_t input, std::function<void(Arrangement&)> change) {
  replace(input, [change = std::move(change)](const Tensor& tensor) {
    Arrangement arrangement(tensor);
    change(arrangement);
    return rearranged(tensor, arrangement);
  });
}

void Steps::arrangement(size_t input) {
  const Tensor& tensor = case_.inputs[input];
  const Arrangement plain(tensor.rank());
  const bool custom = tensor.strides != dense_strides(tensor.shape);
  rearrange(input, [=](Arrangement& a) { a = plain; });
  if (tensor.null_strides) rearrange(input, [](Arrangement& a) { a.null_strides = false; });
  if (tensor.byte_offset != 0) {
    rearrange(input, [](Arrangement& a) { a.lead = 0; });
    rearrange(input, [=](Arrangement& a) { (a = plain).lead = 1; });
    rearrange(input, [](Arrangement& a) { a.lead = 1; });
  }
  if (!custom) return;
  rearrange(input, [=](Arrangement& a) { a.axes = plain.axes; });
  rearrange(input, [](Arrangement& a) {
    for (Arrangement::Axis& axis : a.axes) axis.stride = 0;
  });
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    // A gap is the plainest way not to be dense.
    rearrange(input, [=](Arrangement& a) { (a = plain).axes[axis].gap = 1; });
    rearrange(input, [=](Arrangement& a) { a.axes[axis] = {a.axes[axis].depth}; });
    rearrange(input, [=](Arrangement& a) { a.axes[axis].gap = a.axes[axis].gap > 1 ? 1 : 0; });
    for (const int64_t stride : {0, 1, 2, -1}) {
      rearrange(input,
                [=](Arrangement& a) { a.axes[axis] = {a.axes[axis].depth, 0, false, stride}; });
    }
  }
}

void Steps::dtype(size_t input) {
  const DType now = case_.inputs[input].dtype;
  const auto add = [&](DType to) {
    if (to != now) replace(input, [to](const Tensor& tensor) { return converted(tensor, to); });
  };
  add(DType::kFloat32);
  if (is_integer(now)) add(DType::kInt32);
  if (is_half(now)) add(DType::kFloat16);
  if (is_complex(now)) add(DType::kComplex64);
}

void Steps::values(size_t input) {
  const Tensor& tensor = case_.inputs[input];
  if (tensor.storage == Tensor::Storage::kRandom) {
    replace(input, [](Tensor t) {
      t.storage = Tensor::Storage::kFill;
      t.random = {};
      t.data.assign(size_of(t.dtype), {});
      return with_components(std::move(t), 0, 1, 1);
    });
  }
  if (tensor.storage != Tensor::Storage::kLiteral) return;
  const auto count = static_cast<int64_t>(tensor.data.size() / size_of(component_of(tensor.dtype)));
  const auto add = [&](int64_t begin, int64_t end, Number value) {
    replace(input, [=](const Tensor& t) { return with_components(t, begin, end, value); });
  };
  const int64_t shortest_run = std::max<int64_t>(count / kMaxValueSteps, 2);
  if (count > 1) add(0, count, 1);
  for (int64_t run = count; run >= shortest_run; run /= 2) {
    for (int64_t at = 0; at < count; at += run) add(at, std::min(at + run, count), 0);
  }
  int64_t budget = kMaxValueSteps;
  for (int64_t i = 0; i < count && budget > 0; ++i) {
    const Number value = load(tensor.dtype, tensor.data.data(), i);
    if (value == 0) continue;
    --budget;
    for (const Number simpler : simpler_than(value)) add(i, i + 1, simpler);
  }
}

void Steps::everything(size_t input) {
  dtype(input);
  arrangement(input);
  drop_axes(input);
  for (size_t axis = 0; axis < case_.inputs[input].rank(); ++axis) slices({input}, axis);
  values(input);
}

}  // namespace tensorvet
