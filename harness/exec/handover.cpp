#include "exec/handover.hpp"

#include <csignal>

namespace tensorvet {

template <class Managed>
void Handover::on_deletion(Managed* managed) {
  Record& record = *static_cast<Record*>(managed->manager_ctx);
  const bool again = ++record.deletions > 1;
  if (again && record.owner->trapping_) std::raise(SIGTRAP);
  record.owner->note(again ? Event::kDeletedAgain : Event::kDeleted);
}

void Handover::note(Event event) {
  const std::lock_guard lock(mutex_);
  events_.push_back(event);
}

Handover::Record& Handover::next(Event sent) {
  note(sent);
  if (records_.size() < kRecords) records_.emplace_back();
  Record& record = records_[made_++ % kRecords];
  record.deletions = 0;
  record.owner = this;
  return record;
}

DLManagedTensorVersioned* Handover::versioned(const DLTensor& tensor, bool deleter) {
  Record& record = next(Event::kSentVersioned);
  // From 1.2 on, a tensor of rank above 0 must have strides.
  const uint32_t minor = tensor.strides ? DLPACK_MINOR_VERSION : 1;
  record.versioned = {.version = {DLPACK_MAJOR_VERSION, minor},
                      .manager_ctx = &record,
                      .deleter = deleter ? on_deletion<DLManagedTensorVersioned> : nullptr,
                      .flags = 0,
                      .dl_tensor = tensor};
  return &record.versioned;
}

DLManagedTensor* Handover::legacy(const DLTensor& tensor, bool deleter) {
  Record& record = next(Event::kSentLegacy);
  record.legacy = {.dl_tensor = tensor,
                   .manager_ctx = &record,
                   .deleter = deleter ? on_deletion<DLManagedTensor> : nullptr};
  return &record.legacy;
}

void Handover::take_events(std::vector<Event>& events) {
  const std::lock_guard lock(mutex_);
  events.swap(events_);
  events_.clear();
}

}  // namespace tensorvet
