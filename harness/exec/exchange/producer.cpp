#include "exec/exchange/producer.hpp"

#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <utility>

namespace tensorvet {
namespace {

using Watch = Placement::Watch;

/// All that a consumer may read of another major version.
constexpr size_t kStableBytes = offsetof(DLManagedTensorVersioned, dl_tensor);

/// `room` takes a shape and strides of one more axis.
DLTensor as_offered(DLTensor tensor, const Offer& offer, int64_t* room) {
  if (offer.null_shape && tensor.ndim == 0) tensor.shape = tensor.strides = nullptr;
  tensor.dtype = offer.dtype.value_or(tensor.dtype);
  if (offer.device_type) {
    tensor.device = {static_cast<DLDeviceType>(*offer.device_type), offer.device_id};
  }
  if (!offer.outer_extent) return tensor;
  const Dims shape(tensor.shape, tensor.shape + tensor.ndim);
  const Dims strides =
      tensor.strides ? Dims(tensor.strides, tensor.strides + tensor.ndim) : dense_strides(shape);
  tensor.shape = room;
  tensor.strides = room + ++tensor.ndim;
  tensor.shape[0] = *offer.outer_extent;
  tensor.strides[0] = offer.outer_stride;
  std::ranges::copy(shape, tensor.shape + 1);
  std::ranges::copy(strides, tensor.strides + 1);
  return tensor;
}

}  // namespace

Producer& Producer::get() {
  static auto* const only = new Producer;
  return *only;
}

Producer::Round Producer::begin(const Offer& offer, Slot* slot, Placement placement) {
  const std::lock_guard lock(mutex_);
  offer_ = offer;
  watch_ = placement.watch;
  is_strict_ = slot != nullptr;
  closes_ = slot && (!placement.samples_checks || strict_rounds_++ % kRoundsPerClosing == 0);
  slot_ = closes_ ? slot : nullptr;
  return ++round_;
}

void Producer::pin() {
  const std::lock_guard lock(mutex_);
  if (slot_) slot_->unseal();
  slot_ = nullptr;
}

void Producer::end() { pin(); }

void* Producer::wrap(const DLTensor& tensor, bool versioned) {
  events_.add(versioned ? Event::kSentVersioned : Event::kSentLegacy);
  return is_strict_ ? wrap_strictly(tensor, versioned) : wrap_leniently(tensor, versioned, offer_);
}

void* Producer::wrap_aside(const DLTensor& tensor, bool versioned) {
  return wrap_leniently(tensor, versioned, {});
}

void* Producer::wrap_leniently(const DLTensor& tensor, bool versioned, const Offer& offer) {
  const auto deleter = [](auto* managed) {
    get().on_lenient_deletion(*static_cast<Lenient*>(managed->manager_ctx));
  };
  const std::lock_guard lock(mutex_);
  if (lenient_.size() < kLenientRecords) lenient_.emplace_back();
  Lenient& record = lenient_[lenient_made_++ % kLenientRecords];
  record.deletions = 0;
  record.versioned = {offer.version_for(!tensor.strides), &record, nullptr, 0, tensor};
  record.legacy = {tensor, &record, nullptr};
  if (offer.deleter) {
    record.versioned.deleter = deleter;
    record.legacy.deleter = deleter;
  }
  return versioned ? static_cast<void*>(&record.versioned) : &record.legacy;
}

void Producer::on_lenient_deletion(Lenient& record) {
  const bool again = ++record.deletions > 1;
  const std::lock_guard lock(mutex_);
  if (again && watch_ != Watch::kNothing) std::raise(SIGTRAP);
  if (again || !is_strict_) events_.add(again ? Event::kDeletedAgain : Event::kDeleted);
}

size_t Producer::open_record() {
  size_t index = strict_made_++ % kStrictRecords;
  const auto is_held = [&](const Strict& r) { return !r.released && owed_.contains(r.round); };
  for (size_t tries = kStrictRecords; tries > 0 && is_held(strict_[index]); --tries) {
    index = strict_made_++ % kStrictRecords;
  }
  if (!std::exchange(strict_[index].is_open, true)) {
    mprotect(page_of(index), page_size_, PROT_READ | PROT_WRITE);
  }
  return index;
}

void* Producer::wrap_strictly(const DLTensor& tensor, bool versioned) {
  const auto deleter = [](auto* managed) { get().on_strict_deletion(managed); };
  const std::lock_guard lock(mutex_);
  // A consumer that asks again gets a tensor that it can read.
  if (slot_) slot_->unseal();
  const size_t index = open_record();
  Strict& record = strict_[index];
  const size_t size = versioned && offer_.has_other_major() ? kStableBytes
                      : versioned                           ? sizeof(DLManagedTensorVersioned)
                                                            : sizeof(DLManagedTensor);
  record.offset = page_size_ - size;
  record.round = round_;
  record.versioned = versioned;
  record.has_deleter = offer_.deleter;
  record.released = false;
  if (offer_.deleter) ++owed_[round_];

  const DLTensor offered = as_offered(tensor, offer_, reinterpret_cast<int64_t*>(page_of(index)));
  DLManagedTensorVersioned modern{offer_.version_for(!offered.strides && offered.ndim > 0), &record,
                                  nullptr, offer_.flags, offered};
  DLManagedTensor legacy{offered, &record, nullptr};
  if (offer_.deleter) {
    modern.deleter = deleter;
    legacy.deleter = deleter;
  }
  return std::memcpy(page_of(index) + record.offset,
                     versioned ? static_cast<void*>(&modern) : &legacy, size);
}

std::optional<size_t> Producer::record_at(const void* address) const {
  const size_t index =
      (reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(pages_)) /
      (2 * page_size_);
  return index < kStrictRecords ? std::optional(index) : std::nullopt;
}

void Producer::on_strict_deletion(void* managed) {
  const std::lock_guard lock(mutex_);
  const std::optional<size_t> index = record_at(managed);
  if (!index || managed != page_of(*index) + strict_[*index].offset) {
    if (watch_ == Watch::kRelease) std::raise(SIGTRAP);
    events_.add(Event::kDeletedOther);
    owed_.erase(round_);
    return;
  }
  Strict& record = strict_[*index];
  if (record.released.exchange(true)) {
    if (watch_ != Watch::kNothing) std::raise(SIGTRAP);
    return events_.add(Event::kDeletedAgain);
  }
  if (record.round == round_) {
    if (watch_ == Watch::kRelease) std::raise(SIGTRAP);
    events_.add(Event::kDeleted);
  }
  if (closes_) {
    mprotect(page_of(*index), page_size_, PROT_NONE);
    record.is_open = false;
  }
  const auto owed = owed_.find(record.round);
  if (owed != owed_.end() && --owed->second == 0) owed_.erase(owed);
  // An earlier round's tensor lay in the same memory, and its holder may still look at that.
  if (slot_ && record.round == round_ && owed_.empty()) slot_->seal();
}

void Producer::release(void* managed) {
  Producer& self = get();
  const std::optional<size_t> index = self.record_at(managed);
  if (index && self.strict_[*index].has_deleter) self.on_strict_deletion(managed);
}

bool Producer::is_owed(Round round) const {
  const std::lock_guard lock(mutex_);
  return owed_.contains(round);
}

std::optional<Producer::Round> Producer::oldest_owed() const {
  const std::lock_guard lock(mutex_);
  return owed_.empty() ? std::nullopt : std::optional(owed_.begin()->first);
}

void Producer::write_off(Round round) {
  const std::lock_guard lock(mutex_);
  owed_.erase(round);
}

void Producer::take_events(std::vector<Event>& events) {
  const std::lock_guard lock(mutex_);
  events.clear();
  events_.append_to(events);
  events_.clear();
}

std::optional<Fault> Producer::fault_at(const void* address) const {
  const std::optional<size_t> index = record_at(address);
  // Only a wild pointer reaches a record that was never handed out.
  if (!index || strict_[*index].round == 0) return std::nullopt;
  const Strict& record = strict_[*index];
  const int64_t at = static_cast<const std::byte*>(address) - (page_of(*index) + record.offset);
  const auto size = static_cast<int64_t>(page_size_ - record.offset);
  Fault fault{.type = Fault::Type::kUseAfterRelease,
              .part = Fault::Part::kManaged,
              .offset = at,
              .size = size};
  if (at >= size) {
    fault.type = size == kStableBytes ? Fault::Type::kReadsOtherMajor : Fault::Type::kStrayAccess;
  }
  const size_t deleter = record.versioned ? offsetof(DLManagedTensorVersioned, deleter)
                                          : offsetof(DLManagedTensor, deleter);
  if (at == static_cast<int64_t>(deleter)) fault.part = Fault::Part::kDeleter;
  return fault;
}

}  // namespace tensorvet
