#include "core/cases/arrange.hpp"

#include <algorithm>
#include <numeric>

namespace tensorvet {
namespace {

constexpr int64_t kMaxLiteralElements = 1 << 14;
constexpr int64_t kFewElements = 128;
constexpr double kGapValue = 119;

/// Axes from the fastest varying to the slowest.
std::vector<size_t> inside_out(const Arrangement& arrangement) {
  std::vector<size_t> order(arrangement.axes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(arrangement.axes[a].depth, a) > std::pair(arrangement.axes[b].depth, b);
  });
  return order;
}

// Descriptors without data may hold any numbers at all, so their arithmetic wraps.
int64_t times(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) * static_cast<uint64_t>(b));
}
int64_t plus(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}
int64_t magnitude(int64_t a) { return a < 0 ? times(a, -1) : a; }

int64_t same(int64_t flat) { return flat; }

int64_t inner_count(const Dims& shape, size_t axis) {
  return count_of(Dims(shape.begin() + static_cast<ptrdiff_t>(axis) + 1, shape.end()));
}

}  // namespace

Arrangement::Arrangement(size_t rank) : axes(rank) {}

Arrangement::Arrangement(const Tensor& tensor)
    : axes(tensor.rank()), lead(tensor.origin()), null_strides(tensor.null_strides) {
  if (tensor.strides == dense_strides(tensor.shape)) return;
  const auto steps = [&](size_t axis) { return tensor.shape[axis] > 1 && tensor.strides[axis]; };
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    for (size_t other = 0; other < axes.size(); ++other) {
      axes[axis].depth += magnitude(tensor.strides[other]) > magnitude(tensor.strides[axis]);
    }
  }
  int64_t packed = 1;
  for (const size_t axis : inside_out(*this)) {
    const int64_t stride = tensor.strides[axis];
    if (stride < 0 && steps(axis) && !tensor.empty()) {
      lead = plus(lead, times(stride, tensor.shape[axis] - 1));
    }
    if (magnitude(stride) < packed || (!steps(axis) && stride != packed)) {
      axes[axis].stride = stride;
      continue;
    }
    axes[axis].reversed = stride < 0;
    axes[axis].gap = plus(magnitude(stride), times(packed, -1));
    packed = times(magnitude(stride), std::max<int64_t>(tensor.shape[axis], 1));
  }
  lead = std::max<int64_t>(lead, 0);
}

Tensor describe(DType dtype, Dims shape, const Arrangement& arrangement) {
  Tensor tensor{.dtype = dtype, .shape = std::move(shape)};
  tensor.strides.resize(tensor.rank());
  int64_t packed = 1;
  int64_t origin = arrangement.lead;
  for (const size_t axis : inside_out(arrangement)) {
    const Arrangement::Axis& how = arrangement.axes[axis];
    const int64_t extent = std::max<int64_t>(tensor.shape[axis], 1);
    int64_t stride = how.stride.value_or(plus(packed, how.gap));
    if (!how.stride) packed = times(stride, extent);
    if (how.reversed) stride = times(stride, -1);
    if (stride < 0 && !tensor.empty()) origin = plus(origin, times(stride, 1 - extent));
    tensor.strides[axis] = stride;
  }
  tensor.byte_offset = std::max<int64_t>(times(origin, static_cast<int64_t>(size_of(dtype))), 0);
  tensor.null_strides = arrangement.null_strides && tensor.strides == dense_strides(tensor.shape);
  return tensor;
}

Tensor describe(DType dtype, Dims shape) {
  Dims strides = dense_strides(shape);
  return {.dtype = dtype, .shape = std::move(shape), .strides = std::move(strides)};
}

bool fits_literal(const Tensor& tensor) {
  if (tensor.empty()) return true;
  const auto reach = reach_of(tensor);
  return reach && reach->high < kMaxLiteralElements &&
         count_of(tensor.shape) <= kMaxLiteralElements;
}

void make_literal(Tensor& tensor) {
  const int components = components_of(tensor.dtype);
  const int64_t size = tensor.empty() ? 0 : reach_of(tensor)->high + 1;
  tensor.storage = Tensor::Storage::kLiteral;
  tensor.random = {};
  tensor.data.resize(static_cast<size_t>(size) * size_of(tensor.dtype));
  std::byte* const data = tensor.data.data();
  if (tensor.byte_offset != 0 || !is_dense(tensor)) {
    for (int64_t i = 0; i < size * components; ++i) store(tensor.dtype, data, i, kGapValue);
  }
}

Tensor refilled(Tensor target, const Tensor& source,
                const std::function<int64_t(int64_t)>& source_flat) {
  if (source.storage == Tensor::Storage::kNone) {
    target.lanes = source.lanes;
    target.on_cuda = source.on_cuda;
    return target;
  }
  const int last_component = components_of(source.dtype) - 1;
  const bool wants_literal =
      source.storage == Tensor::Storage::kLiteral || count_of(target.shape) <= kFewElements;
  // A user's large array keeps its values, as long as the target takes no more than twice its room.
  const auto keeps_values = [&] {
    const std::optional<Reach> reach = reach_of(target);
    return source.storage == Tensor::Storage::kLiteral && !fits_literal(source) && reach &&
           std::max(reach->high, count_of(target.shape)) / 2 < storage_size(source);
  };
  if (wants_literal && (fits_literal(target) || keeps_values())) {
    fill_elements(target, [&](int64_t flat, int component) -> Number {
      if (source.empty()) return static_cast<Number>(flat % 2);
      return source.at(source.locate(source_flat(flat)), std::min(component, last_component));
    });
  } else if (source.storage == Tensor::Storage::kFill && source.dtype == target.dtype) {
    target.storage = source.storage;
    target.data = source.data;
  } else {
    target.storage = Tensor::Storage::kRandom;
    target.random = source.random;
  }
  return target;
}

Tensor rearranged(const Tensor& tensor, const Arrangement& arrangement) {
  return refilled(describe(tensor.dtype, tensor.shape, arrangement), tensor, same);
}

Tensor converted(const Tensor& tensor, DType dtype) {
  return refilled(describe(dtype, tensor.shape, Arrangement(tensor)), tensor, same);
}

Tensor sliced(const Tensor& tensor, size_t axis, int64_t start, int64_t length) {
  Dims shape = tensor.shape;
  shape[axis] = length;
  const int64_t inner = inner_count(shape, axis);
  const int64_t extent = tensor.shape[axis];
  return refilled(describe(tensor.dtype, shape, Arrangement(tensor)), tensor, [=](int64_t flat) {
    const int64_t row = flat / inner;
    return (row / length * extent + (start + row % length) % extent) * inner + flat % inner;
  });
}

Tensor without_axis(const Tensor& tensor, size_t axis, int64_t index) {
  Dims shape = tensor.shape;
  Arrangement arrangement(tensor);
  shape.erase(shape.begin() + static_cast<ptrdiff_t>(axis));
  arrangement.axes.erase(arrangement.axes.begin() + static_cast<ptrdiff_t>(axis));
  const int64_t inner = inner_count(tensor.shape, axis);
  const int64_t extent = tensor.shape[axis];
  return refilled(describe(tensor.dtype, shape, arrangement), tensor, [=](int64_t flat) {
    return (flat / inner * extent + index) * inner + flat % inner;
  });
}

Tensor with_axis(const Tensor& tensor, size_t axis) {
  Dims shape = tensor.shape;
  Arrangement arrangement(tensor);
  const int depth = axis < tensor.rank() ? arrangement.axes[axis].depth : 0;
  shape.insert(shape.begin() + static_cast<ptrdiff_t>(axis), 1);
  arrangement.axes.insert(arrangement.axes.begin() + static_cast<ptrdiff_t>(axis), {depth});
  return refilled(describe(tensor.dtype, shape, arrangement), tensor, same);
}

Tensor with_axis_moved(const Tensor& tensor, size_t from, size_t to) {
  const auto move = [&](auto& items) {
    const auto item = items[from];
    items.erase(items.begin() + static_cast<ptrdiff_t>(from));
    items.insert(items.begin() + static_cast<ptrdiff_t>(to), item);
  };
  Tensor view = describe(tensor.dtype, tensor.shape);
  Arrangement arrangement(tensor);
  move(view.shape);
  move(view.strides);
  move(arrangement.axes);
  return refilled(describe(tensor.dtype, view.shape, arrangement), tensor,
                  [&](int64_t flat) { return view.locate(flat); });
}

}  // namespace tensorvet
