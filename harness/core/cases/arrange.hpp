#pragma once

// Building tensors, and rebuilding them with another shape or another place in memory.

#include <functional>
#include <type_traits>

#include "core/cases/tensor.hpp"

namespace tensorvet {

/// How a tensor lies in memory, apart from its shape. The default is dense row-major.
struct Arrangement {
  struct Axis {
    /// Axes with a higher depth vary faster in memory.
    int depth = 0;
    /// Elements added to the stride that packing would give.
    int64_t gap = 0;
    bool reversed = false;
    /// A stride that ignores packing: 0 broadcasts, and a small one overlaps.
    std::optional<int64_t> stride;
  };
  std::vector<Axis> axes;
  /// Elements between the data pointer and the lowest addressed one.
  int64_t lead = 0;
  bool null_strides = false;

  explicit Arrangement(size_t rank);
  /// The arrangement that gives `tensor` its strides again.
  explicit Arrangement(const Tensor& tensor);
};

/// A descriptor without data.
Tensor describe(DType dtype, Dims shape, const Arrangement& arrangement);
Tensor describe(DType dtype, Dims shape);

/// Gives a descriptor literal storage. The memory between its elements holds a value that stands
/// out.
void make_literal(Tensor& tensor);

/// The same, and `value(flat, component)` fills the elements in row-major order.
template <class Value>
void fill_elements(Tensor& tensor, Value value) {
  using Real = std::conditional_t<std::is_same_v<decltype(value(0, 0)), double>, double, Number>;
  make_literal(tensor);
  const int components = components_of(tensor.dtype);
  int64_t flat = 0;
  for_each_element(tensor, [&](int64_t at) {
    for (int c = 0; c < components; ++c) {
      store<Real>(tensor.dtype, tensor.data.data(), at * components + c, value(flat, c));
    }
    ++flat;
  });
}

/// Whether `tensor` is small enough in memory to get literal storage.
bool fits_literal(const Tensor& tensor);

/// Gives the descriptor `target` the data of `source`: element `flat` of it is element
/// `source_flat(flat)` of `source`. Where literal storage would be too large, it gets seeded data.
Tensor refilled(Tensor target, const Tensor& source,
                const std::function<int64_t(int64_t)>& source_flat);

Tensor rearranged(const Tensor& tensor, const Arrangement& arrangement);
Tensor converted(const Tensor& tensor, DType dtype);
/// `length` entries of one axis from `start` on. Entries past the end repeat the axis.
Tensor sliced(const Tensor& tensor, size_t axis, int64_t start, int64_t length);
/// Only entry `index` of an axis, without that axis.
Tensor without_axis(const Tensor& tensor, size_t axis, int64_t index);
/// With a new axis of extent 1 before `axis`.
Tensor with_axis(const Tensor& tensor, size_t axis);
/// With axis `from` moved to position `to`, in memory too.
Tensor with_axis_moved(const Tensor& tensor, size_t from, size_t to);

}  // namespace tensorvet
