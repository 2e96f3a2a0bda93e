#pragma once

#include "run/fitted_examples.hpp"
#include "run/ledger.hpp"
#include "run/subject.hpp"

namespace tensorvet {

class LibFuzzer;

struct FuzzPlan {
  Operations operations;
  /// Whether the user has named them. If not, those that an implementation lacks are left out.
  bool named = false;
  uint64_t seed = 0;
  std::optional<double> seconds;
  std::optional<int64_t> cases;
  unsigned jobs = 1;
  /// If there are any, only cases about these are generated.
  std::vector<const Rule*> rules;
  /// If set, each operation has only so many calls, which are repeated with other values.
  std::optional<size_t> shapes;
  /// If set, it picks the cases, and the session's target is one that it hosts.
  const LibFuzzer* libfuzzer = nullptr;
};

/// One implementation, from its loading to the end of the run.
class Session {
 public:
  /// Throws SetupError if it does not load. If it lacks its device, the ledger says so.
  Session(const Settings& settings, Target target);

  /// Runs every case, in both placements. Then it runs the large cases that the `grown` operations
  /// make for this implementation: if there are `rules`, only those about them.
  void check(const std::vector<Case>& cases, Operations grown = {},
             std::span<const Rule* const> rules = {});
  void fuzz(FuzzPlan plan);
  /// One more case, which is not counted. If it fails, that is a finding.
  Verdict try_case(const Case& c);

  const Target& target() const { return target_; }
  const Support& support() const { return subject_.support(); }
  Ledger& ledger() { return ledger_; }

 private:
  /// A job's next share of the cases. It is empty past the end of the run.
  struct Block {
    uint64_t index;
    size_t size;
  };

  /// By the id of each example.
  using Fitted = std::map<std::string, FittedExample>;

  /// Notes why `work` ended early, if it did, and stops the other jobs.
  void guard(const std::function<void()>& work);
  /// Tries the examples of these operations, and has cases generated from those that it answers.
  Fitted try_examples(Operations selected);
  /// The cases, with each example in the version that the implementation has. The examples for
  /// which it has none are counted as unsupported.
  std::vector<Case> with_fitted_examples(const std::vector<Case>& cases, Operations selected);
  /// Sends the examples that have faulted again, so that they become findings.
  void run_faulting(const Fitted& fitted);
  /// Counts one unsupported case for each operation of which it answers no example.
  void count_lacking(const Fitted& fitted);
  void replay_witnesses(Operations selected);
  /// Runs the controls of the given lists, and what a list that is being written needs.
  void conclude(Operations selected, uint64_t seed, double seconds);
  bool over() const;
  Block claim_block(const FuzzPlan& plan);
  void guided_job(Subject& subject, const FuzzPlan& plan);
  std::vector<Stream::Source> sources_for(const FuzzPlan& plan);
  void fuzz_job(Subject& subject, const FuzzPlan& plan, const Stream& stream);

  Target target_;
  Ledger ledger_;
  /// No new cases start after it. A call, or the triage of a failure, that is under way runs to its
  /// end.
  std::optional<Clock::time_point> deadline_;
  std::atomic<uint64_t> next_block_ = 0;
  Subject subject_;
  std::optional<Subject> before_;
  std::optional<Baseline> baseline_;
};

}  // namespace tensorvet
