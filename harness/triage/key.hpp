#pragma once

// The identity of a fault. Grouping, known lists, `diff` and file names all compare this value.

#include "core/parts.hpp"
#include "core/verdicts/probe.hpp"

namespace tensorvet {

/// How a failure looks, without its particulars.
struct Symptom {
  Mismatch mismatch = Mismatch::kNone;
  /// These three are set only for Mismatch::kFault. `code` is a signal or an exit status. Every
  /// access to a bad address is a kStrayAccess, whatever has noticed it.
  Fault::Type fault = Fault::Type::kSignal;
  int64_t code = 0;
  std::string exception;
  /// For Mismatch::kEvent.
  Event event{};
  /// Which of the outputs is wrong.
  size_t output = 0;
  /// Whether a signal is the allocator's abort.
  bool by_allocator = false;
  /// Whether a wrong value changes with the memory around the inputs.
  bool stray = false;

  bool is(Fault::Type type) const { return mismatch == Mismatch::kFault && fault == type; }
  /// Whether it is a broken step in the exchange of a tensor.
  bool is_step() const {
    return mismatch == Mismatch::kEvent || mismatch == Mismatch::kDeletedTwice;
  }
  /// Whether it is `other`, apart from `stray`, which only further calls can tell.
  bool looks_like(Symptom other) const {
    other.stray = stray;
    return other == *this;
  }
  auto operator<=>(const Symptom&) const = default;
};

Symptom symptom_of(const Trial& failure);

/// Where a call was stopped, and at what.
struct Stop {
  // clang-format off
  enum class Type : uint8_t {
    kRead, kWrite,
    /// At a bad address, to read or to write.
    kAccess,
    /// At memory that was freed or released, and at a call of `free` that is wrong.
    kFreed, kFree,
    kRace, kRefusedLaunch, kEmptyLaunch,
    /// An abort, an exception or the like: the symptom says which.
    kOther
  };
  // clang-format on
  Type type = Type::kOther;
  /// The tensor next to which a bad address lies, if any.
  std::optional<size_t> tensor;
  /// Innermost first. A function without a name is empty.
  std::vector<std::string> functions;
  /// The line of each, or else its address. They move from build to build, so no file has them.
  std::vector<int64_t> lines;

  bool is_access() const { return type <= Type::kAccess; }
  /// Whether it is sure to be another place, or another kind of access, than `other`.
  bool differs_from(const Stop& other) const;
  bool operator==(const Stop&) const = default;
};

/// How an earlier call differs from a failing one. Each value outranks those before it.
enum class EarlierCall : uint8_t { kAny, kOtherShapes, kOtherDTypes, kOtherAttributes, kRefusable };

EarlierCall kind_of(const Case& earlier, const Case& last);
/// The highest kind among the calls in its `after`.
EarlierCall highest_earlier_call(const Case& c);
/// Without the calls in its `after` that are of this kind or a higher one.
Case without_calls_from(EarlierCall kind, Case c);

/// What a case is like, in the terms in which needs are stated.
struct Traits {
  FeatureSet features;
  Dims sizes;

  static Traits of(const Case& c) { return {c.op->features(c), c.op->part<Sizes>().sizes_of(c)}; }
  /// With the features of the wrong element only.
  static Traits of(const Trial& failure) {
    return {failure.features(), failure.c.op->part<Sizes>().sizes_of(failure.c)};
  }
};

/// What a failure needs of one of its operation's sizes.
struct SizeNeed {
  /// Sizes up to this are told apart one by one.
  static constexpr int64_t kSmall = 12;

  int64_t least = 1;
  /// One bit for each small size above that on which it was tried, and did not fail.
  uint32_t passing = 0;

  bool passes_at(int64_t size) const {
    return size > 0 && size <= kSmall && (passing >> size & 1U);
  }
  bool operator==(const SizeNeed&) const = default;
};

/// The features that point to a fault by themselves, on whichever branch it shows: odd strides,
/// extreme values and sizes, and invalid input.
FeatureSet cause_features(const Operation& op);

/// What a case must have in order to fail.
struct Needs {
  FeatureSet features;
  /// One for each size of the operation, or none if they were not measured.
  std::vector<SizeNeed> sizes;
  /// One call before it must be of this kind or a higher one. A list does not store this, since the
  /// witness's case tells it.
  EarlierCall earlier = EarlierCall::kAny;
  /// How many calls must come before it, or 0 if that was not measured.
  size_t calls = 0;

  /// After so few calls a failure is another fault. The margin is wide, since a fault that fills a
  /// buffer takes fewer calls where they are larger.
  size_t too_few_calls() const { return calls == 0 ? 0 : (calls - 1) / 8; }
  /// It looks at the failing call alone.
  bool are_met_by(const Traits& traits) const;
  /// Whether these ask only that some extents are above 1, and `other` asks that of as many.
  bool differ_only_in_which_extents(const Needs& other) const;
  /// Lets in the sizes that `other` does.
  void widen_sizes(const Needs& other);
  bool operator==(const Needs&) const = default;
};

enum class Recurrence : uint8_t {
  /// One call shows it.
  kAlone,
  /// It shows only after the calls in its case's `after`.
  kAfterCalls,
  /// It was seen, and neither the call alone nor the calls before it showed it again.
  kNever,
  /// It belongs to this one case: only its `expect` fails it, or implementations disagree.
  kOnlyThisCase
};

struct Key {
  const Operation* op = nullptr;
  Symptom symptom;
  std::optional<Stop> stop;
  /// Whether a stop is on an input that had to be refused, or a broken step follows a refusal.
  bool on_error_path = false;
  const Mistake* mistake = nullptr;
  Needs needs;
  Recurrence recurrence = Recurrence::kAlone;
  /// For Recurrence::kOnlyThisCase: the call, as text.
  std::string only_case;

  /// That of a failure as it is, which is taken to need all that it has.
  static Key of(const Trial& failure);
  /// Ties it to this one call.
  void tie_to_case(const Case& c);

  bool depends_on_history() const {
    return recurrence == Recurrence::kAfterCalls || recurrence == Recurrence::kNever;
  }
  /// Whether its stop tells it from other faults, whatever the case is like.
  bool is_placed() const;
  /// Whether both are stray accesses at the very same addresses of a library without symbols. That
  /// counts only for an operation from examples, whose features say too little to tell one fault.
  bool has_address_of(const Key& other) const;
  bool operator==(const Key&) const = default;
};

/// Whether `failure` is the fault that `fault` is. It may need more than that does, but not less.
bool is_same_fault(const Key& fault, const Key& failure);
/// Whether two failures that are not explained yet have one symptom, and one stop if both have any.
bool shows_alike(const Key& a, const Key& b);

}  // namespace tensorvet
