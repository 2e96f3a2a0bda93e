#pragma once

#include <mutex>

#include "triage/known.hpp"

namespace tensorvet {

/// Whether a wrong value is the wrong value of before. Another machine or compiler rounds
/// otherwise, so it may have moved by a small part of its error.
bool is_same_error(Number now, Number before, const Acceptable& acceptable);

/// The build before a change. The jobs of a run share it.
class Baseline {
 public:
  explicit Baseline(Probe& build) : build_(build) {}

  /// Whether it fails this very case in the same way as `subject` has.
  bool shares(const Trial& failure, Probe& subject);

  /// The entry under which the failures that it shares count as known.
  const KnownEntry entry{.reason = "the baseline fails this case in the same way"};

 private:
  Probe& build_;
  std::mutex mutex_;
};

}  // namespace tensorvet
