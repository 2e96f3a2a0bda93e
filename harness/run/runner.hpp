#pragma once

#include "run/call_history.hpp"
#include "run/canaries.hpp"
#include "run/heap_share.hpp"
#include "run/ledger.hpp"
#include "triage/triage.hpp"

namespace tensorvet {

/// Cases with their features, which can be worked out while other cases run.
struct Queue {
  Queue() = default;
  explicit Queue(std::vector<Case> given, CallHistory::Source again = {});

  std::vector<Case> cases;
  std::vector<FeatureSet> features;
  CallHistory::Source source;
};

/// One job: sends cases to its own copy of an implementation in batches, and enters the verdicts
/// in the ledger.
class Runner {
 public:
  enum class Mode : uint8_t {
    /// Each case runs in both placements, and none is left out.
    kThorough,
    /// Each case runs in one placement. Those like a finding that hangs, or makes the
    /// implementation load again, may be left out. No clock has a say in that.
    kCounted,
    /// The same, but against the clock, so that quick crashes are worth leaving out too.
    kTimed
  };

  /// Which of its cases go into the run's totals.
  enum class Counts : uint8_t { kAll, kFailures, kNothing };

  Runner(Subject& subject, Ledger& ledger, Mode mode, Counts counts = Counts::kAll);

  /// Runs cases until they are done, the time is up or the ledger says stop. Throws Cancelled.
  /// `meanwhile` is called during each batch of generated cases.
  void run(Queue queue, std::optional<Clock::time_point> deadline = {},
           const std::function<void()>& meanwhile = {});
  /// After the last cases.
  void finish() { check_canaries({}, 0); }

  /// If set, it is told of each case that ran in a batch.
  std::function<void(const Case&, const Observation&, const Verdict&)> on_verdict;

 private:
  struct Entry {
    size_t index;
    FeatureSet features;
    Job job;
    Verdict verdict;
  };

  size_t run_batch(std::vector<Case>& cases, size_t first, const std::function<void()>& meanwhile);
  bool restate(std::vector<Case>& cases, size_t index);
  bool goes_alone(const Case& c) const;
  size_t select(const std::vector<Case>& cases, size_t first);
  Finding* avoiding(const Case& c, const FeatureSet& features, bool was_left_out = false) const;
  void run_alone(Entry& entry);
  void run_together(const std::function<void()>& meanwhile);
  double elapsed() const;
  void charge(const Trial& failure, double seconds);
  void enter(const std::vector<Case>& cases, size_t entries, size_t end);
  void check_dense_copies();
  void check_canaries(const std::vector<Case>& cases, size_t end);
  std::vector<Case> history(const Case& failing, std::span<const Case> current, size_t most,
                            size_t reach) const;

  Subject& subject_;
  Ledger& ledger_;
  Mode mode_;
  Counts counts_;
  Triage triage_;
  Canaries canaries_;
  HeapShare heap_share_;
  double start_;
  /// All that witnesses have been charged.
  double charged_ = 0;

  /// Of the queue at hand.
  std::vector<FeatureSet> features_;
  // The batch at hand.
  std::vector<Entry> entries_;
  std::vector<Job> jobs_;
  /// How many of each are settled.
  size_t entries_done_ = 0;
  size_t jobs_done_ = 0;
  /// For the first jobs, given while the others still ran.
  std::vector<Verdict> early_;
  /// Each with the index of its entry.
  std::vector<std::pair<size_t, Trial>> failures_;
  /// In a replay: a different failure of the case at hand in its other placement.
  std::optional<Trial> second_failure_;
  /// The index of each case that is left out.
  std::vector<size_t> avoided_;

  CallHistory history_;
  /// The last failure that cost a restart. The next batch pays for the library's warming up.
  std::optional<Trial> restarted_for_;
};

}  // namespace tensorvet
