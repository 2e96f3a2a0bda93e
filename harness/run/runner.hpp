#pragma once

#include <deque>

#include "run/triage.hpp"

namespace tensorvet {

/// One job: sends cases to its own copy of an implementation in batches, and enters the verdicts
/// in the ledger.
class Runner {
 public:
  enum class Mode : uint8_t {
    /// Each case runs in both placements, and none is left out.
    kThorough,
    /// Each case runs in one placement. Those like a finding that takes long to repeat may be
    /// left out.
    kCounted,
    /// The same, but against the clock, so that quick crashes are worth leaving out too.
    kTimed
  };

  Runner(Subject& subject, Ledger& ledger, Mode mode);

  /// Runs cases until they are done, the time is up or the ledger says stop. Throws Cancelled.
  /// `meanwhile` is called during each batch of generated cases.
  void run(std::vector<Case> cases, std::optional<Clock::time_point> deadline = {},
           const std::function<void()>& meanwhile = {});

 private:
  struct Entry {
    size_t index;
    FeatureSet features;
    Placement placement;
    Verdict verdict;
  };

  size_t run_batch(const std::vector<Case>& cases, size_t first,
                   const std::function<void()>& meanwhile);
  size_t select(const std::vector<Case>& cases, size_t first);
  bool avoids(const Case& c, const FeatureSet& features) const;
  double timeout();
  void second_placement(const Case& c, Entry& entry, double timeout);
  void charge(const Failure& failure, double seconds);
  std::vector<Case> history(const std::vector<Case>& cases, size_t end) const;

  Subject& subject_;
  Ledger& ledger_;
  Mode mode_;
  Triage triage_;
  Clock::time_point start_ = Clock::now();
  std::vector<Entry> entries_;
  std::vector<Job> jobs_;
  /// Earlier blocks of cases, for a failure that depends on them.
  std::deque<std::vector<Case>> past_;
  /// The last failure that cost a restart. The next batch pays for the library's warming up.
  std::optional<Failure> restarted_for_;
};

}  // namespace tensorvet
