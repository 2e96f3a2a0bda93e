#pragma once

// The difference between an Expectation and an Observation. report/wording.hpp puts it in words.

#include <compare>
#include <string>

#include "core/operation.hpp"

namespace tensorvet {

/// The first two are not failures.
// clang-format off
enum class Kind : uint8_t {
  kPassed, kUnsupported,
  kWrongResult, kWrongRejection, kMissingError, kWrongError, kMemory, kCrash, kTimeout,
  kDisagreement, kProtocol, kLeak
};
// clang-format on
std::string_view name_of(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

enum class Mismatch : uint8_t {
  kNone,
  /// The observation has a Fault.
  kFault,
  kDeletedTwice,
  /// Verdict::event breaks a rule.
  kEvent,
  kRejectsValid,
  kWrongErrorClass,
  kNoMessage,
  kAcceptsInvalid,
  kNoOutput,
  kWrongShape,
  kWrongDType,
  kWrongDevice,
  kUnreadable,
  kWrongValue,
  /// It calls a case unsupported that it has declared, or has answered before.
  kWithdrawn,
  /// Under --agree: it takes the first of Verdict::readings, and another implementation the second.
  kOtherReading,
  /// Nothing else is wrong, but Observation::leaked_bytes is set.
  kLeak,
  /// Verdict::disagreement says how the result differs from a reference's: in a value, or else in
  /// its shape or dtype.
  kOtherValue,
  kOtherShape
};

struct Disagreement;

/// Why a case counts as unsupported, and was not judged.
struct UnsupportedReason {
  enum class Type : uint8_t {
    /// The implementation answered "unsupported", and `subject` is its message.
    kAnswered,
    /// The feature `subject` is outside its declaration.
    kUndeclared,
    /// It refused a value of the feature `subject`, which it need not have.
    kLacksOptional,
    /// It asked for a legacy managed tensor, or for none, and the case is about another kind.
    kTakesLegacy,
    kTakesNone,
    /// It reads every element of an input, which for this vast one would take too long.
    kSweeps,
    kHostMemory,
    kDeviceMemory,
    /// It rightly refused a user's case that is invalid by accident.
    kInvalidCase,
    /// It refuses an example with the message `subject`, in versions in which it answers no other.
    kRefusesExample,
    /// It has only a version of the operation for which the example's outputs may not hold.
    kOtherMeaning,
    /// Such a case is counted apart from the unsupported ones.
    kHeavy
  };
  Type type = Type::kAnswered;
  std::string subject;
  /// For kHostMemory: how many it needs.
  int64_t bytes = 0;

  bool was_sent() const { return type != Type::kUndeclared && type != Type::kHostMemory; }
  auto operator<=>(const UnsupportedReason&) const = default;
};

struct Verdict {
  Kind kind = Kind::kPassed;
  Mismatch mismatch = Mismatch::kNone;
  UnsupportedReason why_unsupported;

  /// The output that is wrong, and the row-major index of a wrong element.
  size_t output = 0;
  std::optional<int64_t> element;
  int component = 0;
  Number value = 0;
  Acceptable acceptable;
  /// For Mismatch::kEvent, with the rule that it breaks.
  Event event{};
  const Rule* broken = nullptr;
  /// Where only the policy refuses the observation, the rule by which it does.
  const Rule* by_policy = nullptr;
  /// The case file's `expect` and the oracle judge this observation differently.
  bool oracle_disagrees = false;

  /// The readings of open rules that the observation shows.
  std::vector<ReadingRef> readings;
  /// Whether it gave a right result as the case asks for it, and not an acceptable refusal.
  bool gave_result = false;
  int64_t elements_judged = 0;
  int64_t elements_free = 0;
  /// The first output that passed with most of its elements free.
  struct Unconstrained {
    size_t output;
    int64_t elements;
    int64_t free;
  };
  std::optional<Unconstrained> unconstrained;
  std::shared_ptr<const Disagreement> disagreement;

  static Verdict unsupported(UnsupportedReason why) {
    return {Kind::kUnsupported, {}, std::move(why)};
  }
  std::optional<ElementRef> wrong_element() const {
    return element ? std::optional(ElementRef{output, *element}) : std::nullopt;
  }
  bool is_heavy() const { return why_unsupported.type == UnsupportedReason::Type::kHeavy; }
  bool failed() const { return kind > Kind::kUnsupported; }
  /// Whether a narrower declaration would have kept this failure away.
  bool is_wrong_refusal() const {
    return kind == Kind::kWrongRejection || mismatch == Mismatch::kWithdrawn;
  }
};

/// Judges an observation against the case's `expect`, or against the oracle where there is none.
Verdict judge(const Case& c, const Observation& observation, const Policy& policy = {});

/// The same, but a wrong element is the first in row-major order even where another order is
/// faster.
Verdict judge_in_order(const Case& c, const Observation& observation, const Policy& policy);

/// What an implementation would have returned that gave the outputs of `expected`. An array keeps
/// its dtype, and literal values take that of the oracle's output.
Observation observation_of(const LiteralOutcome& expected, const Expectation& oracle);

/// What judge() accepts of one output, for a reader or for a check that runs without the harness.
struct Terms {
  /// The classes with which the case may be rejected.
  ErrorSet errors = 0;
  /// The output's shape, if it may succeed.
  std::optional<Dims> shape;
  DType dtype = DType::kBool;
  /// For each component of each element that was asked for. Alternatives are merged.
  std::vector<Acceptable> values;
  std::optional<ExpectedOutput::Odd> odd;
  /// The events of which a refusal needs one.
  std::vector<Event> refusal_needs;
};
Terms terms_of(const Case& c, const Policy& policy, const std::vector<int64_t>& elements = {},
               size_t output = 0);

}  // namespace tensorvet
