#include "exec/exchange/readback.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace tensorvet {
namespace {

/// No machine has smaller pages.
constexpr uintptr_t kProbedBytes = 4096;
constexpr int64_t kDenseSpanBytes = 1 << 16;

/// The kernel copies the mask in before it looks at the invalid request, so this changes nothing
/// and fails with EFAULT only for a bad address.
bool is_readable_page(uintptr_t page) {
  constexpr size_t kMaskBytes = 8;
  return page != 0 &&
         (syscall(SYS_rt_sigprocmask, ~0, page * kProbedBytes, nullptr, kMaskBytes) == 0 ||
          errno != EFAULT);
}

/// Calls `visit(storage_index, count)` for each run of the elements that get judged.
template <class Visit>
void for_each_judged(const Tensor& layout, Visit visit) {
  const int64_t count = count_of(layout.shape);
  if (count > kMaxWholeOutput) {
    for (const int64_t flat : sample_of(count)) visit(layout.locate(flat), 1);
  } else if (is_dense(layout)) {
    if (count != 0) visit(0, count);
  } else {
    for_each_element(layout, [&](int64_t at) { visit(at, 1); });
  }
}

bool has_readable_elements(const std::byte* data, const Tensor& layout, int64_t size) {
  bool readable = true;
  uintptr_t known_page = 0;
  for_each_judged(layout, [&](int64_t at, int64_t count) {
    const uintptr_t first = reinterpret_cast<uintptr_t>(data) + static_cast<uintptr_t>(at * size);
    const uintptr_t last = (first + static_cast<uintptr_t>(count * size) - 1) / kProbedBytes;
    for (uintptr_t page = first / kProbedBytes; readable && page <= last; ++page) {
      readable = (page == known_page && page != 0) || is_readable_page(known_page = page);
    }
  });
  return readable;
}

}  // namespace

size_t size_of(DLDataType dtype) { return (size_t{dtype.bits} * dtype.lanes + 7) / 8; }

bool is_host_memory(DLDeviceType type) {
  return type == kDLCPU || type == kDLCUDAHost || type == kDLROCMHost || type == kDLCUDAManaged;
}

bool is_readable(const void* address, size_t size) {
  const auto first = reinterpret_cast<uintptr_t>(address);
  if (size == 0) return true;
  if (first + size < first) return false;
  for (uintptr_t page = first / kProbedBytes; page <= (first + size - 1) / kProbedBytes; ++page) {
    if (!is_readable_page(page)) return false;
  }
  return true;
}

void collect(const std::byte* data, const Tensor& layout, Output& output) {
  const auto size = static_cast<int64_t>(size_of(output.dtype));
  for_each_judged(layout, [&](int64_t at, int64_t count) {
    output.values.insert(output.values.end(), data + at * size, data + (at + count) * size);
  });
}

bool read_back(const DLTensor& tensor, const CudaDriver* driver, bool wary, Output& output) {
  Tensor layout{.shape = output.shape, .strides = dense_strides(output.shape)};
  if (layout.empty()) return true;
  if (tensor.strides) layout.strides.assign(tensor.strides, tensor.strides + tensor.ndim);
  const auto size = static_cast<int64_t>(size_of(tensor.dtype));
  const std::optional<Reach> reach = reach_of(layout);
  const int64_t farthest = 2 * kMaxSpanBytes / size;
  if (!tensor.data || !reach || reach->high > farthest || reach->low < -farthest) return false;
  // As integers, since a wrong offset may wrap.
  const auto* const first = reinterpret_cast<const std::byte*>(  // NOLINT(*-no-int-to-ptr)
      reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset);
  // Kernels write pinned and managed memory too.
  if (driver && tensor.device.device_type != kDLCPU) driver->synchronize();
  if (!driver || is_host_memory(tensor.device.device_type)) {
    if (wary && !has_readable_elements(first, layout, size)) return false;
    collect(first, layout, output);
    return true;
  }
  const int64_t span = (reach->high - reach->low + 1) * size;
  // Between the elements of a sparse tensor, nothing may be mapped.
  if (span > kDenseSpanBytes && span / size > 2 * count_of(layout.shape)) {
    for_each_judged(layout, [&](int64_t at, int64_t count) {
      const auto bytes = static_cast<size_t>(count * size);
      output.values.resize(output.values.size() + bytes);
      driver->download(&*(output.values.end() - count * size), first + at * size, bytes);
    });
    return true;
  }
  Bytes copy(static_cast<size_t>(span));
  driver->download(copy.data(), first + reach->low * size, copy.size());
  collect(copy.data() - reach->low * size, layout, output);
  return true;
}

}  // namespace tensorvet
