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
  /// Throws CudaError if the plug-in needs a device and there is none, and SetupError for want of
  /// address space.
  explicit Invoker(const TensorvetPlugin& plugin);

  /// The result is valid until the next call. Throws if the harness itself runs out of room.
  const Observation& invoke(const Request& request);

  /// Whether the device is in a state that only a new process mends.
  bool spoiled() const { return spoiled_; }
  /// What an access at this address is, if it is near a tensor. Safe in a signal handler.
  std::optional<Fault> fault_at(const void* address) const;
  /// For Placement::Watch::kReads. Safe in a signal handler too.
  bool is_hidden_element(const void* address) const;
  void hide_inputs(bool hidden) const;

  // For hosts of other languages, whose functions take and return whole objects.

  /// The invoker that is making this call.
  static Invoker& of(const TensorvetCall* call);
  /// A new managed tensor for an input: a DLManagedTensorVersioned, or else a DLManagedTensor.
  void* export_input(size_t index, bool versioned);
  /// Takes a copy of `result`, which may be strided or on the device, as the call's next output.
  void deliver(const DLTensor& result);
  /// Notes the type of the exception that ends the call.
  void name_exception(const char* type) { seen_.exception = type; }
  /// Notes the next frame of that exception's stack.
  void add_frame(Frame frame) { seen_.stack.push_back(std::move(frame)); }

 private:
  struct Call {
    TensorvetCall call;
    Invoker* invoker;
  };

  /// An output that allocate_output() has handed out, and how it looked then.
  struct Allocated {
    size_t index;
    DLTensor given;
    DLTensor original;
  };

  Slot& slot(size_t tensor);
  void call_once(Placement placement);
  void prepare(Placement placement);
  void conclude(unsigned status);
  void inspect();
  std::vector<int64_t> poisoned_elements(const Allocated& output);
  void find_unwritten();
  std::optional<size_t> accept_output(DLDataType dtype, int32_t ndim, const int64_t* shape);
  DLTensor* allocate_output(DLDataType dtype, int32_t ndim, const int64_t* shape);
  void fail(const Fault& fault);

  const TensorvetPlugin& plugin_;
  std::unique_ptr<CudaDriver> driver_;
  /// Numbered as Fault::tensor is.
  std::deque<Slot> slots_;
  Handover handover_;
  bool spoiled_ = false;

  // The call at hand.
  const Request* request_ = nullptr;
  Placement placement_;
  Call call_{};
  std::vector<TensorvetAttribute> attributes_;
  std::vector<DLTensor> inputs_;
  std::vector<DLTensor> original_inputs_;
  std::vector<Allocated> allocated_;
  size_t outputs_given_ = 0;
  bool output_refused_ = false;
  std::optional<Fault> misuse_;
  std::exception_ptr callback_error_;
  Observation seen_;
};

}  // namespace tensorvet
