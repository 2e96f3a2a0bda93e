#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tensorvet {

/// One accepted way to read an open rule.
struct Reading {
  std::string_view name;
  /// The libraries that take it, as `--like` names them.
  std::vector<std::string_view> takers;
};

/// Why a rule holds.
enum class Basis : uint8_t {
  /// A specification's text requires it.
  kSpec,
  /// No text is needed: a crash is wrong on any input.
  kSafety,
  /// The major libraries agree, or have fixed a deviation as a bug.
  kConsensus,
  /// Libraries differ, and every listed reading is accepted.
  kOpen
};

constexpr std::string_view name_of(Basis basis) {
  constexpr std::string_view kNames[] = {"spec", "safety", "consensus", "open"};
  return kNames[static_cast<size_t>(basis)];
}

struct Rule {
  std::string_view id;
  Basis basis;
  std::string_view text;
  /// The place in a specification that the rule rests on. Every kSpec rule has one.
  std::string_view source;
  std::vector<Reading> readings;
  /// Implementations are compared only on readings that change what a call gives.
  bool changes_results = true;
};

/// A reading together with its rule. Empty where no open rule is involved.
struct ReadingRef {
  const Rule* rule = nullptr;
  size_t index = 0;

  explicit operator bool() const { return rule != nullptr; }
  const Reading& reading() const { return rule->readings[index]; }
  bool operator==(const ReadingRef&) const = default;
};

/// A yes-or-no property of a case, named `key=value`. Features say what a plug-in supports, how a
/// run's cases spread, and what a failure needs in order to show.
struct Feature {
  enum class Role : uint8_t {
    /// A departure from the plainest case. Shrinking removes these and never adds one.
    kTrigger,
    /// A trigger that says that something is large. One size can often stand in for another.
    kSize,
    /// What shrinking drifts towards. It may still be what a failure needs, so it gets probed.
    kPlain,
    /// Says nothing about a cause.
    kDescriptive
  };

  /// What it says about the code that may be at fault.
  enum class Aspect : uint8_t {
    /// It selects a branch, and one fault often shows on several.
    kBranch,
    /// It selects the code for a family of dtypes.
    kType,
    /// It says how an input lies in memory.
    kStorage,
    /// It is an extreme value or size, or an invalid input, which code has to guard against.
    kExtreme
  };

  std::string name;
  Role role = Role::kTrigger;
  /// The rule that cases with this feature exercise. Earlier features outrank later ones.
  const Rule* rule = nullptr;
  Aspect aspect = Aspect::kBranch;

  std::string_view key() const { return std::string_view(name).substr(0, name.find('=')); }
  std::string_view value() const { return std::string_view(name).substr(name.find('=') + 1); }
};

/// One bit for each entry of an operation's feature list.
using FeatureSet = std::bitset<512>;

inline bool contains(const FeatureSet& all, const FeatureSet& part) { return (part & ~all).none(); }

}  // namespace tensorvet
