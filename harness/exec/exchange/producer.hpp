#pragma once

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "core/cases/exchange.hpp"
#include "exec/memory/slot.hpp"

namespace tensorvet {

/// Plays the DLPack producer: wraps tensors as managed ones, and notes what becomes of them. There
/// is one in a process, since a deleter may run on any thread and long after its call.
///
/// Each call is a *round*. In a strict round, a managed tensor has a page of its own, which its
/// deleter makes inaccessible together with the tensor's data, shape and strides.
class Producer {
 public:
  using Round = uint64_t;

  /// Throws SetupError for want of address space.
  static Producer& get();

  /// The round is strict if it has the `slot` of the tensor.
  Round begin(const Offer& offer, Slot* slot, Placement placement);
  /// A new DLManagedTensorVersioned, or else a DLManagedTensor.
  void* wrap(const DLTensor& tensor, bool versioned);
  /// The same for a tensor that is no part of the round, and whose deleter is only counted.
  void* wrap_aside(const DLTensor& tensor, bool versioned);
  /// The tensor's memory is in use apart from its managed tensors, so no deleter may close it.
  void pin();
  void end();

  /// What the destructor of a capsule does that was not renamed.
  static void release(void* managed);

  /// Whether a deleter of a strict round has yet to run, and the first round with such a one.
  bool is_owed(Round round) const;
  std::optional<Round> oldest_owed() const;
  void write_off(Round round);

  EventLog& events() { return events_; }
  /// Replaces `events` with those since the last time.
  void take_events(std::vector<Event>& events);
  /// What an access at this address is, if it is to a managed tensor. Safe in a signal handler.
  std::optional<Fault> fault_at(const void* address) const;

 private:
  /// Its deleter only counts.
  struct Lenient {
    DLManagedTensorVersioned versioned;
    DLManagedTensor legacy;
    std::atomic<int> deletions;
  };
  struct Strict {
    /// Where in its page the managed tensor starts.
    size_t offset = 0;
    Round round = 0;
    bool versioned = false;
    bool has_deleter = false;
    bool is_open = false;
    std::atomic<bool> released = false;
  };

  /// A consumer may run a deleter long after the call, so records are reused late and never freed.
  static constexpr size_t kLenientRecords = 1 << 14;
  static constexpr size_t kStrictRecords = 1 << 12;

  /// Making the pages inaccessible and accessible again takes several times as long as a call, so
  /// under Placement::samples_checks only one round in so many does it.
  static constexpr uint64_t kRoundsPerClosing = 5;

  Producer() = default;
  void* wrap_leniently(const DLTensor& tensor, bool versioned, const Offer& offer);
  void* wrap_strictly(const DLTensor& tensor, bool versioned);
  size_t open_record();
  std::byte* page_of(size_t record) const { return pages_ + 2 * record * page_size_; }
  std::optional<size_t> record_at(const void* address) const;
  void on_strict_deletion(void* managed);
  void on_lenient_deletion(Lenient& record);

  mutable std::mutex mutex_;
  EventLog events_;
  std::deque<Lenient> lenient_;
  size_t lenient_made_ = 0;

  size_t page_size_ = page_size();
  /// An inaccessible page follows that of each record.
  std::byte* pages_ = reserve_pages(2 * kStrictRecords * page_size_);
  std::array<Strict, kStrictRecords> strict_;
  size_t strict_made_ = 0;
  /// How many deleters each round has yet to see run.
  std::map<Round, int> owed_;

  Round round_ = 0;
  Offer offer_;
  Placement::Watch watch_ = Placement::Watch::kNothing;
  bool is_strict_ = false;
  uint64_t strict_rounds_ = 0;
  /// Whether its deleters make anything inaccessible.
  bool closes_ = false;
  /// The memory that the round's last deleter closes, if any.
  Slot* slot_ = nullptr;
};

}  // namespace tensorvet
