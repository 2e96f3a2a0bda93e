#include "ops/common/features.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace tensorvet {
namespace {

constexpr size_t kLastNamedRank = 8;

}  // namespace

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

size_t FeatureList::trigger(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kTrigger, rule});
}

size_t FeatureList::size(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kSize, rule});
}

size_t FeatureList::extreme(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kTrigger, rule, Feature::Aspect::kExtreme});
}

size_t FeatureList::extreme_size(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kSize, rule, Feature::Aspect::kExtreme});
}

size_t FeatureList::type(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kTrigger, rule, Feature::Aspect::kType});
}

size_t FeatureList::storage(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kTrigger, rule, Feature::Aspect::kStorage});
}

size_t FeatureList::plain(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kPlain, rule});
}

size_t FeatureList::descriptive(std::string name, const Rule* rule) {
  return add({std::move(name), Feature::Role::kDescriptive, rule});
}

size_t FeatureList::dtypes(std::string_view key, DType first, DType last) {
  const size_t bit = items_.size();
  for (auto i = static_cast<int>(first); i <= static_cast<int>(last); ++i) {
    descriptive(std::string(key) + "=" + std::string(name_of(static_cast<DType>(i))));
  }
  return bit;
}

RankFeatures::RankFeatures(FeatureList& list) : first_(list.items().size()) {
  for (size_t rank = 0; rank <= kLastNamedRank; ++rank) {
    list.descriptive("rank=" + std::to_string(rank));
  }
  list.descriptive("rank=more");
}

size_t RankFeatures::bit_of(size_t rank) const {
  return first_ + std::min(rank, kLastNamedRank + 1);
}

TypeFeatures::TypeFeatures(FeatureList& list, const std::string& input, const Rule* integer_rule)
    : integer_(list.type(input + ".type=integer", integer_rule)),
      boolean_(list.type(input + ".type=bool", integer_rule)),
      half_(list.type(input + ".type=16-bit-float")),
      double_(list.type(input + ".type=float64")),
      complex_(list.type(input + ".type=complex")),
      tiny_(list.type(input + ".type=8-bit-float-or-sub-byte")) {}

void TypeFeatures::mark(DType dtype, FeatureSet& set) const {
  set[integer_] = is_integer(dtype);
  set[boolean_] = dtype == DType::kBool;
  set[half_] = is_half(dtype);
  set[double_] = component_of(dtype) == DType::kFloat64;
  set[complex_] = is_complex(dtype);
  set[tiny_] = !has_values(dtype);
}

StorageFeatures::StorageFeatures(FeatureList& list, const std::string& input, const Rules& rules)
    : wide_(list.storage(input + ".span=past-2^31", rules.wide)),
      strided_(list.storage(input + ".strides=not-dense", rules.strides)),
      offset_(list.storage(input + ".byte_offset=non-zero", rules.offset)),
      null_(list.storage(input + ".strides=null", rules.null_strides)),
      custom_(list.storage(input + ".strides=custom", rules.strides)),
      negative_(list.storage(input + ".strides=negative")),
      zero_(list.storage(input + ".strides=zero")),
      permuted_(list.storage(input + ".strides=permuted")) {}

bool StorageFeatures::mark(const Tensor& tensor, FeatureSet& set) const {
  const auto element_size = static_cast<double>(size_of(tensor.dtype));
  const bool strided = !is_dense(tensor);
  double span = static_cast<double>(tensor.byte_offset);
  double inner_step = 0;
  uint64_t dense = 1;
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    const int64_t stride = tensor.strides[axis];
    const int64_t extent = tensor.shape[axis];
    const double step = stride < 0 ? -static_cast<double>(stride) : static_cast<double>(stride);
    if (static_cast<uint64_t>(stride) != dense) {
      set[custom_] = true;
      if (stride < 0) set[negative_] = true;
      if (stride == 0 && extent > 1 && strided) set[zero_] = true;
    }
    if (extent <= 1) continue;
    dense *= static_cast<uint64_t>(extent);
    span += step * static_cast<double>(extent - 1) * element_size;
    if (stride == 0) continue;
    if (step < inner_step && strided) set[permuted_] = true;
    inner_step = step;
  }
  set[wide_] = span + element_size > 0x1p31;
  set[strided_] = strided;
  set[offset_] = tensor.byte_offset != 0;
  set[null_] = tensor.null_strides;
  return strided;
}

}  // namespace tensorvet
