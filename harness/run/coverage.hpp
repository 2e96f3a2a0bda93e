#pragma once

// Whether a run judged what it was asked to.

#include <unordered_map>

#include "run/tally.hpp"

namespace tensorvet {

/// How far the cases of a set got, at best.
enum class Outcome : uint8_t {
  kNoCase,
  /// All of them lie outside the declaration.
  kUndeclared,
  kUnsupported,
  /// The only verdicts are findings for answering "unsupported" inside the declaration.
  kDeclined,
  kJudged
};

class Coverage {
 public:
  /// Borrows the tally. Only for an operation does it tell all five outcomes apart.
  explicit Coverage(const Tally& tally);

  Outcome of(const Operation& op) const;
  Outcome of(std::span<const Rule* const> rules) const;
  /// Of the cases with these ids.
  Outcome of(std::span<const std::string> ids) const;

 private:
  const Tally& tally_;
  std::unordered_map<std::string_view, Kind> kinds_;
};

}  // namespace tensorvet
