#pragma once

#include "core/rule.hpp"

namespace tensorvet {

/// The terms on which one implementation is judged.
struct Policy {
  /// Pins each open rule to the reading of this library, where it is known to take one.
  std::string like;
  /// The `op.key` of each feature that the implementation declares limits for.
  std::vector<std::string> declared;

  bool allows(const ReadingRef& reading) const;
};

}  // namespace tensorvet
