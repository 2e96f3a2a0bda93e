#include "exec/device/device_buffer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace tensorvet {
namespace {

constexpr size_t kBandBytes = 1 << 16;
constexpr size_t kKeptDeviceBytes = size_t{64} << 20;

}  // namespace

void DeviceBuffer::keep_mapped(const std::set<size_t>& granules) {
  const auto address_of = [&](size_t index) { return window_ + index * driver_.granule(); };
  std::erase_if(mapped_, [&](size_t index) {
    if (!granules.contains(index)) driver_.unmap(address_of(index));
    return !granules.contains(index);
  });
  for (const size_t index : granules) {
    if (mapped_.contains(index)) continue;
    driver_.map(address_of(index));
    mapped_.insert(index);
  }
}

void DeviceBuffer::map(size_t size, std::span<const Part> parts, bool front) {
  if (!window_) window_ = driver_.reserve(limits_.capacity + 2 * limits_.guard) + limits_.guard;
  bands_[0] = bands_[1] = {};
  data_ = window_ - limits_.guard / 2;
  if (size == 0) return;
  const size_t granule = driver_.granule();
  const size_t spare = (granule - size % granule) % granule;
  const size_t before = front ? 0 : spare / kDeviceAlignment * kDeviceAlignment;
  std::set<size_t> granules;
  for (const Part& part : parts) {
    const size_t last = (before + part.offset + part.size - 1) / granule;
    for (size_t i = (before + part.offset) / granule; i <= last; ++i) granules.insert(i);
  }
  keep_mapped(granules);
  data_ = window_ + before;
  const size_t band = std::min(before, kBandBytes);
  if (granules.contains(0)) bands_[0] = {-static_cast<int64_t>(band), band};
  if (granules.contains((before + size - 1) / granule)) {
    bands_[1] = {static_cast<int64_t>(size), std::min(spare - before, kBandBytes)};
  }
}

void DeviceBuffer::allocate(size_t size) {
  if (const size_t needed = size + 2 * kBandBytes; needed > allocated_) {
    allocated_ = 0;
    if (window_) driver_.free(std::exchange(window_, nullptr));
    window_ = driver_.allocate(needed);
    allocated_ = needed;
  }
  data_ = window_ + kBandBytes;
  bands_[0] = {-static_cast<int64_t>(kBandBytes), kBandBytes};
  bands_[1] = {static_cast<int64_t>(size), kBandBytes};
}

std::byte* DeviceBuffer::place(const std::byte* host, size_t size, std::span<const Part> parts,
                               bool front, uint8_t poison) {
  driver_.granule() == 0 ? allocate(size) : map(size, parts, front);
  poison_ = poison;
  for (const Band& band : bands_) {
    if (band.size != 0) driver_.fill(data_ + band.offset, poison, band.size);
  }
  for (const Part& part : parts) driver_.upload(data_ + part.offset, host + part.offset, part.size);
  driver_.synchronize();
  return data_;
}

std::optional<int64_t> DeviceBuffer::fetch(std::byte* host, std::span<const Part> parts) const {
  for (const Part& part : parts)
    driver_.download(host + part.offset, data_ + part.offset, part.size);
  for (const Band& band : bands_) {
    if (band.size == 0) continue;
    std::vector<std::byte> bytes(band.size);
    driver_.download(bytes.data(), data_ + band.offset, band.size);
    if (const auto at = first_other_than(bytes.data(), band.size, poison_))
      return band.offset + static_cast<int64_t>(*at);
  }
  return std::nullopt;
}

void DeviceBuffer::release() {
  if (mapped_.size() * driver_.granule() > kKeptDeviceBytes) keep_mapped({});
  if (allocated_ <= kKeptDeviceBytes) return;
  allocated_ = 0;
  driver_.free(std::exchange(window_, nullptr));
}

}  // namespace tensorvet
