#pragma once

#include "run/subject.hpp"

namespace tensorvet {

/// Cases that an implementation has answered. They are sent again to one that says "unsupported",
/// to tell a real limit from an implementation that has stopped answering.
class Canaries {
 public:
  /// Keeps a small case that passed, if it has a feature that none of the kept ones has.
  void note_passed(const Case& c, const FeatureSet& features, Placement placement);
  void note_unsupported() { ++unsupported_; }

  /// Whether so many have been unsupported since the last check that it is time for another.
  bool is_due() const { return unsupported_ >= interval_; }
  /// Sends them all again, if anything has been unsupported since the last time. Returns the first
  /// that now fails.
  std::optional<Trial> check(Subject& subject);

 private:
  struct Canary {
    Case c;
    Placement placement;
  };

  std::vector<Canary> kept_;
  std::map<const Operation*, FeatureSet> features_;
  int64_t unsupported_ = 0;
  int64_t interval_ = 16;
};

}  // namespace tensorvet
