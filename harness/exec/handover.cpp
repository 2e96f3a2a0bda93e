#include "exec/handover.hpp"

namespace tensorvet {
namespace {

template <class Managed>
void count_deletion(Managed* managed) {
  ++*static_cast<std::atomic<int>*>(managed->manager_ctx);
}

}  // namespace

Handover::Record& Handover::next() {
  if (records_.size() < kRecords) records_.emplace_back();
  Record& record = records_[made_++ % kRecords];
  record.deletions = 0;
  return record;
}

DLManagedTensorVersioned* Handover::versioned(const DLTensor& tensor, bool deleter) {
  Record& record = next();
  // From 1.2 on, a tensor of rank above 0 must have strides.
  const uint32_t minor = tensor.strides ? DLPACK_MINOR_VERSION : 1;
  record.versioned = {.version = {DLPACK_MAJOR_VERSION, minor},
                      .manager_ctx = &record.deletions,
                      .deleter = deleter ? count_deletion<DLManagedTensorVersioned> : nullptr,
                      .flags = 0,
                      .dl_tensor = tensor};
  return &record.versioned;
}

DLManagedTensor* Handover::legacy(const DLTensor& tensor, bool deleter) {
  Record& record = next();
  record.legacy = {.dl_tensor = tensor,
                   .manager_ctx = &record.deletions,
                   .deleter = deleter ? count_deletion<DLManagedTensor> : nullptr};
  return &record.legacy;
}

bool Handover::take_double_deletion() {
  bool twice = false;
  for (; checked_ < made_; ++checked_) twice |= records_[checked_ % kRecords].deletions > 1;
  return twice;
}

}  // namespace tensorvet
