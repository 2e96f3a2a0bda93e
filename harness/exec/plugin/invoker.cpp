#include "exec/plugin/invoker.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <utility>

#include "core/verdicts/poison.hpp"
#include "exec/exchange/readback.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxMessageBytes = 2000;
/// An output may be this much larger than the right one before it is refused unseen.
constexpr int64_t kOutputSlackBytes = int64_t{64} << 20;

bool same_type_and_place(const DLTensor& a, const DLTensor& b) {
  return a.ndim == b.ndim && std::memcmp(&a.dtype, &b.dtype, sizeof a.dtype) == 0 &&
         a.device.device_type == b.device.device_type;
}

bool same_pointers(const DLTensor& a, const DLTensor& b) {
  return a.data == b.data && a.byte_offset == b.byte_offset && a.shape == b.shape &&
         a.strides == b.strides;
}

/// The harness does not trust the deleter of such an export, so what that holds is no leak.
bool withholds_deleter(const Observation& seen) {
  using enum Event;
  constexpr Event kUntrusted[] = {kDescriptorGone, kDataGone, kNameMisfits, kGaveOtherMajor,
                                  kGaveNextMajor};
  return std::ranges::any_of(kUntrusted, [&](Event event) { return seen.has(event); });
}

std::vector<int64_t> poisoned_elements(std::span<const std::byte> bytes, size_t size,
                                       uint8_t poison) {
  constexpr size_t kMaxSuspects = 1 << 20;
  std::vector<int64_t> found;
  for (size_t at = 0; at < bytes.size() && found.size() < kMaxSuspects; at += size) {
    const void* const hit = std::memchr(&bytes[at], poison, bytes.size() - at);
    if (!hit) break;
    at = static_cast<size_t>(static_cast<const std::byte*>(hit) - bytes.data()) / size * size;
    if (!first_other_than(&bytes[at], size, poison)) found.push_back(at / size);
  }
  return found;
}

}  // namespace

/// To an unwinder, this is the end of the stack. So a trace has none of the harness's frames, and
/// an exception that leaves the plug-in ends the process at the place where it was thrown.
__attribute__((noinline)) unsigned Invoker::call_plugin(const TensorvetPlugin& plugin,
                                                        const TensorvetCall& call) {
#if defined(__x86_64__)
  asm volatile(".cfi_undefined rip" ::: "memory");
#elif defined(__aarch64__)
  asm volatile(".cfi_undefined x30" ::: "memory");
#endif
  // Volatile, since a tail call would take this frame away.
  const volatile auto status = static_cast<unsigned>(plugin.call(&call));
  return status;
}

Invoker::Invoker(const LoadedPlugin& loaded, void (*collect_garbage)())
    : plugin_(loaded.plugin),
      hello_(loaded.hello),
      collect_garbage_(collect_garbage),
      device_(loaded) {
  // A limit on address space then shows before any call.
  constexpr size_t kUsualTensors = 3;
  slot(kUsualTensors - 1);
}

Invoker& Invoker::of(const TensorvetCall* call) {
  return *reinterpret_cast<const Call*>(call)->invoker;
}

Slot& Invoker::slot(size_t tensor) {
  while (slots_.size() <= tensor) slots_.emplace_back(device_);
  return slots_[tensor];
}

const Observation& Invoker::invoke(const Request& request) {
  request_ = &request;
  try {
    backed_ = request.backed;
    const size_t live_blocks = heap_ ? heap_->live_blocks() : 0;
    const bool was_unaligned = call_and_follow(request.placement);
    if (needs_alignment(was_unaligned)) {
      std::vector<Event> events = std::move(seen_.events);
      events.push_back(Event::kNeedsAlignment);
      Placement aligned = request.placement;
      aligned.front = true;
      call_and_follow(aligned);
      seen_.events.insert(seen_.events.begin(), events.begin(), events.end());
    }
    if (heap_ && request.placement.guards_heap &&
        request.placement.watch == Placement::Watch::kNothing) {
      const bool may_leak = request.placement.drains_pools || heap_->live_blocks() > live_blocks;
      // The proof of a leak takes thousands of repeats, and each would load the model again.
      if (may_leak && !request.loads_model && !withholds_deleter(seen_)) find_leak();
      if (seen_.misuses_heap_block()) stop_at_damage();
      needs_restart_ |= heap_->is_full();
    }
    for (Slot& slot : slots_) slot.release();
  } catch (const CudaError& error) {
    needs_restart_ = !error.is_out_of_memory();
    fail({error.is_bad_access() ? Fault::Type::kDeviceAccess : Fault::Type::kDeviceError});
    seen_.message = error.what();
    if (!needs_restart_) seen_.ending = Ending::kNoDeviceMemory;
  }
  return seen_;
}

/// Makes the call, and the repeats that tell more about its result and its deleter. Returns whether
/// the first input lay unaligned, where the other placement may align it.
bool Invoker::call_and_follow(Placement placement) {
  call_once(placement);
  const bool unaligned = !placement.front && !inputs_.empty() && !is_aligned(inputs_[0].data);
  const bool fills = fills_like_input();
  seen_.swept = backed_ && (repeat_with_what_was_read() || fills);
  // Elements that share bytes leave some of the output's unused.
  const Offer& offer = request_->offer;
  const bool is_packed = offer.dtype && offer.dtype->bits % 8 != 0;
  if (seen_.ending == Ending::kReturned && !is_packed) find_unwritten();
  if (offer.is_made()) follow_import();
  return unaligned;
}

/// A call that reads where an input is not backed finds zeros. So it is made again with the values
/// there too, and then gives what it would on the whole input. Returns whether it swept.
bool Invoker::repeat_with_what_was_read() {
  Slot::Reads reads = slot(0).reads();
  const auto element_bytes = static_cast<int64_t>(size_of(request_->inputs[0].dtype));
  if (reads.runs && seen_.ending == Ending::kReturned &&
      elements_in(*reads.runs) * element_bytes <= kVastBytes) {
    backed_ = std::move(reads.runs);
    call_once(placement_);
  }
  return reads.swept;
}

/// Whether the call has filled a buffer that grows with its first input, as `zeros_like` does. On a
/// vast input, that takes as long as to read it all.
bool Invoker::fills_like_input() {
  constexpr size_t kLeastBytes = size_t{1} << 20;
  const bool counted = heap_ && placement_.guards_heap;
  const size_t bytes = std::max(device_.largest_fill(), counted ? heap_->largest_request() : 0);
  if (bytes < kLeastBytes || request_->inputs.empty()) return false;
  const auto input_bytes = static_cast<size_t>(storage_bytes(request_->inputs[0]));
  if (bytes == last_fill_.first && input_bytes != last_fill_.second) fixed_fill_ = bytes;
  last_fill_ = {bytes, input_bytes};
  return bytes != fixed_fill_ && bytes > input_bytes / 4;
}

void Invoker::fail(const Fault& fault) {
  seen_.ending = Ending::kFaulted;
  seen_.fault = fault;
}

void Invoker::prepare(Placement placement) {
  const Request& request = *request_;
  placement_ = placement;
  seen_.error = ErrorClass::kAny;
  seen_.message.clear();
  seen_.exception.clear();
  seen_.device.reset();
  seen_.quoted.clear();
  seen_.by_harness = false;
  seen_.stack.clear();
  seen_.allocation.clear();
  seen_.leaked_bytes.reset();
  const size_t outputs = request.outputs + (placement.of_reference ? request.in_place.size() : 0);
  seen_.outputs.resize(std::max<size_t>(outputs, 1));  // With room for one that it has no need of.
  outputs_given_ = 0;
  output_refused_ = false;
  misuse_.reset();
  allocated_.clear();
  allocated_.reserve(seen_.outputs.size());  // The plug-in holds pointers into it.

  attributes_.clear();
  numbers_.clear();
  forms_.clear();
  for (const Attribute& attribute : request.attributes) {
    attributes_.push_back({attribute.name.c_str(),
                           attribute.text ? attribute.text->c_str() : nullptr, attribute.integer});
    const bool has_numbers = attribute.form == Attribute::Form::kJson;
    numbers_.push_back({attribute.numbers.data(), has_numbers ? attribute.numbers.size() : 0});
    forms_.push_back(attribute.form);
  }
  inputs_.clear();
  device_.begin_call(request, placement);
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    const Runs* const backed = i == 0 && backed_ ? &*backed_ : nullptr;
    inputs_.push_back(slot(i).stage_input(request.inputs[i], placement, backed));
  }
  original_inputs_ = inputs_;
  const bool watched =
      placement.watch == Placement::Watch::kWrites || placement.watch == Placement::Watch::kReads;
  for (size_t i = 0; watched && !device_.driver() && i < inputs_.size(); ++i) {
    if (is_updated(i)) continue;
    slot(i).watch(request.inputs[i], placement.watch == Placement::Watch::kReads);
  }

  call_ = {{.size = sizeof(TensorvetCall),
            .op = request.op.c_str(),
            .attributes = attributes_.data(),
            .num_attributes = attributes_.size(),
            .inputs = inputs_.data(),
            .num_inputs = inputs_.size(),
            .stream = device_.stream(),
            .numbers = numbers_.data()},
           this};
  call_.outputs = outputs;
  call_.spare_outputs = request.outputs + request.in_place.size() - outputs;
  call_.is_generic = request.is_generic;
  call_.is_invalid = request.is_invalid;
  call_.forms = forms_.data();
  call_.call.allocate_output = [](const TensorvetCall* call, DLDataType dtype, int32_t ndim,
                                  const int64_t* shape) {
    return of(call).allocate_output(dtype, ndim, shape);
  };
  call_.call.set_error = [](const TensorvetCall* call, TensorvetErrorClass error,
                            const char* message) {
    Observation& seen = of(call).seen_;
    // A class from a newer header says nothing that this harness could check.
    const bool known = static_cast<unsigned>(error) < kErrorClasses;
    seen.error = known ? static_cast<ErrorClass>(error) : ErrorClass::kAny;
    seen.message.assign(message ? message : "", message ? strnlen(message, kMaxMessageBytes) : 0);
  };
  prepare_offer();
  if (request.demand) prepare_demand();
}

void Invoker::call_once(Placement placement) {
  prepare(placement);
  GuardedHeap* const heap = placement.guards_heap ? heap_ : nullptr;
  const uint64_t first_block = heap ? heap->next_number() : 0;
  if (heap) heap->begin_call(placement);
  const unsigned status = call_plugin(plugin_, call_.call);
  needs_restart_ |= device_.end_call();
  if (request_->demand && !hello_.hosted) finish_export(status);
  const std::optional<GuardedHeap::Damage> damage = heap ? heap->end_call() : std::nullopt;
  used_heap_ = heap && heap->next_number() != first_block;
  producer_.end();
  if (!request_->offer.is_made() || status == TENSORVET_UNSUPPORTED) producer_.write_off(round_);
  for (Slot& slot : slots_) slot.unwatch();
  const std::exception_ptr callback_error = std::exchange(callback_error_, nullptr);
  device_.wait();
  if (callback_error) std::rethrow_exception(callback_error);
  seen_.outputs.resize(outputs_given_);
  producer_.take_events(seen_.events);
  conclude(status);
  if (damage) note_damage(*damage);
  inspect();
  if (seen_.ending != Ending::kReturned) return;
  for (const Allocated& allocated : allocated_) {
    Output& output = seen_.outputs[allocated.index];
    collect(slot(inputs_.size() + allocated.index).data(),
            {.shape = {count_of(output.shape)}, .strides = {1}}, output);
  }
  add_updated_inputs();
}

void Invoker::add_updated_inputs() {
  for (size_t i = 0; i < request_->in_place.size(); ++i) {
    const size_t input = request_->in_place[i];
    Output output;
    if (!slot(input).take_elements(request_->inputs[input], output)) {
      return fail({.type = Fault::Type::kChangedInput, .tensor = input});
    }
    if (seen_.outputs.size() == request_->outputs + i) seen_.outputs.push_back(std::move(output));
  }
}

void Invoker::conclude(unsigned status) {
  const bool set_error = seen_.error != ErrorClass::kAny || !seen_.message.empty();
  if (misuse_) return fail(*misuse_);
  // If the harness refused to allocate its output, the shape that it asked for is judged.
  if (output_refused_ || (status == TENSORVET_OK && !set_error)) {
    seen_.ending = Ending::kReturned;
    if (request_->demand && seen_.has(Event::kGaveNextMajor)) {
      seen_.ending = Ending::kUnsupported;
      seen_.by_harness = true;
      seen_.message = "gives a tensor of DLPack 2, which tensorvet cannot read";
    }
    if (device_.left_error()) fail(fault_for(KernelReport::Event::kUnreadError));
  } else if (status == TENSORVET_OK) {
    fail({Fault::Type::kErrorWithSuccess});
  } else if (status == TENSORVET_REJECTED) {
    seen_.ending = Ending::kRejected;
  } else if (status == TENSORVET_UNSUPPORTED) {
    seen_.ending = Ending::kUnsupported;
  } else if (status == TENSORVET_INTERNAL_ERROR) {
    fail({Fault::Type::kInternalError});
  } else {
    fail({Fault::Type::kInvalidStatus, status});
  }
}

void Invoker::inspect() {
  const auto is_damaged = [&](size_t tensor, bool changed, Fault::Type if_changed) {
    std::optional<Fault> fault = slot(tensor).inspect();
    const bool may_change = placement_.of_reference || is_updated(tensor);
    if (fault && fault->type == Fault::Type::kChangedInput && may_change) fault.reset();
    if (!fault && changed) fault = {if_changed};
    if (!fault) return false;
    fault->tensor = tensor;
    seen_.allocation.clear();
    fail(*fault);
    return true;
  };
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const DLTensor& before = original_inputs_[i];
    const bool same = same_type_and_place(inputs_[i], before) && same_pointers(inputs_[i], before);
    if (is_damaged(i, !same, Fault::Type::kChangedDescriptor)) return;
  }
  for (const Allocated& output : allocated_) {
    const bool same = same_type_and_place(output.given, output.original);
    if (is_damaged(inputs_.size() + output.index, !same, Fault::Type::kReplacedOutput)) return;
  }
}

/// Nothing for an output that cannot have started as poison, or of which only a sample is at hand.
std::optional<Invoker::Unfilled> Invoker::unfilled(size_t index) {
  const Output& output = seen_.outputs[index];
  const auto size =
      static_cast<size_t>(checked_count(output.shape).value_or(0)) * size_of(output.dtype);
  if (std::ranges::count(allocated_, index, &Allocated::index) != 0) {
    return Unfilled{{slot(inputs_.size() + index).data(), size}, Slot::output_poison(placement_)};
  }
  if (!used_heap_ || request_->demand || output.values.size() != size) return std::nullopt;
  return Unfilled{output.values, kHeapPoisons[placement_.other_poison]};
}

/// An element that still holds poison may have been given that very value. Only if it holds the
/// other poison after a second call was it left unwritten.
void Invoker::find_unwritten() {
  std::vector<std::pair<size_t, std::vector<int64_t>>> suspects;
  for (size_t i = 0; i < seen_.outputs.size(); ++i) {
    const std::optional<Unfilled> output = unfilled(i);
    if (!output) continue;
    std::vector<int64_t> found =
        poisoned_elements(output->bytes, size_of(seen_.outputs[i].dtype), output->poison);
    if (!found.empty()) suspects.emplace_back(i, std::move(found));
  }
  if (suspects.empty()) return;
  Observation first = std::move(seen_);
  const Producer::Round judged = round_;
  call_once({.front = placement_.front,
             .other_poison = !placement_.other_poison,
             .other_order = placement_.other_order,
             .guards_heap = placement_.guards_heap,
             .few_small_blocks = placement_.few_small_blocks,
             .of_reference = placement_.of_reference});
  producer_.write_off(std::exchange(round_, judged));
  const auto alike = [](const Output& a, const Output& b) {
    return a.shape == b.shape && size_of(a.dtype) == size_of(b.dtype);
  };
  const bool comparable =
      seen_.ending == Ending::kReturned && std::ranges::equal(first.outputs, seen_.outputs, alike);
  // If the second call ended otherwise, it becomes the observation.
  if (!comparable && seen_.ending != Ending::kUnsupported) return;
  std::optional<Fault> fault;
  for (const auto& [i, elements] : suspects) {
    const std::optional<Unfilled> output = comparable ? unfilled(i) : std::nullopt;
    if (!output) continue;
    const size_t size = size_of(seen_.outputs[i].dtype);
    const auto at = std::ranges::find_if(elements, [&](int64_t element) {
      return !first_other_than(&output->bytes[static_cast<size_t>(element) * size], size,
                               output->poison);
    });
    if (at == elements.end()) continue;
    const auto given = std::ranges::find(allocated_, i, &Allocated::index);
    const bool replaced = given != allocated_.end() && given->given.data != given->original.data;
    fault = {.type = replaced ? Fault::Type::kReplacedOutput : Fault::Type::kUnwritten,
             .tensor = inputs_.size() + i,
             .offset = *at};
    break;
  }
  first.events.insert(first.events.end(), seen_.events.begin(), seen_.events.end());
  seen_ = std::move(first);
  if (fault) fail(*fault);
}

/// Records the next output's type and shape. Returns its size in bytes, unless that is absurd.
std::optional<size_t> Invoker::accept_output(DLDataType dtype, int32_t ndim, const int64_t* shape) {
  if (outputs_given_ >= call_.outputs) {
    if (placement_.watch != Placement::Watch::kNothing) std::raise(SIGTRAP);
    // It takes the place of the last one, so that the plug-in can finish.
    misuse_ = {Fault::Type::kExtraOutput};
    if (outputs_given_ > 0) --outputs_given_;
    std::erase_if(allocated_, [&](const Allocated& old) { return old.index == outputs_given_; });
  }
  const bool readable = ndim >= 0 && static_cast<size_t>(ndim) <= kMaxRank && (shape || ndim == 0);
  Output& output = seen_.outputs[outputs_given_++];
  output.dtype = dtype;
  output.shape = readable ? Dims(shape, shape + ndim) : Dims{-1};
  output.values.clear();
  output.foreign_device.reset();
  const std::optional<int64_t> count = checked_count(output.shape);
  const auto size = static_cast<int64_t>(size_of(dtype));
  const int64_t limit = std::min(request_->output_bytes + kOutputSlackBytes, kMaxSpanBytes);
  if (count && size != 0 && size <= 16 && *count <= limit / size) return *count * size;
  output_refused_ = true;
  return std::nullopt;
}

DLTensor* Invoker::allocate_output(DLDataType dtype, int32_t ndim, const int64_t* shape) {
  try {
    const std::optional<size_t> size = accept_output(dtype, ndim, shape);
    const size_t index = outputs_given_ - 1;
    if (!size) {
      // An output that got no memory is taken to be on the device that was offered.
      seen_.outputs[index].foreign_device = request_->offer.unknown_device();
      return nullptr;
    }
    const DLTensor tensor = slot(inputs_.size() + index)
                                .stage_output(dtype, seen_.outputs[index].shape, *size, placement_);
    return &allocated_.emplace_back(Allocated{index, tensor, tensor}).given;
  } catch (...) {
    callback_error_ = std::current_exception();  // It must not unwind through the plug-in.
    return nullptr;
  }
}

void Invoker::deliver(const DLTensor& result, uint64_t flags) {
  try {
    const bool plausible = accept_output(result.dtype, result.ndim, result.shape).has_value();
    Output& output = seen_.outputs[outputs_given_ - 1];
    const DLDeviceType device = result.device.device_type;
    const Offer& offer = request_->offer;
    if (offer.device_type && note_place(result.device)) return;
    if (!is_host_memory(device) && device != device_.type()) {
      output.foreign_device = device;
      if (plausible && !offer.device_type) misuse_ = {Fault::Type::kForeignDevice, device};
      return;
    }
    if (offer.outer_stride != 0 && !output.shape.empty() && output.shape[0] == offer.outer_extent &&
        (!result.strides || result.strides[0] != offer.outer_stride)) {
      events().add(Event::kStrideChanged);
    }
    // Elements that share bytes cannot be followed, and an odd extent may be a huge one.
    if (!plausible || result.dtype.bits % 8 != 0 || offer.outer_extent) return;
    device_.catch_up();
    if (offer.is_made()) note_holding(result, flags);
    if (!read_back(result, device_.driver(), false, output)) {
      misuse_ = {Fault::Type::kUnreachableResult};
    }
  } catch (...) {
    callback_error_ = std::current_exception();
  }
}

bool Invoker::is_hidden_element(const void* address) const {
  return std::ranges::any_of(slots_, [&](const Slot& s) { return s.is_hidden_element(address); });
}

void Invoker::hide_inputs(bool hidden) const {
  for (const Slot& slot : slots_) slot.hide(hidden);
}

std::optional<Fault> Invoker::fault_at(const void* address) const {
  if (std::optional<Fault> fault = producer_.fault_at(address)) return fault;
  for (size_t i = 0; i < slots_.size(); ++i) {
    std::optional<Fault> fault = slots_[i].fault_at(address);
    if (!fault) continue;
    fault->tensor = i;
    // A slot that this call does not use holds what an earlier one left.
    if (i >= inputs_.size() + outputs_given_) fault->type = Fault::Type::kWildAccess;
    return fault;
  }
  return std::nullopt;
}

}  // namespace tensorvet
