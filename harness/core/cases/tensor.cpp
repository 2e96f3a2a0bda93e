#include "core/cases/tensor.hpp"

#include <algorithm>

namespace tensorvet {

bool Tensor::empty() const { return std::find(shape.begin(), shape.end(), 0) != shape.end(); }

template <class Real>
Real Tensor::any_at(int64_t storage_index, int component) const {
  if (storage == Storage::kFill) return load<Real>(dtype, data.data(), component);
  const int64_t index = storage_index * components_of(dtype) + component;
  if (storage == Storage::kLiteral) return load<Real>(dtype, data.data(), index);
  return narrowed<Real>(dtype, random.value_of(random.level(index)));
}
template Number Tensor::any_at(int64_t, int) const;
template double Tensor::any_at(int64_t, int) const;

int64_t Tensor::locate(int64_t flat) const {
  int64_t at = origin();
  for (size_t axis = rank(); axis-- > 0 && flat != 0;) {
    if (flat < shape[axis]) return at + flat * strides[axis];
    if (shape[axis] == 1) continue;
    at += flat % shape[axis] * strides[axis];
    flat /= shape[axis];
  }
  return at;
}

std::optional<int64_t> checked_count(const Dims& shape) {
  int64_t count = 1;
  bool overflow = false;
  bool empty = false;
  for (const int64_t extent : shape) {
    if (extent < 0) return std::nullopt;
    empty |= extent == 0;
    overflow |= __builtin_mul_overflow(count, extent, &count);
  }
  if (overflow && !empty) return std::nullopt;
  return count;
}

int64_t count_of(const Dims& shape) {
  uint64_t count = 1;
  for (const int64_t extent : shape) count *= static_cast<uint64_t>(extent);
  return static_cast<int64_t>(count);
}

Dims dense_strides(const Dims& shape) {
  Dims strides(shape.size());
  uint64_t step = 1;
  for (size_t axis = shape.size(); axis-- > 0;) {
    strides[axis] = static_cast<int64_t>(step);
    step *= static_cast<uint64_t>(std::max<int64_t>(shape[axis], 1));
  }
  return strides;
}

bool is_dense(const Tensor& tensor) {
  if (tensor.empty()) return true;
  uint64_t step = 1;
  for (size_t axis = tensor.rank(); axis-- > 0;) {
    if (tensor.shape[axis] == 1) continue;
    if (static_cast<uint64_t>(tensor.strides[axis]) != step) return false;
    step *= static_cast<uint64_t>(tensor.shape[axis]);
  }
  return true;
}

Dims unflatten(int64_t flat, const Dims& shape) {
  Dims index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

std::optional<Reach> reach_of(const Tensor& tensor) {
  Reach reach{tensor.origin(), tensor.origin()};
  for (size_t axis = 0; axis < tensor.rank(); ++axis) {
    int64_t step = 0;
    if (__builtin_mul_overflow(tensor.shape[axis] - 1, tensor.strides[axis], &step)) return {};
    int64_t& end = step < 0 ? reach.low : reach.high;
    if (__builtin_add_overflow(end, step, &end)) return {};
  }
  return reach;
}

int64_t storage_size(const Tensor& tensor) {
  if (tensor.storage == Tensor::Storage::kNone) return 0;
  if (tensor.storage == Tensor::Storage::kLiteral) {
    return static_cast<int64_t>(tensor.data.size() / size_of(tensor.dtype));
  }
  return tensor.empty() ? 0 : reach_of(tensor)->high + 1;
}

bool is_sparse(const Tensor& tensor) {
  if (tensor.storage == Tensor::Storage::kLiteral) return false;
  const int64_t size = storage_size(tensor);
  return size > (1 << 18) && size / 16 > count_of(tensor.shape);
}

}  // namespace tensorvet
