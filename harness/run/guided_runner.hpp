#pragma once

#include <deque>
#include <set>

#include "exec/processes/fuzzer.hpp"
#include "run/ledger.hpp"
#include "run/libfuzzer.hpp"
#include "run/subject.hpp"

namespace tensorvet {

/// One job of `fuzz --engine libfuzzer`. libFuzzer picks the inputs and runs them. A failure is
/// then repeated in the subject's worker, and becomes a finding as any other does.
class GuidedRunner {
 public:
  GuidedRunner(Subject& subject, Ledger& ledger, const LibFuzzer& libfuzzer, Operations operations);

  /// Runs `count` inputs, or until the time is up or the ledger says stop. Throws Cancelled.
  void run(uint64_t seed, uint64_t block, size_t count, std::optional<Clock::time_point> deadline);
  /// After the last inputs.
  void finish();

 private:
  using Input = std::vector<uint8_t>;

  /// The target of one operation.
  struct Lane {
    const Operation* op;
    std::unique_ptr<Fuzzer> fuzzer;
    /// The latest inputs that this process has run.
    std::deque<Input> past;
    /// Those that ended a process. One in the corpus would end the next process too.
    std::set<Input> fatal;
    /// An input that passed, and how many have been unsupported since it last ran.
    std::optional<Input> canary;
    int64_t unsupported = 0;
  };

  bool timed() const { return ledger_.origin.settings.triage.timed; }
  Lane& next_lane();
  void run_input(Lane& lane);
  bool screen(Lane& lane, const Case& c);
  Casebook::Match risk_of(const Case& c) const;
  std::optional<Trial> find_failure(const Case& c, Patience patience);
  void enter(const Lane& lane, Trial failure, Patience patience, bool counted = true);
  void enter(const Case& c, const Verdict& verdict);
  void check_canary(Lane& lane);

  Subject& subject_;
  Ledger& ledger_;
  const LibFuzzer& libfuzzer_;
  Triage triage_;
  std::vector<Lane> lanes_;
  size_t lane_ = 0;
  unsigned turns_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tensorvet
