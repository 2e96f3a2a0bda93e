#pragma once

#include <tensorvet/plugin.h>

#include <deque>
#include <memory>

#include "exec/handover.hpp"
#include "exec/slot.hpp"
#include "exec/wire.hpp"

namespace tensorvet {

/// Calls a plug-in in this process, on guarded memory, and notes all that it did. A crash takes the
/// process down, so this runs in a worker, or under libFuzzer.
class Invoker {
 public:
  /// Throws CudaError if the plug-in needs a device and there is none.
  explicit Invoker(const TensorvetPlugin& plugin);

  /// The result is valid until the next call.
  const Outcome& invoke(const Request& request);

  /// Whether the device is in a state that only a new process mends.
  bool spoiled() const { return spoiled_; }
  /// Describes a faulting address, if it is near a tensor. Safe in a signal handler.
  bool describe_fault(const void* address, char* text, size_t capacity) const;

  // For hosts of other languages, whose functions take and return whole objects.

  /// The invoker that is making this call.
  static Invoker& of(const TensorvetCall* call);
  /// A new managed tensor for an input: a DLManagedTensorVersioned, or else a DLManagedTensor.
  void* export_input(size_t index, bool versioned);
  /// Takes a copy of `result`, which may be strided or on the device, as the call's output.
  void deliver(const DLTensor& result);

 private:
  struct Call {
    TensorvetCall call;
    Invoker* invoker;
  };

  void call_once(Placement placement);
  void prepare(Placement placement);
  void inspect();
  std::optional<int64_t> first_poisoned(Placement placement, int64_t from) const;
  void find_unwritten();
  std::optional<size_t> accept_output(DLDataType dtype, int32_t ndim, const int64_t* shape);
  DLTensor* allocate_output(DLDataType dtype, int32_t ndim, const int64_t* shape);
  void collect(const std::byte* data, const Tensor& layout);
  void fail(Status status, std::string message);

  const TensorvetPlugin& plugin_;
  std::unique_ptr<CudaDriver> driver_;
  std::deque<Slot> input_slots_;
  Slot output_slot_;
  Handover handover_;
  bool spoiled_ = false;

  // The call at hand.
  const Request* request_ = nullptr;
  Placement placement_;
  Call call_{};
  std::vector<TensorvetAttribute> attributes_;
  std::vector<DLTensor> inputs_;
  std::optional<DLTensor> output_;
  bool output_refused_ = false;
  std::exception_ptr callback_error_;
  Outcome outcome_;
};

}  // namespace tensorvet
