#pragma once

#include <deque>
#include <map>

#include "exec/processes/fuzzer.hpp"
#include "run/ledger.hpp"
#include "run/libfuzzer.hpp"
#include "run/subject.hpp"

namespace tensorvet {

/// One job of `fuzz --engine libfuzzer`. A libFuzzer target for each operation picks the inputs and
/// makes the calls. This judges them, and hands each failure to triage, which uses the worker.
class GuidedRunner {
 public:
  GuidedRunner(Subject& subject, Ledger& ledger, const LibFuzzer& libfuzzer, Operations operations);

  /// Runs `count` inputs, or until the time is up or the ledger says stop. Throws Cancelled.
  void run(uint64_t seed, uint64_t block, size_t count, std::optional<Clock::time_point> deadline);
  /// After the last inputs.
  void finish();

 private:
  /// The fuzzing of one operation.
  struct Campaign {
    bool is_running() const { return fuzzer && fuzzer->alive(); }

    const Operation* op;
    std::unique_ptr<Fuzzer> fuzzer;
    /// The latest inputs that the target's process has run.
    std::deque<FuzzerInput> past;
    /// The inputs that have killed a target. One in the corpus would kill the next target too.
    std::map<FuzzerInput, FeatureSet> fatal;
    /// An input that passed, and how many have been unsupported since it last ran.
    std::optional<FuzzerInput> canary;
    int64_t unsupported = 0;
  };

  /// An input is one of the run's cases, is left out, or is a canary that runs again.
  enum class Role : uint8_t { kOwn, kSkipped, kCanary };

  bool timed() const { return ledger_.origin.settings.triage.timed; }
  void start(Campaign& campaign, uint64_t seed);
  void run_input(Campaign& campaign, size_t more);
  Verdict judge_calls(Campaign& campaign, const Case& c, Role role);
  void check_canary(Campaign& campaign);
  std::vector<FeatureSet> risks(const Campaign& campaign) const;
  FindingStore::Match risk_of(const Case& c) const;
  bool admits(const Campaign& campaign, const Case& c);
  void count(const Case& c, const Verdict& verdict);

  Subject& subject_;
  Ledger& ledger_;
  const LibFuzzer& libfuzzer_;
  Triage triage_;
  std::vector<Campaign> campaigns_;
  size_t turns_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tensorvet
