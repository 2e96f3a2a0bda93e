#pragma once

#include <string>

#include "core/operation.hpp"
#include "core/outcome.hpp"

namespace tensorvet {

/// The first two are not failures.
// clang-format off
enum class Kind : uint8_t {
  kPassed, kUnsupported,
  kWrongResult, kWrongRejection, kMissingError, kWrongError, kMemory, kCrash, kTimeout,
  kDisagreement
};
// clang-format on
inline constexpr int kKinds = 10;
std::string_view name_of(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

struct Verdict {
  Kind kind = Kind::kPassed;
  /// What went wrong in one line, or what is unsupported.
  std::string summary;
  std::string acceptable;
  std::string actual;
  /// The first wrong element, in row-major order of the output.
  std::optional<int64_t> element;
  /// The case file's `expect` and the oracle judge this outcome differently.
  bool oracle_disagrees = false;

  /// The readings of open rules that this outcome shows.
  std::vector<ReadingRef> readings;
  int64_t elements_judged = 0;
  int64_t elements_free = 0;

  bool failed() const { return kind > Kind::kUnsupported; }
};

struct Policy {
  /// Pins each open rule to the reading of this library, where it is known to take one.
  std::string like;
  /// The `op.key` of each feature that the implementation declares limits for.
  std::vector<std::string> declared;

  bool allows(const ReadingRef& reading) const;
};

/// Judges an outcome against the case's `expect`, or against the oracle where there is none.
Verdict judge(const Case& c, const Outcome& outcome, const Policy& policy = {});

/// What judge() accepts, for a check that runs without the harness.
struct Terms {
  /// The classes with which the case may be rejected.
  ErrorSet errors = 0;
  /// The output's shape, if it may succeed.
  std::optional<Dims> shape;
  DType dtype = DType::kBool;
  /// For each component of each element that was asked for. Alternatives are merged.
  std::vector<Acceptable> values;
};
Terms terms_of(const Case& c, const Policy& policy, const std::vector<int64_t>& elements = {});

}  // namespace tensorvet
