#pragma once

// What tells one fault from another, as far as that can be seen from outside.

#include "core/probe.hpp"

namespace tensorvet {

/// How a failure looks, without its particulars. Shrinking keeps it.
struct Symptom {
  Mismatch mismatch = Mismatch::kNone;
  /// These three are set only for Mismatch::kFault. `code` is a signal or an exit status.
  Fault::Type fault = Fault::Type::kSignal;
  int64_t code = 0;
  std::string exception;
  /// For Mismatch::kEvent.
  Event event{};
  /// Which of the outputs is wrong.
  size_t output = 0;
  /// Whether a signal is the allocator's abort.
  bool by_allocator = false;

  bool is(Fault::Type type) const { return mismatch == Mismatch::kFault && fault == type; }
  bool is_bad_address() const;
  /// A stray access faults, or damages the heap: which of the two depends on where memory lies.
  bool is_bad_memory() const { return is_bad_address() || by_allocator; }
  /// A use of a managed tensor whose deleter has run, if only to run that again.
  bool is_after_release() const {
    return is(Fault::Type::kUseAfterRelease) || mismatch == Mismatch::kDeletedTwice;
  }
  /// The exchange of a tensor broke a rule, whatever its values were.
  bool is_of_exchange() const {
    return mismatch == Mismatch::kEvent || mismatch == Mismatch::kDeletedTwice ||
           mismatch == Mismatch::kWrongDevice;
  }
  /// An abort, a trap, an exit or an exception: the code stopped where something was wrong.
  bool is_stop() const;
  auto operator<=>(const Symptom&) const = default;
};

Symptom symptom_of(const Trial& failure);
/// Equal, or both bad memory, or a use of a released tensor and its second release.
bool look_alike(const Symptom& a, const Symptom& b);
/// Whether one fault can show as either. A stray read faults or yields a wrong number.
bool could_share_cause(const Symptom& a, const Symptom& b);

/// What a case is like, in the terms in which causes are stated.
struct Traits {
  const Operation* op;
  FeatureSet features;
  Dims sizes;

  static Traits of(const Case& c) { return {c.op, c.op->features(c), c.op->sizes_of(c)}; }
  /// With the features of the wrong element only.
  static Traits of(const Trial& failure) {
    return {failure.c.op, failure.features(), failure.c.op->sizes_of(failure.c)};
  }
};

/// What a failure needs of one of its operation's sizes.
struct SizeNeed {
  /// Sizes up to this are told apart one by one.
  static constexpr int64_t kSmall = 12;

  /// That of the shrunk case.
  int64_t least = 1;
  /// One bit for each small size above that on which it was tried, and did not fail.
  uint32_t spared = 0;

  bool spares(int64_t size) const { return size > 0 && size <= kSmall && (spared >> size & 1U); }
  bool operator==(const SizeNeed&) const = default;
};

struct Cause {
  const Operation* op = nullptr;
  Symptom symptom;
  /// Whether its wrong value changes with the memory around the inputs.
  bool stray = false;
  /// Whether it changes with an element of the input that should play no part in it.
  bool misreads = false;
  FeatureSet needs;
  /// One for each size of the operation, or none.
  std::vector<SizeNeed> sizes;
  const Mistake* mistake = nullptr;
  Site site;
  /// That of the failure which `site` is from.
  Fault fault;

  void set_place(const Trial& failure);
  bool strays() const { return stray || symptom.is_bad_address(); }
  bool misuses_memory() const { return stray || symptom.is_bad_memory(); }

  /// Whether a case has the features, and none of the spared sizes.
  bool covers(const Traits& traits) const;
  /// The same, and it is nowhere smaller than the shrunk case.
  bool covers_fully(const Traits& traits) const;
  /// Whether a failure reaches for another tensor than this does, writes where this reads, or
  /// lies in another line where either follows a NULL pointer.
  bool is_other_access(const Trial& failure) const;
  /// The same, or it stops in another line. A stray access in another line may still be this one.
  bool is_elsewhere(const Trial& failure) const;
  /// Whether a failure is what the mistake gives, and is not elsewhere. True where neither is
  /// known.
  bool accounts_for(const Trial& failure, const Policy& policy) const;
  /// Becomes the narrowest cause that covers all that either does.
  void widen_to(const Cause& other);
};

}  // namespace tensorvet
