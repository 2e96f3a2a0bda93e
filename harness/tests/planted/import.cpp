// from_dlpack.
#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <thread>
#include <type_traits>
#include <utility>

#include "numbers.hpp"
#include "scan.hpp"

namespace mutants {
namespace {

void check_version(const DLManagedTensorVersioned& managed) {
  if (variant("legacy-only")) reject(TENSORVET_ERROR_UNSPECIFIED, "it is not a legacy tensor");
  const uint32_t major = managed.version.major;
  if (!planted("major-version-unchecked") &&
      (planted("major-version-in-a-byte") ? static_cast<uint8_t>(major) : major) != 1) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it has another major version");
  }
  if (planted("newer-minor-refused") && managed.version.minor > DLPACK_MINOR_VERSION) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it is too new");
  }
  if (planted("copied-flag-refused") && (managed.flags & DLPACK_FLAG_BITMASK_IS_COPIED) != 0) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it has an unknown flag");
  }
  if (variant("strict") && (managed.flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it is read-only");
  }
}

void check_version(const DLManagedTensor&) {
  if (variant("versioned-only")) reject(TENSORVET_ERROR_UNSPECIFIED, "it is a legacy tensor");
}

// Returns the descriptor as this import understands it.
DLTensor check_descriptor(DLTensor tensor) {
  if (planted("null-shape-refused") && tensor.shape == nullptr) {
    reject(TENSORVET_ERROR_SHAPE, "the shape is NULL");
  }
  if (tensor.device.device_type != kDLCPU && !planted("device-unchecked")) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "it is not on the CPU");
  }
  if (planted("lanes-dropped") && tensor.dtype.bits % 8 == 0) tensor.dtype.lanes = 1;
  if (planted("unknown-code-as-float") && tensor.dtype.code > kDLFloat4_e2m1fn) {
    tensor.dtype.code = kDLFloat;
  }
  if (planted("sub-byte-widened") && tensor.dtype.bits == 4) tensor.dtype.bits = 8;
  const bool is_narrow_float =
      tensor.dtype.code >= kDLFloat6_e2m3fn && tensor.dtype.code <= kDLFloat4_e2m1fn;
  if (is_narrow_float && !planted("sub-byte-bits-unchecked")) {
    reject(TENSORVET_ERROR_DTYPE, "it has no float4 or float6 of any width");
  }
  if (tensor.dtype.lanes != 1 || tensor.dtype.bits == 0 || tensor.dtype.bits % 8 != 0) {
    reject(TENSORVET_ERROR_DTYPE, "its elements are no scalars of whole bytes");
  }
  return tensor;
}

void check_import(const DLTensor& tensor, const View& view) {
  if (planted("import-refuses-null-data") && tensor.data == nullptr) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "the data pointer is NULL");
  }
  if (planted("import-refuses-bfloat16") && tensor.dtype.code == kDLBfloat) {
    reject(TENSORVET_ERROR_DTYPE, "there is no such dtype");
  }
  check_extents(view.shape);
  if (variant("needs-alignment") && reinterpret_cast<uintptr_t>(tensor.data) % 256 != 0) {
    reject(TENSORVET_ERROR_UNSPECIFIED, "the data is not aligned");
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

// Copies the memory that a tensor spans, whose size in bytes it checks only after that has wrapped.
void stage(const View& view) {
  uint64_t span = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape[axis] == 0 || view.strides[axis] < 0) return;
    span += static_cast<uint64_t>(view.shape[axis] - 1) * static_cast<uint64_t>(view.strides[axis]);
  }
  if (view.rank() == 0 || span * static_cast<uint64_t>(view.element_size()) > 1 << 20) return;
  for (int64_t row = 0; row < std::min<int64_t>(view.shape[0], 1 << 20); ++row) {
    [[maybe_unused]] const char first =
        *static_cast<const volatile char*>(view.at(row * view.strides[0]));
  }
}

using Release = std::function<void()>;

// Runs releases a little later, on a thread of its own.
class Reaper {
 public:
  void add(Release release) {
    const std::lock_guard lock(mutex_);
    waiting_.push_back(std::move(release));
    if (!std::exchange(started_, true)) std::thread([this] { run(); }).detach();
  }

 private:
  void run() {
    for (std::vector<Release> due;; due.clear()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      std::unique_lock lock(mutex_);
      due.swap(waiting_);
      lock.unlock();
      for (const Release& release : due) release();
    }
  }

  std::mutex mutex_;
  std::vector<Release> waiting_;
  bool started_ = false;
};

void release_in_time(Release release) {
  static auto* const reaper = new Reaper;
  static std::vector<Release> waiting;
  if (variant("releases-on-a-thread")) return reaper->add(std::move(release));
  if (!variant("releases-at-next-call") && !variant("releases-in-batches")) return release();
  if (waiting.size() == (variant("releases-in-batches") ? 100 : 1)) {
    for (const Release& due : std::exchange(waiting, {})) due();
  }
  waiting.push_back(std::move(release));
}

// Takes the tensor over from its producer, and gives it back however the import ends.
template <class Managed>
class Owner {
 public:
  explicit Owner(Managed* managed) : managed_(managed) {}
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() { release(); }

  void release() {
    Managed* const managed = std::exchange(managed_, nullptr);
    if (managed == nullptr) return;
    void (*const volatile deleter)(Managed*) = managed->deleter;
    const bool unchecked =
        planted("null-deleter-called") || (empty && planted("empty-calls-null-deleter"));
    if (deleter == nullptr && !unchecked) return;
    if (planted("import-never-releases") || (planted("refusal-leaks") && !accepted) ||
        (planted("empty-import-leaks") && empty)) {
      return;
    }
    if (planted("deleter-gets-a-copy") && accepted) {
      Managed copy = *managed;
      return deleter(&copy);
    }
    release_in_time([managed, run = deleter] { run(managed); });
    if (planted("legacy-deleter-twice") && std::is_same_v<Managed, DLManagedTensor>)
      deleter(managed);
    if (planted("refusal-releases-twice") && !accepted && deleter != nullptr)
      managed->deleter(managed);
  }

  bool empty = false;
  bool accepted = false;

 private:
  Managed* managed_;
};

template <class Managed>
void import_from(const TensorvetCall& call, Managed* managed) {
  Owner<Managed> owner(managed);
  check_version(*managed);
  DLTensor tensor = check_descriptor(managed->dl_tensor);
  if (planted("import-drops-offset")) tensor.byte_offset = 0;
  if (planted("import-aligns-offset")) tensor.byte_offset -= tensor.byte_offset % 4;
  View view(tensor);
  owner.empty = has_zero(view.shape);
  for (int64_t& extent : view.shape) {
    if (planted("negative-extent-as-empty")) extent = std::max<int64_t>(extent, 0);
    if (planted("extents-in-32-bits") && extent > 0) extent = static_cast<int32_t>(extent);
  }
  check_import(tensor, view);
  owner.accepted = true;
  const Extents shape =
      planted("import-widens-scalar") && view.rank() == 0 ? Extents{1} : view.shape;
  if (planted("import-span-wraps")) stage(view);
  if (planted("import-releases-before-copy")) owner.release();
  copy_elements(view, allocate(call, view.dtype, shape.size(), shape.data()));
  if (!planted("import-reads-shape-late") || tensor.ndim == 0) return;
  owner.release();
  [[maybe_unused]] const int64_t first = *static_cast<const volatile int64_t*>(tensor.shape);
}

}  // namespace

void from_dlpack(const TensorvetCall& call) {
  if (call.managed_versioned != nullptr) return import_from(call, call.managed_versioned);
  import_from(call, call.managed_legacy);
}

}  // namespace mutants
