#pragma once

#include <dlpack/dlpack.h>

#include <atomic>

#include "core/verdicts/observation.hpp"
#include "exec/device/device.hpp"
#include "exec/device/device_buffer.hpp"
#include "exec/memory/backing.hpp"

namespace tensorvet {

/// The memory of one tensor of a call: its data, shape and strides, each guarded. A GPU gets
/// a copy of the data.
class Slot {
 public:
  /// Throws SetupError for want of address space.
  explicit Slot(const Device& device);

  /// Lays out an input. Its descriptor is exactly the case's. With `backed`, only those parts are
  /// written, unless a device needs a copy of all.
  DLTensor stage_input(const Tensor& tensor, Placement placement, const Runs* backed = nullptr);
  /// After a call on an input that was to be backed in part.
  struct Reads {
    /// Whether it went through much of the rest.
    bool swept;
    /// If it has read any of the rest: all that it has read, and what was backed.
    std::optional<Runs> runs;
  };
  Reads reads() const;
  /// Lays out a dense output of `size` bytes, all of them poison.
  DLTensor stage_output(DLDataType dtype, const Dims& shape, size_t size, Placement placement);
  static uint8_t output_poison(Placement placement);

  /// Makes a staged input read-only until unwatch(). With `reads` it is hidden too, if it is small.
  void watch(const Tensor& tensor, bool reads);
  void unwatch();
  /// Makes a staged input inaccessible, as memory that was freed, until unseal(). Data that lies on
  /// a device stays as it is.
  void seal();
  void unseal();
  /// Whether an address is that of the data, as the implementation sees it.
  bool holds(const void* address) const;
  /// These two are safe in a signal handler.
  bool is_hidden_element(const void* address) const;
  void hide(bool hidden) const;

  /// After the call: brings device data back, and finds what was written that must not be.
  std::optional<Fault> inspect();
  /// After inspect(), of an input that the call may update: gives its elements. Returns whether
  /// the memory between them is as it was.
  bool take_elements(const Tensor& tensor, Output& output);
  /// What an access at this address is, if it is near this tensor. Safe in a signal handler.
  std::optional<Fault> fault_at(const void* address) const;

  /// On the host.
  const std::byte* data() const { return data_.data(); }
  void release();

 private:
  using Region = DeviceBuffer::Part;

  DLTensor describe(DLDataType dtype, const Dims& shape, const Dims* strides, Placement placement);
  void write_elements(const Tensor& tensor, bool poison_gaps);
  void protect(int protection) const;
  size_t data_digest() const;
  size_t descriptor_digest() const;

  const Device& device_;
  const size_t alignment_;
  GuardedBuffer data_;
  GuardedBuffer shape_;
  GuardedBuffer strides_;
  /// The parts of the data that are backed: all of it, or each element of a sparse tensor.
  std::vector<Region> regions_;
  /// Set for an input that is backed in part, along with how many elements are.
  std::optional<PageMap> pages_;
  int64_t backed_elements_ = 0;
  bool is_input_ = false;
  bool watched_ = false;
  std::atomic<bool> sealed_ = false;
  /// While the data is hidden: whether each of its bytes belongs to an element.
  std::vector<bool> addressed_;
  uint8_t poison_ = 0;
  size_t data_digest_ = 0;
  size_t descriptor_digest_ = 0;
  std::optional<DeviceBuffer> mirror_;
};

}  // namespace tensorvet
