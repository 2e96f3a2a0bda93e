#include "ops/common/features.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace tensorvet {

bool has_odd_unit_stride(const Tensor& tensor) {
  const Dims dense = dense_strides(tensor.shape);
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] == 1 && tensor.strides[axis] != dense[axis]) return true;
  }
  return false;
}

bool has_canonical_strides(const Tensor& tensor) {
  uint64_t packed = 1;
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    if (static_cast<uint64_t>(tensor.strides[axis]) != packed) return false;
    packed *= static_cast<uint64_t>(std::max<int64_t>(tensor.shape[axis], 1));
  }
  return !tensor.null_strides;
}

Tensor with_axes(const Tensor& tensor, const std::vector<size_t>& order) {
  Tensor other{.dtype = tensor.dtype,
               .null_strides = tensor.null_strides,
               .byte_offset = tensor.byte_offset,
               .lanes = tensor.lanes,
               .on_cuda = tensor.on_cuda};
  for (const size_t axis : order) {
    other.shape.push_back(tensor.shape[axis]);
    other.strides.push_back(tensor.strides[axis]);
  }
  return other;
}

std::vector<size_t> axes_of(const Tensor& tensor) {
  std::vector<size_t> axes(tensor.rank());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Tensor in_memory_order(const Tensor& tensor) {
  std::vector<size_t> order = axes_of(tensor);
  const auto step = [&](size_t axis) {
    const auto stride = static_cast<uint64_t>(tensor.strides[axis]);
    return tensor.strides[axis] < 0 ? 0 - stride : stride;
  };
  std::ranges::sort(
      order, [&](size_t a, size_t b) { return std::pair(step(b), a) < std::pair(step(a), b); });
  return with_axes(tensor, order);
}

size_t FeatureList::add(Feature feature) {
  if (items_.size() == FeatureSet().size()) throw std::length_error("FeatureSet is too small");
  items_.push_back(std::move(feature));
  return items_.size() - 1;
}

size_t FeatureList::dtypes(std::string_view key, DType first, DType last) {
  const size_t bit = items_.size();
  for (auto i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    descriptive(std::string(key) + "=" + std::string(name_of(static_cast<DType>(i))));
  }
  return bit;
}

void TypeFeatures::mark(DType dtype, FeatureSet& set) const {
  set[integer] = is_integer(dtype);
  set[boolean] = dtype == DType::kBool;
  set[half] = is_half(dtype);
  set[float64] = component_of(dtype) == DType::kFloat64;
  set[complex] = is_complex(dtype);
  set[tiny] = !has_values(dtype);
}

bool StorageFeatures::mark(const Tensor& tensor, FeatureSet& set) const {
  const auto element_size = static_cast<double>(size_of(tensor.dtype));
  const bool is_strided = !is_dense(tensor);
  double span = static_cast<double>(tensor.byte_offset);
  double inner_step = 0;
  uint64_t dense = 1;
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    const int64_t stride = tensor.strides[axis];
    const int64_t extent = tensor.shape[axis];
    const double step = stride < 0 ? -static_cast<double>(stride) : static_cast<double>(stride);
    if (static_cast<uint64_t>(stride) != dense) {
      set[custom] = true;
      if (stride < 0) set[negative] = true;
      if (stride == 0 && extent > 1 && is_strided) set[zero] = true;
    }
    if (extent <= 1) continue;
    dense *= static_cast<uint64_t>(extent);
    span += step * static_cast<double>(extent - 1) * element_size;
    if (stride == 0) continue;
    if (step < inner_step && is_strided) set[permuted] = true;
    inner_step = step;
  }
  set[wide] = span + element_size > 0x1p31;
  set[strided] = is_strided;
  set[offset] = tensor.byte_offset != 0;
  set[null] = tensor.null_strides;
  return is_strided;
}

}  // namespace tensorvet
