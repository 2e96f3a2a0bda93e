#include <algorithm>

#include "ops/common/draw.hpp"
#include "ops/is_contiguous/operation.hpp"

namespace tensorvet::is_contiguous {
namespace {

enum class Size : uint8_t { kSmall, kEmpty, kHuge, kHugeAndEmpty, kNegative };

/// Spreads a power of two near a limit of integer arithmetic over some of the axes.
void enlarge(Choices& choices, Dims& shape) {
  int64_t bits = choices.pick<int64_t>({31, 32, 33, 16, 24, 40, 53, 56, 62, 63, 64});
  // The first extent is a factor of no stride, so it mostly stays small.
  const int64_t last = std::ssize(shape) - 1;
  const int64_t first = last > 0 && !choices.one_in(4) ? 1 : 0;
  for (int64_t parts = choices.between(1, 3); parts > 0 && bits > 0; --parts) {
    const int64_t taken = std::min<int64_t>(parts == 1 ? bits : choices.between(1, bits), 62);
    shape[static_cast<size_t>(choices.between(first, last))] =
        (int64_t{1} << taken) + choices.pick<int64_t>({0, 0, 1, -1});
    bits -= taken;
  }
}

Dims draw_shape(Choices& choices) {
  const auto rank = choices.weighted<size_t>(
      {{16, 1}, {26, 2}, {22, 3}, {16, 4}, {7, 5}, {3, 6}, {2, 8}, {2, 9}, {1, 17}, {3, 0}});
  Dims shape(rank);
  for (int64_t& extent : shape) {
    extent = rank > 8 ? choices.between(1, 2) : draw_small_extent(choices);
  }
  if (rank == 0) return shape;
  const auto any_axis = [&]() -> int64_t& { return shape[choices.below(rank)]; };
  if (choices.one_in(10)) any_axis() = draw_vector_count(choices);
  if (choices.one_in(10)) {
    any_axis() = choices.one_in(4) ? draw_16_bit_limit(choices) : draw_model_width(choices);
  }
  const auto size = choices.weighted<Size>({{62, Size::kSmall},
                                            {20, Size::kEmpty},
                                            {14, Size::kHuge},
                                            {2, Size::kHugeAndEmpty},
                                            {2, Size::kNegative}});
  if (size == Size::kHuge || size == Size::kHugeAndEmpty) enlarge(choices, shape);
  if (size == Size::kEmpty || size == Size::kHugeAndEmpty) any_axis() = 0;
  if (size == Size::kEmpty && choices.one_in(5)) any_axis() = 0;
  if (size == Size::kNegative) any_axis() = choices.pick<int64_t>({-1, -2, INT64_MIN});
  return shape;
}

/// A stride that a sloppy comparison would take for `right`.
int64_t near_miss(Choices& choices, int64_t right) {
  const auto stride = static_cast<uint64_t>(right);
  return static_cast<int64_t>(choices.pick<uint64_t>(
      {stride + 1, stride - 1, 0, 1, 0 - stride, stride * 2, stride + (uint64_t{1} << 32),
       static_cast<uint32_t>(stride), static_cast<uint64_t>(static_cast<int32_t>(stride))}));
}

}  // namespace

void draw_strides(Choices& choices, Tensor& tensor) {
  const bool arranged = choices.percent(50);
  const Tensor drawn = describe(tensor.dtype, tensor.shape,
                                arranged ? draw_arrangement(choices, tensor.shape)
                                         : draw_dense_arrangement(choices, tensor.shape));
  tensor.strides = drawn.strides;
  tensor.null_strides = drawn.null_strides;
  tensor.byte_offset = drawn.byte_offset;
  if (tensor.rank() == 0 || tensor.null_strides || !choices.percent(arranged ? 10 : 60)) return;
  // The outermost stride that counts has the most arithmetic behind it.
  size_t axis = choices.one_in(2) ? 0 : choices.below(tensor.rank());
  if (axis == 0 && !choices.one_in(4)) {
    while (axis + 1 < tensor.rank() && tensor.shape[axis] == 1) ++axis;
  }
  int64_t& stride = tensor.strides[axis];
  // In a huge stride, the lowest bit is the one that narrow arithmetic loses first.
  const bool is_huge = stride > INT32_MAX && stride < INT64_MAX;
  stride = is_huge && choices.one_in(2) ? stride + choices.sign() : near_miss(choices, stride);
}

Tensor draw_descriptor(Choices& choices) {
  Tensor tensor{.shape = draw_shape(choices)};
  if (choices.percent(30)) tensor.dtype = static_cast<DType>(choices.below(kAllDTypes));
  if (choices.percent(3)) tensor.lanes = choices.pick<uint16_t>({2, 3, 4});
  tensor.on_cuda = choices.percent(3);
  draw_strides(choices, tensor);
  return tensor;
}

}  // namespace tensorvet::is_contiguous
