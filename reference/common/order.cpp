#include "common/order.hpp"

#include <algorithm>

#include "common/checks.hpp"

namespace tensorvet::reference {

Status Reordered::assign(const DLTensor& tensor, MemoryOrder order) {
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements("is_contiguous_as: the tensor", tensor, count));
  // Each is a stride and an extent, the innermost axis first.
  std::vector<std::pair<int64_t, int64_t>> axes;
  int64_t dense = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    axes.emplace_back(tensor.strides != nullptr ? tensor.strides[axis] : dense, tensor.shape[axis]);
    if (count != 0) dense *= tensor.shape[axis];
  }
  if (order == MemoryOrder::kColumnMajor) {
    std::ranges::reverse(axes);
  } else if (order == MemoryOrder::kAny) {
    std::ranges::sort(axes);
  } else if (tensor.ndim == 4 || tensor.ndim == 5) {
    std::rotate(axes.begin(), axes.end() - 2, axes.end() - 1);
  } else {
    axes = {{0, 2}};  // No order makes this dense.
  }
  shape_.clear();
  strides_.clear();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    strides_.push_back(axis->first);
    shape_.push_back(axis->second);
  }
  return {};
}

DLTensor Reordered::descriptor() {
  return {.ndim = static_cast<int32_t>(shape_.size()),
          .shape = shape_.data(),
          .strides = strides_.data()};
}

Status is_contiguous_as(const DLTensor& tensor, MemoryOrder order, bool& result) {
  Reordered reordered;
  TENSORVET_RETURN_IF_FAILED(reordered.assign(tensor, order));
  return is_contiguous(reordered.descriptor(), result);
}

}  // namespace tensorvet::reference
