#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "core/verdicts/rule.hpp"

namespace tensorvet {

struct Case;
class Reference;

enum class Precision : uint8_t {
  /// None was asked for. Results are judged as under kStrict.
  kDefault,
  /// Arithmetic may be as coarse as the tensors' own types.
  kNative,
  /// It must be at least that of float32, with one rounding to the output's type at the end.
  kStrict
};

/// Any other name is the default, so that a slip never loosens a bound.
constexpr Precision precision_named(std::string_view name) {
  if (name == "native") return Precision::kNative;
  return name == "strict" ? Precision::kStrict : Precision::kDefault;
}

/// Empty for the default.
constexpr std::string_view name_of(Precision precision) {
  if (precision == Precision::kNative) return "native";
  return precision == Precision::kStrict ? "strict" : "";
}

/// The terms on which one implementation is judged.
struct Policy {
  /// Pins each open rule to the reading of this library, where it is known to take one.
  std::string like;
  Precision precision = Precision::kDefault;
  /// The `op.key` of each feature that the implementation declares limits for.
  std::vector<std::string> declared;
  /// Whether its declaration covers a case, so that "unsupported" is no answer to it. May be empty.
  std::function<bool(const Case&)> promised;
  /// What the values of a generic operation are compared with. Without one, they are free.
  std::shared_ptr<Reference> reference;

  bool allows(const ReadingRef& reading) const {
    if (like.empty() || !reading) return true;
    const auto taken = [&](const Reading& r) { return std::ranges::count(r.takers, like) != 0; };
    return taken(reading.reading()) || std::ranges::none_of(reading.rule->readings, taken);
  }
};

}  // namespace tensorvet
