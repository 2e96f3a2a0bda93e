#include "core/cases/complexity.hpp"

#include <charconv>
#include <cmath>

#include "core/operation.hpp"
#include "core/text.hpp"

namespace tensorvet {
namespace {

/// Past this many, non-zero values are only counted.
constexpr int kMaxValuesRead = 64;

double weight_of(int64_t number) { return std::log2(1 + std::fabs(static_cast<double>(number))); }

double weight_of(DType dtype) {
  if (dtype == DType::kFloat32) return 0;
  return dtype == DType::kInt32 || dtype == DType::kFloat16 || dtype == DType::kComplex64 ? 1 : 2;
}

double weight_of(DType dtype, Number value) {
  if (!std::isfinite(value)) return 30;
  const double size = std::fabs(shortest(dtype, value));
  char text[32];
  const char* end = std::to_chars(text, std::end(text), size, std::chars_format::scientific).ptr;
  const auto digits = static_cast<double>(std::string_view(text, end).find('e'));
  return digits + std::fabs(std::log10(size)) / 100 + (value < 0 ? 0.5 : 0);
}

double weight_of_values(const Tensor& tensor) {
  if (tensor.storage == Tensor::Storage::kRandom) return 2e6;
  if (tensor.storage == Tensor::Storage::kFill) return 1e6;
  const auto count = static_cast<int64_t>(tensor.data.size() / size_of(component_of(tensor.dtype)));
  double weight = 0;
  int read = 0;
  for (int64_t i = 0; i < count; ++i) {
    const Number value = load(tensor.dtype, tensor.data.data(), i);
    if (value != 0) weight += ++read > kMaxValuesRead ? 40 : weight_of(tensor.dtype, value);
  }
  return weight;
}

}  // namespace

Complexity complexity_of(const Case& c) {
  Complexity total{};
  auto& [triggers, ranks, dtypes, extents, strides, values, attributes] = total;
  triggers = static_cast<double>((c.op->features(c) & c.op->triggers()).count());
  attributes = static_cast<double>(c.attributes.items().size());
  for (const Attribute& item : c.attributes.items()) {
    // No feature stands for the value of such an attribute.
    if (!c.op->spec().from_examples) break;
    attributes += weight_of(item.integer) + (item.integer < 0);
    attributes += static_cast<double>(item.text.value_or("").size());
  }
  for (const Tensor& tensor : c.inputs) {
    ranks += static_cast<double>(tensor.rank());
    dtypes += weight_of(tensor.dtype);
    const Dims dense = dense_strides(tensor.shape);
    for (size_t axis = 0; axis < tensor.rank(); ++axis) {
      extents += weight_of(tensor.shape[axis]);
      if (tensor.strides[axis] != dense[axis]) strides += 1 + weight_of(tensor.strides[axis]);
    }
    strides += weight_of(tensor.byte_offset) + weight_of(storage_size(tensor));
    values += weight_of_values(tensor);
  }
  for (const Case& earlier : c.after) {
    const Complexity part = complexity_of(earlier);
    for (size_t i = 0; i < total.size(); ++i) total[i] += part[i];
  }
  return total;
}

}  // namespace tensorvet
