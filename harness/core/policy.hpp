#pragma once

#include "core/rule.hpp"

namespace tensorvet {

enum class Precision : uint8_t {
  /// Arithmetic may be as coarse as the tensors' own types.
  kNative,
  /// It must be at least that of float32, with one rounding to the output's type at the end.
  kStrict
};

/// Anything but "strict" is native.
constexpr Precision precision_named(std::string_view name) {
  return name == "strict" ? Precision::kStrict : Precision::kNative;
}

/// The terms on which one implementation is judged.
struct Policy {
  /// Pins each open rule to the reading of this library, where it is known to take one.
  std::string like;
  Precision precision = Precision::kNative;
  /// The `op.key` of each feature that the implementation declares limits for.
  std::vector<std::string> declared;

  /// Whether it refuses anything that the rules allow.
  bool is_narrowed() const { return !like.empty() || precision == Precision::kStrict; }
  bool allows(const ReadingRef& reading) const;
};

}  // namespace tensorvet
