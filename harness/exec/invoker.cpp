#include "exec/invoker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/text.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxMessageBytes = 2000;
/// An output may be this much larger than the right one before it is refused unseen.
constexpr int64_t kOutputSlackBytes = int64_t{64} << 20;

size_t size_of(DLDataType dtype) { return (size_t{dtype.bits} * dtype.lanes + 7) / 8; }

std::unique_ptr<CudaDriver> driver_for(const TensorvetPlugin& plugin) {
  return plugin.device_type == kDLCUDA ? std::make_unique<CudaDriver>() : nullptr;
}

}  // namespace

Invoker::Invoker(const TensorvetPlugin& plugin)
    : plugin_(plugin), driver_(driver_for(plugin)), output_slot_(driver_.get()) {}

Invoker& Invoker::of(const TensorvetCall* call) {
  return *reinterpret_cast<const Call*>(call)->invoker;
}

const Outcome& Invoker::invoke(const Request& request) {
  request_ = &request;
  try {
    call_once(request.placement);
    if (outcome_.status == Status::kOk && output_) {
      collect(output_slot_.data(), {.shape = {count_of(outcome_.shape)}, .strides = {1}});
      find_unwritten();
    }
    for (Slot& slot : input_slots_) slot.release();
    output_slot_.release();
  } catch (const CudaError& error) {
    spoiled_ = !error.is_out_of_memory();
    fail(error.is_bad_access() ? Status::kMemoryFault : Status::kCrashed,
         fmt::format("fails on the device: {}", error.what()));
    if (!spoiled_) fail(Status::kUnsupported, "needs more device memory than is free");
  }
  return outcome_;
}

void Invoker::fail(Status status, std::string message) {
  outcome_.status = status;
  outcome_.message = std::move(message);
}

void Invoker::prepare(Placement placement) {
  const Request& request = *request_;
  placement_ = placement;
  outcome_.error = ErrorClass::kAny;
  outcome_.has_output = output_refused_ = false;
  outcome_.message.clear();
  outcome_.shape.clear();
  outcome_.values.clear();
  output_.reset();

  attributes_.clear();
  for (const Attribute& attribute : request.attributes) {
    attributes_.push_back({attribute.name.c_str(),
                           attribute.text ? attribute.text->c_str() : nullptr, attribute.integer});
  }
  inputs_.clear();
  for (size_t i = 0; i < request.inputs.size(); ++i) {
    if (i == input_slots_.size()) input_slots_.emplace_back(driver_.get());
    inputs_.push_back(input_slots_[i].stage_input(request.inputs[i], placement));
  }

  call_ = {{.size = sizeof(TensorvetCall),
            .op = request.op.c_str(),
            .attributes = attributes_.data(),
            .num_attributes = attributes_.size(),
            .inputs = inputs_.data(),
            .num_inputs = inputs_.size(),
            .stream = driver_ ? driver_->stream() : nullptr},
           this};
  call_.call.allocate_output = [](const TensorvetCall* call, DLDataType dtype, int32_t ndim,
                                  const int64_t* shape) {
    return of(call).allocate_output(dtype, ndim, shape);
  };
  call_.call.set_error = [](const TensorvetCall* call, TensorvetErrorClass error,
                            const char* message) {
    Outcome& outcome = of(call).outcome_;
    // A class from a newer header says nothing that this harness could check.
    const bool known = static_cast<unsigned>(error) < kErrorClasses;
    outcome.error = known ? static_cast<ErrorClass>(error) : ErrorClass::kAny;
    outcome.message.assign(message ? message : "",
                           message ? strnlen(message, kMaxMessageBytes) : 0);
  };
  if (request.capsule == CallPlan::Capsule::kVersioned) {
    call_.call.managed_versioned = handover_.versioned(inputs_[0], request.deleter);
  } else if (request.capsule == CallPlan::Capsule::kLegacy) {
    call_.call.managed_legacy = handover_.legacy(inputs_[0], request.deleter);
  }
}

void Invoker::call_once(Placement placement) {
  prepare(placement);
  const auto status = static_cast<unsigned>(plugin_.call(&call_.call));
  if (callback_error_) std::rethrow_exception(std::exchange(callback_error_, nullptr));
  if (driver_) driver_->synchronize();
  outcome_.status = static_cast<Status>(std::min<unsigned>(status, TENSORVET_INTERNAL_ERROR));
  if (output_refused_) {
    outcome_.status = Status::kOk;  // So that the shape it asked for is what gets judged.
  } else if (status > TENSORVET_INTERNAL_ERROR) {
    outcome_.message = fmt::format("returns the invalid status {}", status);
  } else if (status == TENSORVET_INTERNAL_ERROR) {
    outcome_.message.insert(0, outcome_.message.empty() ? "reports an internal error" : "fails: ");
  } else if (status == TENSORVET_UNSUPPORTED && outcome_.message.empty()) {
    outcome_.message = "not implemented";
  }
  inspect();
}

void Invoker::inspect() {
  std::string fault;
  if (handover_.take_double_deletion()) fault = "runs a tensor's deleter more than once";
  for (size_t i = 0; i < inputs_.size() && fault.empty(); ++i) {
    fault = input_slots_[i].inspect(request_->input_names[i]);
  }
  if (fault.empty() && output_) fault = output_slot_.inspect("the output");
  if (!fault.empty()) fail(Status::kMemoryFault, std::move(fault));
}

std::optional<int64_t> Invoker::first_poisoned(Placement placement, int64_t from) const {
  const uint8_t poison = Slot::output_poison(placement);
  const size_t size = size_of(outcome_.dtype);
  const std::byte* const data = output_slot_.data();
  const size_t end = static_cast<size_t>(count_of(outcome_.shape)) * size;
  for (size_t at = static_cast<size_t>(from) * size; at < end;) {
    const void* const hit = std::memchr(data + at, poison, end - at);
    if (!hit) break;
    at = static_cast<size_t>(static_cast<const std::byte*>(hit) - data) / size * size;
    if (!first_other_than(data + at, size, poison)) return at / size;
    at += size;
  }
  return std::nullopt;
}

/// An element that still holds poison may have been given that very value. Only if it holds the
/// other poison after a second call was it left unwritten.
void Invoker::find_unwritten() {
  constexpr size_t kMaxSuspects = 1 << 20;
  std::vector<int64_t> suspects;
  for (auto at = first_poisoned(placement_, 0); at && suspects.size() < kMaxSuspects;
       at = first_poisoned(placement_, *at + 1)) {
    suspects.push_back(*at);
  }
  if (suspects.empty()) return;
  Outcome first = std::move(outcome_);
  call_once({placement_.front, !placement_.other_poison});
  if (outcome_.status == Status::kMemoryFault) return;
  const bool comparable = outcome_.status == Status::kOk && output_ &&
                          outcome_.shape == first.shape &&
                          size_of(outcome_.dtype) == size_of(first.dtype);
  outcome_ = std::move(first);
  const size_t size = size_of(outcome_.dtype);
  std::erase_if(suspects, [&](int64_t at) {
    return !comparable || first_other_than(output_slot_.data() + static_cast<size_t>(at) * size,
                                           size, Slot::output_poison(placement_));
  });
  if (suspects.empty()) return;
  fail(Status::kMemoryFault,
       fmt::format("leaves output element {} of {} unwritten",
                   to_text(unflatten(suspects[0], outcome_.shape)), to_text(outcome_.shape)));
}

/// Records an output's type and shape. Returns its size in bytes, unless that is absurd.
std::optional<size_t> Invoker::accept_output(DLDataType dtype, int32_t ndim, const int64_t* shape) {
  const bool readable = ndim >= 0 && static_cast<size_t>(ndim) <= kMaxRank && (shape || ndim == 0);
  outcome_.has_output = true;
  outcome_.dtype = dtype;
  outcome_.shape = readable ? Dims(shape, shape + ndim) : Dims{-1};
  const std::optional<int64_t> count = checked_count(outcome_.shape);
  const auto size = static_cast<int64_t>(size_of(dtype));
  const int64_t limit = std::min(request_->output_bytes + kOutputSlackBytes, kMaxSpanBytes);
  output_refused_ = !count || size == 0 || size > 16 || *count > limit / size;
  if (output_refused_) return std::nullopt;
  return *count * size;
}

DLTensor* Invoker::allocate_output(DLDataType dtype, int32_t ndim, const int64_t* shape) {
  output_.reset();
  try {
    const std::optional<size_t> size = accept_output(dtype, ndim, shape);
    if (size) output_ = output_slot_.stage_output(dtype, outcome_.shape, *size, placement_);
  } catch (...) {
    callback_error_ = std::current_exception();  // It must not unwind through the plug-in.
  }
  return output_ ? &*output_ : nullptr;
}

/// Copies the elements that get judged. `layout` gives their places relative to `data`.
void Invoker::collect(const std::byte* data, const Tensor& layout) {
  const auto size = static_cast<int64_t>(size_of(outcome_.dtype));
  const int64_t count = count_of(layout.shape);
  Bytes& values = outcome_.values;
  values.clear();
  const auto append = [&](int64_t at, int64_t elements = 1) {
    values.insert(values.end(), data + at * size, data + (at + elements) * size);
  };
  if (count > kMaxWholeOutput) {
    for (const int64_t flat : sample_of(count)) append(layout.locate(flat));
  } else if (is_dense(layout)) {
    if (count != 0) append(0, count);
  } else {
    for_each_element(layout, append);
  }
}

void Invoker::deliver(const DLTensor& result) {
  try {
    if (!accept_output(result.dtype, result.ndim, result.shape)) return;
    Tensor layout{.shape = outcome_.shape, .strides = dense_strides(outcome_.shape)};
    if (layout.empty()) return;
    if (result.strides) layout.strides.assign(result.strides, result.strides + result.ndim);
    const std::byte* const first = static_cast<const std::byte*>(result.data) + result.byte_offset;
    if (result.device.device_type != kDLCUDA || !driver_) return collect(first, layout);
    const auto size = static_cast<int64_t>(size_of(result.dtype));
    const Reach reach = reach_of(layout).value();
    Bytes copy(static_cast<size_t>((reach.high - reach.low + 1) * size));
    driver_->synchronize();
    driver_->download(copy.data(), first + reach.low * size, copy.size());
    collect(copy.data() - reach.low * size, layout);
  } catch (...) {
    callback_error_ = std::current_exception();
  }
}

void* Invoker::export_input(size_t index, bool versioned) {
  if (versioned) return handover_.versioned(inputs_[index], request_->deleter);
  return handover_.legacy(inputs_[index], request_->deleter);
}

bool Invoker::describe_fault(const void* address, char* text, size_t capacity) const {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const char* const name = request_->input_names[i].c_str();
    if (input_slots_[i].describe_fault(address, name, text, capacity)) return true;
  }
  return output_slot_.describe_fault(address, "the output", text, capacity);
}

}  // namespace tensorvet
