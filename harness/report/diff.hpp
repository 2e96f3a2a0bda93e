#pragma once

#include "report/record.hpp"

namespace tensorvet {

struct Diff {
  std::string text;
  /// Something regressed or became unsupported.
  bool worse = false;
  /// The new run was cut short, so it cannot show that nothing did.
  bool incomplete = false;
};

/// Compares each implementation with its namesake: case by case where both ran case files, and
/// otherwise finding by finding. Throws SetupError if there is nothing to compare.
Diff diff(const Records& before, const Records& after, bool verbose);

}  // namespace tensorvet
