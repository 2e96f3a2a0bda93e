#pragma once

#include <tensorvet/plugin.h>

#include <deque>
#include <memory>
#include <set>

#include "exec/exchange/consumer.hpp"
#include "exec/exchange/deleter_wait.hpp"
#include "exec/exchange/producer.hpp"
#include "exec/memory/guarded_heap.hpp"
#include "exec/memory/slot.hpp"
#include "exec/plugin/loader.hpp"
#include "exec/processes/wire.hpp"

namespace tensorvet {

/// Calls a plug-in in this process, on guarded memory, and notes all that it did. A crash takes the
/// process down, so this runs in a worker, or under libFuzzer.
class Invoker {
 public:
  /// Throws CudaError if the plug-in needs a device that cannot be used, and SetupError for want of
  /// address space. `collect_garbage` is for a language that has any.
  explicit Invoker(const LoadedPlugin& loaded, void (*collect_garbage)() = nullptr);

  /// The result is valid until the next call. Throws if the harness itself runs out of room.
  const Observation& invoke(const Request& request);

  /// Whether the device has an error that lasts until the process ends.
  bool needs_restart() const { return needs_restart_; }
  /// What an access at this address is, if it is near a tensor. Safe in a signal handler.
  std::optional<Fault> fault_at(const void* address) const;
  const Device& device() const { return device_; }
  /// Null where the plug-in's own allocations cannot be guarded.
  GuardedHeap* heap() const { return heap_; }
  /// For Placement::Watch::kReads. Safe in a signal handler too.
  bool is_hidden_element(const void* address) const;
  void hide_inputs(bool hidden) const;
  /// Those of the call at hand.
  EventLog& events() const { return producer_.events(); }
  /// `counter` rises with each call that is made only to learn more about one that has returned.
  void count_repeats_in(std::atomic<uint32_t>& counter) { repeats_ = &counter; }
  void note_repeat() const;

  // For hosts of other languages, whose functions take and return whole objects.

  /// The invoker that is making this call.
  static Invoker& of(const TensorvetCall* call);
  /// A new managed tensor for an input: a DLManagedTensorVersioned, or else a DLManagedTensor. The
  /// index after the last input stands for the decoy.
  void* export_input(size_t index, bool versioned);
  /// Takes a copy of `result`, which may be strided or on the device, as the call's next output.
  /// `flags` are those of its managed tensor.
  void deliver(const DLTensor& result, uint64_t flags);
  /// Reads an export as the call's output. Returns whether its deleter can be found.
  bool receive(Export given, bool had_max_version, bool had_keywords);
  Consumer& consumer() { return consumer_; }
  /// Another tensor of the first input's size. An array of it takes the memory that one of the
  /// input has freed. Null if the input is too large for that. For an import, it is the plainest
  /// tensor instead.
  const DLTensor* decoy();
  /// The "unsupported" that follows is the host's, and not the plug-in's.
  void blame_host() { seen_.by_harness = true; }
  /// The consumer need not run the deleters of the call at hand.
  void write_off() { producer_.write_off(round_); }
  void quote(const char* text) { seen_.quoted = text; }
  /// Notes the type of the exception that ends the call.
  void name_exception(const char* type) { seen_.exception = type; }
  /// Notes the next frame of that exception's stack.
  void add_frame(Frame frame) { seen_.stack.push_back(std::move(frame)); }

 private:
  /// python/host/tensorvet_abi.py mirrors this.
  struct Call {
    TensorvetCall call;
    Invoker* invoker;
    TensorvetExportRequest request;
    /// Whether the input is offered, and whether its capsules get destructors.
    bool is_offered;
    bool is_strict;
    bool offers_legacy;
    bool is_odd;
    bool read_only;
    /// What the request leaves open.
    bool has_max_version;
    bool has_device;
    bool other_thread;
    Demand::Use use;
    int32_t device_type;
    uint32_t outputs;
    /// How many results past those a function may return: the inputs that it has updated.
    uint32_t spare_outputs;
    bool is_generic;
    bool is_invalid;
    /// One for each attribute.
    const Attribute::Form* forms;
    /// More of the offer. `import_copy` is -1 for none.
    int32_t device_id;
    Offer::Manner manner;
    Offer::Table offered_table;
    int8_t import_copy;
    bool names_device;
    /// More of the demand.
    Demand::Stream stream_kind;
    bool explicit_none;
    Demand::Table asked_table;
  };

  /// An output that allocate_output() has handed out, and how it looked then.
  struct Allocated {
    size_t index;
    DLTensor given;
    DLTensor original;
  };

  /// The elements of an output, and the poison that they started as.
  struct Unfilled {
    std::span<const std::byte> bytes;
    uint8_t poison;
  };

  Slot& slot(size_t tensor);
  bool call_and_follow(Placement placement);
  void call_once(Placement placement);
  void prepare(Placement placement);
  void conclude(unsigned status);
  void inspect();
  bool is_updated(size_t input) const { return std::ranges::count(request_->in_place, input) != 0; }
  void add_updated_inputs();
  std::optional<Unfilled> unfilled(size_t output);
  bool repeat_with_what_was_read();
  bool fills_like_input();
  void find_unwritten();
  std::optional<size_t> accept_output(DLDataType dtype, int32_t ndim, const int64_t* shape);
  DLTensor* allocate_output(DLDataType dtype, int32_t ndim, const int64_t* shape);
  void fail(const Fault& fault);
  static unsigned call_plugin(const TensorvetPlugin& plugin, const TensorvetCall& call);

  // In heap_checks.cpp.
  bool repeat(Placement placement);
  void note_damage(const GuardedHeap::Damage& damage);
  void stop_at_damage();
  bool search_for_leak(std::optional<GuardedHeap::Survivor>& leaked);
  void find_leak();

  // In exchange.cpp.
  void prepare_offer();
  void prepare_demand();
  bool note_place(DLDevice place);
  void note_holding(const DLTensor& result, uint64_t flags);
  bool needs_alignment(bool was_unaligned);
  void follow_import();
  bool takes_plainest(Offer::Kind kind);
  void check_refusal_of_kind();
  bool await_deleter(Producer::Round round);
  void hand_over(DLManagedTensorVersioned* versioned, DLManagedTensor* legacy);
  void finish_export(unsigned status);

  TensorvetPlugin plugin_;
  Hello hello_;
  void (*collect_garbage_)();
  std::atomic<uint32_t>* repeats_ = nullptr;
  Device device_;
  /// Numbered as Fault::tensor is.
  std::deque<Slot> slots_;
  Producer& producer_ = Producer::get();
  Consumer consumer_{producer_.events(), device_};
  DeleterWait deleter_wait_;
  Clock::time_point start_ = Clock::now();
  /// The events for the kinds of managed tensor that it has been seen to take.
  std::set<Event> kinds_taken_;
  bool needs_restart_ = false;
  GuardedHeap* heap_ = GuardedHeap::of_process();
  /// The allocations that have been shown to leak, and about what the repeats for that have added.
  std::set<GuardedHeap::Origin> leaking_;
  int64_t leaked_bytes_ = 0;
  /// Calls with an output of this many bytes take too long to repeat in search of a leak.
  int64_t too_slow_from_ = std::numeric_limits<int64_t>::max();

  // The call at hand.
  const Request* request_ = nullptr;
  std::optional<Runs> backed_;
  Placement placement_;
  Call call_{};
  Producer::Round round_ = 0;
  /// Of a native plug-in: whether it has handed over an export, and whether that is still held.
  bool handed_over_ = false;
  bool holds_export_ = false;
  DLTensor decoy_{};
  std::vector<TensorvetAttribute> attributes_;
  std::vector<TensorvetNumbers> numbers_;
  std::vector<Attribute::Form> forms_;
  std::vector<DLTensor> inputs_;
  std::vector<DLTensor> original_inputs_;
  std::vector<Allocated> allocated_;
  size_t outputs_given_ = 0;
  /// Whether it has allocated any guarded block.
  bool used_heap_ = false;
  /// The bytes of the last large buffer that a call has filled, and of that call's first input.
  std::pair<size_t, size_t> last_fill_;
  /// The size of one that has stayed the same for two inputs.
  size_t fixed_fill_ = 0;
  bool output_refused_ = false;
  std::optional<Fault> misuse_;
  std::exception_ptr callback_error_;
  Observation seen_;
};

}  // namespace tensorvet
