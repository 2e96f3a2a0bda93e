#pragma once

#include "run/session.hpp"

namespace tensorvet {

/// A case on which implementations take different readings of an open rule.
struct Difference {
  struct Side {
    Session* session;
    ReadingRef reading;
  };
  Case c;
  std::vector<Side> sides;
};

struct ComparisonPlan {
  /// Those from files, which each implementation has run.
  std::span<const Case> cases;
  /// If set, more are generated inside the declarations of each two implementations, by its seed,
  /// rules and shapes. Each one's own generated cases may all lie outside the other's.
  const FuzzPlan* generated = nullptr;
};

struct Comparison {
  /// At most one for each rule.
  std::vector<Difference> differences;
  /// For each implementation, the operations of which it and another were judged on one case.
  /// Empty if fewer than two ran, or one of them stopped early.
  std::map<const Session*, std::set<const Operation*>> shared;
};

/// Looks for cases on which the implementations take different readings, after each has run.
Comparison compare(std::list<Session>& sessions, const ComparisonPlan& plan);

/// Makes a finding of each side that differs from the first.
void require_agreement(const Difference& difference);

}  // namespace tensorvet
