#pragma once

#include <memory>

#include "exec/device/cuda_driver.hpp"
#include "exec/plugin/loader.hpp"

namespace tensorvet {

/// Where a plug-in's tensors lie: on the CPU, on a GPU, or on the host while it takes that for one.
class Device {
 public:
  /// Throws CudaError if the plug-in needs a GPU that cannot be used.
  explicit Device(const LoadedPlugin& loaded);

  DLDeviceType type() const { return type_; }
  /// Null unless the tensors lie on a GPU.
  const CudaDriver* driver() const { return driver_.get(); }
  void* stream() const;

  void begin_call(const Request& request, Placement placement) const;
  /// Tells the emulation of memory that the call gets.
  void declare(const void* start, size_t size, KernelReport::Memory memory) const;
  /// Returns whether the emulation needs a new process.
  bool end_call() const { return emulation_ && emulation_->end_call(); }
  /// Waits for the call's work. Throws CudaError if a kernel has failed, whatever the call
  /// returned.
  void wait() const;
  /// `address` is that of a signal, or null. Safe in a signal handler.
  KernelReport report(const void* address) const;

 private:
  DLDeviceType type_;
  const emulation::Link* emulation_;
  std::unique_ptr<CudaDriver> driver_;
};

}  // namespace tensorvet
