#pragma once

#include <optional>
#include <set>
#include <span>

#include "exec/device/cuda_driver.hpp"
#include "exec/memory/guarded.hpp"

namespace tensorvet {

/// The widest access that a kernel can make. A tensor on a device is aligned to it.
inline constexpr size_t kDeviceAlignment = 16;

/// Device memory for one array at a time, with unmapped addresses on both sides and as close to one
/// of them as its alignment allows. Bands of poison fill the gaps. Where the driver cannot map
/// memory, there are only the bands.
class DeviceBuffer {
 public:
  /// Bytes of the array.
  struct Part {
    size_t offset;
    size_t size;
  };

  DeviceBuffer(const CudaDriver& driver, const GuardedBuffer::Limits& limits)
      : driver_(driver), limits_(limits) {}

  /// Makes room for `size` bytes, of which only `parts` need memory, and copies those from `host`.
  std::byte* place(const std::byte* host, size_t size, std::span<const Part> parts, bool front,
                   uint8_t poison);
  /// Copies the parts back. Returns the offset from data() of a byte in a band that has changed.
  std::optional<int64_t> fetch(std::byte* host, std::span<const Part> parts) const;
  /// Gives the memory of a large array back.
  void release();
  std::byte* data() const { return data_; }

 private:
  struct Band {
    int64_t offset;
    size_t size;
  };

  void map(size_t size, std::span<const Part> parts, bool front);
  void allocate(size_t size);
  void keep_mapped(const std::set<size_t>& granules);

  const CudaDriver& driver_;
  GuardedBuffer::Limits limits_;
  /// The first address that can be mapped, or else the one allocation.
  std::byte* window_ = nullptr;
  std::set<size_t> mapped_;
  size_t allocated_ = 0;
  std::byte* data_ = nullptr;
  Band bands_[2] = {};
  uint8_t poison_ = 0;
};

}  // namespace tensorvet
