// The part of Invoker that takes a managed tensor through its life, as producer or as consumer.

#include <thread>

#include "core/cases/arrange.hpp"
#include "exec/exchange/readback.hpp"
#include "exec/plugin/invoker.hpp"
#include "exec/plugin/support.hpp"
#include "exec/processes/process_table.hpp"

namespace tensorvet {
namespace {

constexpr int64_t kMaxDecoyElements = 1 << 16;
/// A call that reads more is repeated with the plainest tensor in its place.
constexpr int64_t kMaxRepeatedBytes = 1 << 16;
/// However slow the calls are, the repeats of one end after this.
constexpr double kMaxRepeatSeconds = 5;

Tensor filled(DType dtype, Dims shape, Number value) {
  Tensor tensor = describe(dtype, std::move(shape));
  tensor.storage = Tensor::Storage::kFill;
  tensor.data.resize(size_of(dtype));
  for (int i = 0; i < components_of(dtype); ++i) store(dtype, tensor.data.data(), i, value);
  return tensor;
}

/// The import of one element: a float32 vector, as far as the declaration allows.
Request plainest_import(const Hello& hello, const Request& model, Offer::Kind kind) {
  const Tensor& tensor = model.inputs[0];
  const bool has_float32 = declares(hello, model.op, "dtype", "float32").value_or(true);
  const bool has_vectors = declares(hello, model.op, "rank", "1").value_or(true);
  Request request{.op = model.op, .offer = {kind}, .output_bytes = model.output_bytes};
  request.inputs = {filled(has_float32 ? DType::kFloat32 : tensor.dtype,
                           Dims(has_vectors ? 1 : tensor.rank(), 1), 1)};
  request.attributes = {
      {std::string(kCapsuleKey), kind == Offer::Kind::kLegacy ? "legacy" : "versioned"}};
  return request;
}

/// The array API numbers the legacy and the per-thread default stream as CUDA does.
void* stream_for(Demand::Stream kind, void* own) {
  if (kind == Demand::Stream::kOmitted || kind == Demand::Stream::kOwn) return own;
  const uintptr_t number = kind == Demand::Stream::kPerThread ? 2 : 1;
  return reinterpret_cast<void*>(number);  // NOLINT(*-no-int-to-ptr)
}

}  // namespace

void Invoker::note_repeat() const {
  if (repeats_) ++*repeats_;
}

void Invoker::prepare_offer() {
  const Offer& offer = request_->offer;
  call_.is_offered = offer.is_made();
  call_.is_strict =
      offer.is_made() ? takes_ownership(hello_, request_->op) : request_->demand && hello_.hosted;
  call_.offers_legacy = offer.kind == Offer::Kind::kLegacy;
  call_.is_odd = offer.is_odd();
  call_.read_only = offer.is_read_only();
  call_.device_type = offer.device_type.value_or(device_.type());
  call_.device_id = offer.device_id;
  call_.manner = offer.manner;
  call_.offered_table = offer.table;
  call_.import_copy = static_cast<int8_t>(offer.copy ? *offer.copy : -1);
  call_.names_device = offer.names_device;
  if (offer.device_type) events().add(Event::kNamesOtherDevice);
  round_ = producer_.begin(offer, call_.is_strict ? &slot(0) : nullptr, placement_);
  // A host makes managed tensors as they are asked for.
  if (!offer.is_made() || hello_.hosted) return;
  // Only Python has keywords and tables.
  if (offer.copy || offer.names_device) events().add(Event::kLacksKeyword);
  if (offer.table != Offer::Table::kNone) {
    events().add(offer.table == Offer::Table::kOwn ? Event::kLacksTable : Event::kIgnoredTable);
  }
  void* const managed = export_input(0, !call_.offers_legacy);
  if (call_.offers_legacy) {
    call_.call.managed_legacy = static_cast<DLManagedTensor*>(managed);
  } else {
    call_.call.managed_versioned = static_cast<DLManagedTensorVersioned*>(managed);
  }
}

void* Invoker::export_input(size_t index, bool versioned) {
  if (index == inputs_.size()) return producer_.wrap_aside(decoy_, versioned);
  DLTensor tensor = inputs_[index];
  // The kernel is under test and not the import, so this is as a producer of today gives it.
  if (request_->is_generic && !tensor.strides) {
    tensor.strides = const_cast<int64_t*>(request_->inputs[index].strides.data());
  }
  return producer_.wrap(tensor, versioned);
}

/// Of an import that was offered on another device. Returns whether there is no more to read.
bool Invoker::note_place(DLDevice place) {
  const Offer& offer = request_->offer;
  const DLDeviceType type = place.device_type;
  // A plug-in may bring its result to where the harness can read it.
  const bool is_plausible = is_host_memory(type) || type == device_.type() ||
                            (type == kDLCUDA && offer.device_type == kDLCUDAManaged);
  const bool moved = type == offer.device_type ? place.device_id != offer.device_id
                                               : offer.names_gpu() && !is_plausible;
  if (moved) {
    seen_.device = place;
    events().add(Event::kImportMoved);
  }
  return offer.names_gpu();
}

void Invoker::note_holding(const DLTensor& result, uint64_t flags) {
  if (request_->inputs[0].empty()) return;
  const bool is_view =
      slot(0).holds(static_cast<const std::byte*>(result.data) + result.byte_offset);
  const bool read_only = (flags & DLPACK_FLAG_BITMASK_READ_ONLY) != 0;
  Observation so_far;
  events().append_to(so_far.events);
  const std::optional<bool> copy = request_->offer.copy;
  if (copy && !so_far.has(Event::kLacksKeyword) && (flags & DLPACK_FLAG_BITMASK_IS_COPIED) == 0) {
    const bool shares = is_view && !so_far.has(Event::kSentCopy);
    if (*copy == shares) events().add(shares ? Event::kImportShares : Event::kImportCopies);
  }
  // The legacy kind has no flags, so a consumer may take it either way.
  if (so_far.last_sent() != Event::kSentVersioned) return;
  if (call_.read_only) {
    events().add(!is_view    ? Event::kHeldCopy
                 : read_only ? Event::kHeldReadOnly
                             : Event::kHeldWritable);
  } else if (is_view && read_only) {
    events().add(Event::kHeldLocked);
  }
}

/// dlpack.h promises aligned data, and only the front placement keeps to that. A refusal is put
/// down to the alignment if it goes and comes again with that.
bool Invoker::needs_alignment(bool was_unaligned) {
  const bool has_refused = seen_.ending == Ending::kRejected && !seen_.deletes_twice() &&
                           (request_->offer.is_made() || seen_.has(Event::kArrayRefused));
  if (!has_refused || !was_unaligned) return false;
  Observation first = std::move(seen_);
  const Placement own = placement_;
  const auto ends = [&](bool front, Ending ending) {
    note_repeat();
    call_once({.front = front, .guards_heap = false});
    producer_.write_off(round_);
    return seen_.ending == ending;
  };
  const bool needs = ends(true, Ending::kReturned) && ends(false, Ending::kRejected);
  placement_ = own;
  // A fault in a repeat becomes the call's observation.
  if (seen_.ending == Ending::kFaulted) return false;
  seen_ = std::move(first);
  return needs;
}

void Invoker::follow_import() {
  const bool answered = seen_.ending == Ending::kReturned || seen_.ending == Ending::kRejected;
  const Producer::Round round = round_;
  if (!answered || seen_.deletes_twice()) return producer_.write_off(round);

  const bool waits = !placement_.samples_checks || deleter_wait_.can_afford(seconds_since(start_));
  if (waits && producer_.is_owed(round)) {
    const Event event = await_deleter(round) ? Event::kDeleted : Event::kNeverDeleted;
    seen_.events.push_back(event);
  }
  // A deleter that was not waited for must come too.
  const std::optional<Producer::Round> old = producer_.oldest_owed();
  if (old && *old + DeleterWait::kCalls < round) {
    const bool reported = deleter_wait_.has_leaked();
    if (!await_deleter(*old) && !reported) seen_.events.push_back(Event::kEarlierNeverDeleted);
  }
  check_refusal_of_kind();
}

/// Returns false if it is lost.
bool Invoker::await_deleter(Producer::Round round) {
  const auto has_faulted = [&] {
    return seen_.ending == Ending::kFaulted || seen_.deletes_twice();
  };
  const auto is_owed = [&](bool collect) {
    if (collect && collect_garbage_ && producer_.is_owed(round)) collect_garbage_();
    return producer_.is_owed(round);
  };
  if (has_faulted()) return true;
  const auto begin = Clock::now();
  const Request* const judged = request_;
  std::optional<Request> small;
  if (judged->output_bytes > kMaxRepeatedBytes) {
    request_ = &small.emplace(plainest_import(hello_, *judged, judged->offer.kind));
  }
  Observation first = seen_;
  std::vector<Producer::Round> repeats;
  Placement plain = placement_;
  plain.guards_heap = false;
  int64_t step = 0;
  for (; is_owed(step == 0) && !has_faulted(); ++step) {
    if (seconds_since(begin) > kMaxRepeatSeconds) step = std::max(step, DeleterWait::kCalls);
    const bool pauses = step >= DeleterWait::kCalls;
    if (step >= deleter_wait_.steps(pauses && has_other_threads())) break;
    if (pauses)
      std::this_thread::sleep_for(std::chrono::duration<double>(DeleterWait::kPauseSeconds));
    note_repeat();
    call_once(plain);
    repeats.push_back(round_);
  }
  request_ = judged;
  // A fault in a repeat becomes the call's observation.
  if (has_faulted()) return true;
  seen_ = std::move(first);
  if (!is_owed(true)) {
    deleter_wait_.note_release(step, seconds_since(begin));
    return true;
  }
  deleter_wait_.note_leak();
  producer_.write_off(round);
  for (const Producer::Round repeat : repeats) producer_.write_off(repeat);
  return false;
}

bool Invoker::takes_plainest(Offer::Kind kind) {
  const Request plainest = plainest_import(hello_, *request_, kind);
  const Request* const judged = std::exchange(request_, &plainest);
  note_repeat();
  call_once({.front = true, .guards_heap = false});
  request_ = judged;
  producer_.write_off(round_);
  return seen_.ending == Ending::kReturned;
}

/// A consumer may take only one kind of managed tensor. One that takes both must not refuse a
/// tensor for its kind.
void Invoker::check_refusal_of_kind() {
  const std::optional<Event> sent = seen_.last_sent();
  if (!sent || kinds_taken_.contains(*sent)) return;
  if (seen_.ending == Ending::kReturned) kinds_taken_.insert(*sent);
  if (seen_.ending != Ending::kRejected) return;
  using enum Offer::Kind;
  const bool legacy = sent == Event::kSentLegacy;
  Observation first = std::move(seen_);
  if (takes_plainest(legacy ? kLegacy : kVersioned)) {
    kinds_taken_.insert(*sent);
  } else if (takes_plainest(legacy ? kVersioned : kLegacy) && seen_.last_sent() != sent) {
    first.events.push_back(Event::kRefusesKind);
  }
  seen_ = std::move(first);
}

void Invoker::prepare_demand() {
  const Demand& demand = *request_->demand;
  const DLDevice own{device_.type(), 0};
  call_.request = {.size = sizeof(TensorvetExportRequest),
                   .max_version = demand.max_version.value_or(DLPackVersion{}),
                   .copy = demand.copy ? *demand.copy : -1,
                   .device = demand.device.value_or(own)};
  call_.has_max_version = demand.max_version.has_value();
  call_.has_device = demand.device.has_value();
  call_.other_thread = demand.other_thread;
  call_.use = demand.use;
  call_.stream_kind = demand.stream;
  call_.explicit_none = demand.explicit_none;
  call_.asked_table = demand.table;
  if (device_.type() == kDLCUDA) call_.call.stream = stream_for(demand.stream, device_.stream());
  if (demand.table != Demand::Table::kNone && !hello_.hosted) events().add(Event::kLacksTable);
  call_.call.export_request = &call_.request;
  call_.call.hand_over = [](const TensorvetCall* call, DLManagedTensorVersioned* versioned,
                            DLManagedTensor* legacy) { of(call).hand_over(versioned, legacy); };
  handed_over_ = holds_export_ = false;
  const DLDevice wanted = call_.request.device;
  if (wanted.device_type != own.device_type || wanted.device_id != own.device_id) {
    events().add(Event::kAskedOtherDevice);
  }
}

bool Invoker::receive(Export given, bool had_max_version, bool had_keywords) {
  Demand demand = *request_->demand;
  if (!had_max_version) demand.max_version.reset();
  if (!had_keywords) {
    demand.copy.reset();
    demand.device.reset();
  }
  try {
    const Consumer::State state = consumer_.receive(
        given, {demand, request_->inputs.data(), &slot(0), call_.read_only, call_.call.stream},
        seen_.outputs[0]);
    seen_.device = consumer_.device();
    if (state == Consumer::State::kUnreachable) misuse_ = {Fault::Type::kUnreachableResult};
    if (state == Consumer::State::kRead) outputs_given_ = 1;
    return state == Consumer::State::kRead;
  } catch (...) {
    callback_error_ = std::current_exception();  // It must not unwind through the plug-in.
    return false;
  }
}

const DLTensor* Invoker::decoy() {
  const Tensor& input = request_->inputs[0];
  const bool imports = request_->offer.is_made();
  if (!imports && count_of(input.shape) > kMaxDecoyElements) return nullptr;
  const auto other_values = [&] {
    const Number first = input.empty() ? 0 : input.at(input.origin());
    const Number other = input.dtype == DType::kBool ? first == 0 : first == 77 ? 33 : 77;
    return filled(input.dtype, {input.shape.rbegin(), input.shape.rend()}, other);
  };
  try {
    const Tensor tensor = imports
                              ? plainest_import(hello_, *request_, request_->offer.kind).inputs[0]
                              : other_values();
    decoy_ = slot(inputs_.size() + request_->outputs)
                 .stage_input(tensor, {.front = imports || (placement_.front && !tensor.empty())});
    return &decoy_;
  } catch (...) {
    callback_error_ = std::current_exception();
    return nullptr;
  }
}

void Invoker::hand_over(DLManagedTensorVersioned* versioned, DLManagedTensor* legacy) {
  if (std::exchange(handed_over_, true) || outputs_given_ != 0) {
    misuse_ = {Fault::Type::kExtraOutput};
    return;
  }
  if (!versioned == !legacy) return events().add(Event::kGaveNoCapsule);
  holds_export_ = receive(versioned ? Export{versioned, true} : Export{legacy, false}, true, true);
  if (holds_export_ && call_.use == Demand::Use::kBorrows) {
    holds_export_ = false;
    consumer_.release();
  }
}

/// The native plug-in has returned, so its array is gone.
void Invoker::finish_export(unsigned status) {
  if (status == TENSORVET_REJECTED) {
    events().add(Event::kExportRefused);
    events().add(Event::kBufferError);
  }
  if (status == TENSORVET_OK && !handed_over_) events().add(Event::kGaveNoCapsule);
  if (!holds_export_) return;
  events().add(Event::kArrayDropped);
  if (call_.use == Demand::Use::kDrops) return consumer_.release();

  struct DecoyCall {
    TensorvetCall call;
    mutable Export given;
  } second{call_.call, {}};
  second.call.inputs = decoy();
  second.call.allocate_output = [](const TensorvetCall*, DLDataType, int32_t, const int64_t*) {
    return static_cast<DLTensor*>(nullptr);
  };
  second.call.set_error = [](const TensorvetCall*, TensorvetErrorClass, const char*) {};
  second.call.hand_over = [](const TensorvetCall* call, DLManagedTensorVersioned* versioned,
                             DLManagedTensor* legacy) {
    reinterpret_cast<const DecoyCall*>(call)->given =
        versioned ? Export{versioned, true} : Export{legacy, false};
  };
  if (second.call.inputs) call_plugin(plugin_, second.call);
  device_.finish_work();
  if (!consumer_.read_again()) return;
  consumer_.release();
  if (second.given.managed) second.given.release();
}

}  // namespace tensorvet
