#pragma once

#include <dlpack/dlpack.h>

#include <atomic>
#include <deque>
#include <mutex>

#include "core/observation.hpp"

namespace tensorvet {

/// Plays the DLPack producer: wraps tensors as managed ones, and notes what becomes of them.
class Handover {
 public:
  DLManagedTensorVersioned* versioned(const DLTensor& tensor, bool deleter);
  DLManagedTensor* legacy(const DLTensor& tensor, bool deleter);

  /// Whether a deleter's second run raises SIGTRAP.
  void set_trapping(bool on) { trapping_ = on; }

  /// Replaces `events` with those since the last time. A deleter may run long after its call.
  void take_events(std::vector<Event>& events);

 private:
  struct Record {
    DLManagedTensorVersioned versioned;
    DLManagedTensor legacy;
    std::atomic<int> deletions;
    Handover* owner;
  };

  Record& next(Event sent);
  void note(Event event);
  template <class Managed>
  static void on_deletion(Managed* managed);

  /// A consumer may run a deleter long after the call, so records are reused late and never freed.
  static constexpr size_t kRecords = 1 << 14;
  std::deque<Record> records_;
  size_t made_ = 0;
  bool trapping_ = false;
  /// Deleters may run on any thread.
  std::mutex mutex_;
  std::vector<Event> events_;
};

}  // namespace tensorvet
