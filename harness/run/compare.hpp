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

/// Runs each implementation's example of each reading on all of them. At most one for each rule.
std::vector<Difference> find_differences(std::list<Session>& sessions);

/// Makes a finding of each side that differs from the first.
void require_agreement(const Difference& difference);

}  // namespace tensorvet
