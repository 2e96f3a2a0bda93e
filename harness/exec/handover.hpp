#pragma once

#include <dlpack/dlpack.h>

#include <atomic>
#include <deque>

namespace tensorvet {

/// Plays the DLPack producer: wraps tensors as managed ones, and counts their deleters' runs.
class Handover {
 public:
  DLManagedTensorVersioned* versioned(const DLTensor& tensor, bool deleter);
  DLManagedTensor* legacy(const DLTensor& tensor, bool deleter);

  /// Whether a tensor made since the last time this was asked has been deleted twice.
  bool take_double_deletion();

 private:
  struct Record {
    DLManagedTensorVersioned versioned;
    DLManagedTensor legacy;
    std::atomic<int> deletions;
  };

  Record& next();

  /// A consumer may run a deleter long after the call, so records are reused late and never freed.
  static constexpr size_t kRecords = 1 << 14;
  std::deque<Record> records_;
  size_t made_ = 0;
  size_t checked_ = 0;
};

}  // namespace tensorvet
