// is_contiguous and from_dlpack.
#include <algorithm>
#include <cstdlib>
#include <functional>

#include "numbers.hpp"
#include "operations.hpp"
#include "switches.hpp"
#include "view.hpp"

namespace mutants {
namespace {

// The ways in which a scan of the strides can be wrong, for the faults of both operations.
struct Scan {
  bool empty_is_contiguous = true;
  bool stops_at_zero = false;
  bool skips_unit_axes = true;
};

bool same_stride(int64_t given, int64_t expected, DLDataType dtype) {
  if (planted("stride-sign-ignored") && times(given, -1) == expected) return true;
  if (planted("product-in-int32")) return given == static_cast<int32_t>(expected);
  if (planted("product-in-double")) return double(given) == double(expected);
  if (planted("strides-in-whole-bytes") && dtype.bits / 8 == 0) return true;
  return given == expected;
}

bool is_dense(const View& view, Scan scan) {
  if (scan.empty_is_contiguous && has_zero(view.shape)) return true;
  int64_t expected = planted("lanes-counted-twice") ? view.dtype.lanes : 1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    const int64_t extent = view.shape[axis];
    if (extent == 0 && scan.stops_at_zero) return true;
    const bool compared = planted("inner-unit-stride-compared") && axis == view.rank() - 1;
    if (extent == 1 && scan.skips_unit_axes && !compared) continue;
    if (!same_stride(view.strides[axis], expected, view.dtype)) return false;
    expected = times(expected, extent);
  }
  return true;
}

void check_extents(const Extents& shape) {
  for (const int64_t extent : shape) {
    if (extent < 0) reject(TENSORVET_ERROR_SHAPE, "an extent is negative");
  }
  if (has_zero(shape)) return;
  int64_t count = 1;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      reject(TENSORVET_ERROR_OVERFLOW, "the element count does not fit in 64 bits");
    }
  }
}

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

void check_import(const DLTensor& tensor, const View& view) {
  if (planted("import-refuses-null-data") && tensor.data == nullptr) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "the data pointer is NULL");
  }
  if (planted("import-refuses-bfloat16") && tensor.dtype.code == kDLBfloat) {
    reject(TENSORVET_ERROR_DTYPE, "there is no such dtype");
  }
  const Scan scan = {.empty_is_contiguous = !planted("import-refuses-empty"),
                     .stops_at_zero = planted("import-refuses-empty"),
                     .skips_unit_axes = !planted("import-refuses-unit-strides")};
  const bool dense_only = variant("strict") || scan.stops_at_zero || !scan.skips_unit_axes;
  if (dense_only && !is_dense(view, scan)) reject(TENSORVET_ERROR_LAYOUT, "it is not contiguous");
  if (variant("strict") && tensor.byte_offset != 0) {
    reject(TENSORVET_ERROR_LAYOUT, "byte_offset is not 0");
  }
  for (const int64_t stride : view.strides) {
    if (planted("import-aborts-on-reversed") && stride < 0 && !is_dense(view, {})) std::abort();
  }
}

void copy_elements(const View& view, char* output) {
  const int64_t count = product(view.shape);
  const int64_t size = view.element_size();
  if (planted("import-ignores-strides") || is_dense(view, {})) {
    int64_t bytes = count * size;
    if (planted("import-drops-tail") && bytes > 16) bytes -= bytes % 8;
    if (planted("import-size-in-int32")) bytes = static_cast<int32_t>(bytes);
    if (bytes > 0) std::memcpy(output, view.first, bytes);
  } else {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(output + i * size, view.at(offset_of(i, view.shape, view.strides)), size);
    }
  }
  if (!planted("import-int64-through-double") || !is(view.dtype, kDLInt, 64)) return;
  for (int64_t i = 0; i < count; ++i) {
    store(output + i * size, view.dtype, static_cast<double>(read<int64_t>(output + i * size)));
  }
}

// Takes the tensor over from its producer, and gives it back however the import ends.
template <class Managed>
class Owner {
 public:
  Owner(Managed* managed, int releases) : managed_(managed), releases_(releases) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    void (*const volatile deleter)(Managed*) = managed_->deleter;
    const DLTensor& tensor = managed_->dl_tensor;
    const bool empty = std::count(tensor.shape, tensor.shape + tensor.ndim, 0) > 0;
    const bool unchecked =
        planted("null-deleter-called") || (empty && planted("empty-calls-null-deleter"));
    if (deleter == nullptr && !unchecked) return;
    for (int i = 0; i < releases_; ++i) deleter(managed_);
  }

 private:
  Managed* managed_;
  int releases_;
};

template <class Managed>
void import_from(const TensorvetCall& call, Managed* managed, int releases) {
  const Owner<Managed> owner(managed, releases);
  DLTensor tensor = managed->dl_tensor;
  if (planted("import-drops-offset")) tensor.byte_offset = 0;
  if (planted("import-aligns-offset")) tensor.byte_offset -= tensor.byte_offset % 4;
  const View view(tensor);
  check_import(tensor, view);
  const Extents shape =
      planted("import-widens-scalar") && view.rank() == 0 ? Extents{1} : view.shape;
  copy_elements(view, allocate(call, view.dtype, shape.size(), shape.data()));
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

void from_dlpack(const TensorvetCall& call) {
  if (call.managed_versioned != nullptr) return import_from(call, call.managed_versioned, 1);
  import_from(call, call.managed_legacy, planted("legacy-deleter-twice") ? 2 : 1);
}

}  // namespace mutants
