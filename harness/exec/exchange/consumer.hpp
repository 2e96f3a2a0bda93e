#pragma once

#include "core/cases/exchange.hpp"
#include "exec/memory/slot.hpp"

namespace tensorvet {

/// A managed tensor of either kind that an implementation has exported.
struct Export {
  void* managed = nullptr;
  bool versioned = false;

  DLTensor& tensor() const;
  /// 0 for the legacy kind.
  uint64_t flags() const;
  /// The field that holds the deleter.
  void (*&deleter() const)(void*);
  const void* first_element() const;
  void release() const;
};

/// Plays a strict DLPack consumer of one export, and notes where that departs from the protocol.
class Consumer {
 public:
  struct Terms {
    /// Without what the producer has no keyword for.
    Demand demand;
    /// The array's own tensor, where it lies, and whether it is read-only.
    const Tensor* input = nullptr;
    const Slot* slot = nullptr;
    bool read_only = false;
    /// The CUDA stream on which it reads.
    void* stream = nullptr;
  };

  Consumer(EventLog& events, const Device& device) : events_(events), device_(device) {}

  /// What can be made of an export.
  enum class State : uint8_t {
    /// It is not of a layout that the harness knows, so not even its deleter can be run.
    kUnknown,
    /// Its descriptor does not lead to its elements.
    kUnreachable,
    kRead
  };
  State receive(Export given, const Terms& terms, Output& output);
  /// Compares it with a second export of the same array, which was not asked to be a copy.
  void compare_with(Export twin);
  /// Where the export says that it lies. Nothing if that could not be read.
  std::optional<DLDevice> device() const { return place_; }
  /// Whether it points into the memory of the input.
  bool is_view_of_input() const;
  /// Reuses the heap and reads it again. Returns whether its deleter can still be trusted.
  bool read_again();
  /// Whether a new export of the array has the values that this one had.
  bool has_same_values(Export other) const;

  /// Until restore_deleter(), a run of the deleter is noted, and is held back unless `passed_on`.
  void watch_deleter(bool passed_on);
  /// Returns whether it has run.
  bool restore_deleter();
  void release();

 private:
  bool has_known_layout();
  void check_device();
  void check_fields();
  bool read_values();
  bool leads_to_same_values(const DLTensor& tensor) const;
  /// All of the managed tensor and of its shape and strides. Nothing if that cannot be read.
  static std::optional<Bytes> snapshot_of(Export given);

  EventLog& events_;
  const Device& device_;
  Terms terms_;
  Export export_;
  Bytes snapshot_;
  std::optional<DLDevice> place_;
  const void* first_element_ = nullptr;
  Output first_;
  bool has_values_ = false;
};

}  // namespace tensorvet
