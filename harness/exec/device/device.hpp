#pragma once

#include <memory>

#include "exec/device/cuda_driver.hpp"
#include "exec/plugin/loader.hpp"

namespace tensorvet {

/// For an event of the emulation that is no access and no deadlock.
inline Fault fault_for(KernelReport::Event event) {
  return {Fault::Type::kDeviceError, static_cast<int64_t>(event)};
}

/// Where a plug-in's tensors lie: on the CPU, on a GPU, or on the host while it takes that for one.
class Device {
 public:
  /// Throws CudaError if the plug-in needs a GPU that cannot be used.
  explicit Device(const LoadedPlugin& loaded);

  DLDeviceType type() const { return type_; }
  /// Whether kernels get the tensors' memory, which must then be aligned as a device's is.
  bool runs_kernels() const { return type_ == kDLCUDA || emulation_.takes_host_tensors; }
  /// Null unless the tensors lie on a GPU.
  const CudaDriver* driver() const { return driver_.get(); }
  void* stream() const;

  void begin_call(const Request& request, Placement placement) const;
  /// Tells the emulation of memory that the call gets.
  void declare(const void* start, size_t size, KernelReport::Memory memory) const;
  /// Returns whether the emulation needs a new process.
  bool end_call() const { return is_emulated() && emulation_.end_call(); }
  /// Runs what the emulation has put off, of the work that a plug-in's caller may wait for.
  void catch_up() const;
  /// The same for a consumer that reads on one stream, and for all work. The second returns false
  /// if there is no emulation that can tell the two apart.
  void catch_up_with(void* stream) const;
  bool finish_work() const;
  /// Of the emulated call that has ended: whether it has left the error of a launch unread, and the
  /// most bytes that it has allocated or set in one piece.
  bool left_error() const { return emulation_.left_error && emulation_.left_error(); }
  size_t largest_fill() const { return emulation_.largest_fill ? emulation_.largest_fill() : 0; }
  /// Waits for the call's work. Throws CudaError if a kernel has failed, whatever the call
  /// returned.
  void wait() const;
  /// `address` is that of a signal, or null. Safe in a signal handler.
  KernelReport report(const void* address) const;

 private:
  bool is_emulated() const { return emulation_.size != 0; }

  DLDeviceType type_;
  /// A copy, with the fields that an older plug-in lacks set to zero.
  emulation::Link emulation_;
  std::unique_ptr<CudaDriver> driver_;
};

}  // namespace tensorvet
