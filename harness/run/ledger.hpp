#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "run/finding_file.hpp"
#include "run/tally.hpp"

namespace tensorvet {

/// All that a run has learned about one implementation. Its jobs share it, under `mutex`.
struct Ledger {
  Ledger(const Settings& settings, const Target& target) : origin{settings, target, {}, {}} {}

  /// The narrowest finding that explains a failure with these features, or null.
  Finding* match(const Failure& failure, const FeatureSet& features);
  /// Adds a finding, or merges it with one of the same cause, and saves the result.
  Finding& add(Finding finding);
  bool is_known(const Finding& finding) const { return origin.settings.known.reason_for(finding); }

  Origin origin;
  /// Why nothing could run, if so.
  std::optional<std::string> skipped;
  Tally tally;
  Evidence evidence;
  std::list<Finding> findings;
  /// The failed cases that are listed as known by their ids, and the rule that each breaks.
  std::vector<std::pair<std::string, const Rule*>> known_ids;
  double seconds = 0;
  bool fuzzed = false;

  std::mutex mutex;
  /// Held while a failure is shrunk, so that two jobs do not shrink the same fault.
  std::mutex triage_mutex;
  double audit_seconds = 0;
  /// No more cases are to be started.
  std::atomic<bool> stop = false;
  /// Called for each new finding that is not known.
  std::function<void(const Finding&)> on_finding;
};

}  // namespace tensorvet
