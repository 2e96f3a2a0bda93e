#pragma once

// Reading a tensor that the implementation describes, and may describe wrongly.

#include "core/verdicts/observation.hpp"
#include "exec/device/cuda_driver.hpp"

namespace tensorvet {

/// What dlpack.h states for a data pointer.
inline bool is_aligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % 256 == 0; }

/// Bytes in one element, rounded up.
size_t size_of(DLDataType dtype);
/// Whether the host can read memory of that type where it lies.
bool is_host_memory(DLDeviceType type);
/// Whether these bytes can be read without a fault.
bool is_readable(const void* address, size_t size);

/// Appends the elements that get judged. `layout` gives their places relative to `data`.
void collect(const std::byte* data, const Tensor& layout, Output& output);

/// Appends the elements of `tensor` to `output`, which has its dtype and a valid shape. Returns
/// false if its pointer and strides cannot reach them. Only if `wary` is that tried first, so that
/// it cannot fault. `driver` reads a tensor that is not in host memory.
bool read_back(const DLTensor& tensor, const CudaDriver* driver, bool wary, Output& output);

}  // namespace tensorvet
