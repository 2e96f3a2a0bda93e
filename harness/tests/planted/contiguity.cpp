// is_contiguous and is_contiguous_as.
#include <algorithm>
#include <functional>

#include "numbers.hpp"
#include "scan.hpp"

namespace mutants {
namespace {

View sorted_by_stride(View view) {
  std::vector<std::pair<int64_t, int64_t>> axes;
  axes.reserve(view.shape.size());
  for (int axis = 0; axis < view.rank(); ++axis)
    axes.emplace_back(view.strides[axis], view.shape[axis]);
  std::sort(axes.begin(), axes.end(), std::greater{});
  for (int axis = 0; axis < view.rank(); ++axis) {
    view.strides[axis] = axes[axis].first;
    view.shape[axis] = axes[axis].second;
  }
  return view;
}

bool contiguity(const DLTensor& tensor) {
  View view(tensor);
  if (variant("strict")) check_extents(view.shape);
  if (planted("offset-is-not-contiguous") && tensor.byte_offset != 0) return false;
  if (planted("null-strides-read") && tensor.ndim > 0) {
    view.strides[0] = *static_cast<const volatile int64_t*>(tensor.strides);
  }
  if (planted("contiguity-touches-data") && tensor.ndim > 2 && tensor.data != nullptr) {
    [[maybe_unused]] const char first = *static_cast<const volatile char*>(tensor.data);
  }
  if (tensor.strides == nullptr) return true;
  if (planted("any-axis-order")) view = sorted_by_stride(view);
  return is_dense(
      view, {.empty_is_contiguous = !planted("scan-stops-at-zero") && !planted("no-rule-for-empty"),
             .stops_at_zero = planted("scan-stops-at-zero"),
             .skips_unit_axes = !planted("unit-strides-compared")});
}

View by_columns(View view) {
  std::reverse(view.shape.begin(), view.shape.end());
  std::reverse(view.strides.begin(), view.strides.end());
  return view;
}

bool is_channels_last(View view) {
  if (view.rank() != 4 && view.rank() != 5) {
    if (variant("strict")) reject(TENSORVET_ERROR_RANK, "only images and volumes have channels");
    return false;
  }
  if (planted("volumes-never-channels-last") && view.rank() == 5) return false;
  for (Extents* dims : {&view.shape, &view.strides}) {
    std::rotate(dims->begin() + 1, dims->begin() + 2, dims->end());
  }
  return is_dense(view, {.empty_is_contiguous = !variant("strict"),
                         .skips_unit_axes = !planted("channels-last-compares-units")});
}

bool is_dense_somehow(View view) {
  if (planted("any-means-rows-or-columns")) {
    return is_dense(view, {}) || is_dense(by_columns(view), {});
  }
  for (int64_t& stride : view.strides) {
    if (planted("any-ignores-signs") && stride < 0) stride = times(stride, -1);
  }
  return is_dense(sorted_by_stride(view), {});
}

bool contiguity_as(const DLTensor& tensor, std::string_view order) {
  const View view(tensor);
  if (variant("strict")) check_extents(view.shape);
  if (order == "any") return is_dense_somehow(view);
  if (order == "channels_last") return is_channels_last(view);
  if (planted("null-strides-are-columns") && tensor.strides == nullptr) return true;
  return is_dense(planted("columns-tested-as-rows") ? view : by_columns(view),
                  {.empty_is_contiguous = !planted("columns-have-no-empty-rule")});
}

}  // namespace

void is_contiguous(const TensorvetCall& call) {
  const DLTensor& tensor = call.inputs[0];
  bool answer = contiguity(tensor);
  if (planted("answer-cached-by-shape")) {
    static Extents last_shape;
    static bool last_answer = true;
    const Extents shape(tensor.shape, tensor.shape + tensor.ndim);
    if (shape == last_shape) answer = last_answer;
    last_shape = shape;
    last_answer = answer;
  }
  write(allocate(call, {kDLBool, 8, 1}, 0, nullptr), answer);
}

void is_contiguous_as(const TensorvetCall& call) {
  const bool answer = contiguity_as(call.inputs[0], attribute(call, "order")->text);
  write(allocate(call, {kDLBool, 8, 1}, 0, nullptr), answer);
}

}  // namespace mutants
