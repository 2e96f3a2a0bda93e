#pragma once

#include <deque>
#include <set>

#include "exec/fuzzer.hpp"
#include "run/libfuzzer.hpp"
#include "run/triage.hpp"

namespace tensorvet {

/// One job of `fuzz --engine libfuzzer`. libFuzzer picks the inputs and runs them. A failure is
/// then repeated in the subject's worker, and becomes a finding as any other does.
class GuidedRunner {
 public:
  GuidedRunner(Subject& subject, Ledger& ledger, const LibFuzzer& libfuzzer, Operations operations,
               std::function<bool()> cancelled);

  /// Runs `count` inputs, or until the ledger says stop. Throws Cancelled.
  void run(uint64_t seed, uint64_t block, size_t count);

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
  };

  Lane& next_lane();
  void run_input(Lane& lane);
  bool screen(Lane& lane, const Case& c);
  Finding* risk_of(const Case& c) const;
  std::optional<Failure> find_failure(const Case& c, double timeout);
  void enter(const Lane& lane, Failure failure, double timeout);
  void enter(const Case& c, const Verdict& verdict);

  Subject& subject_;
  Ledger& ledger_;
  const LibFuzzer& libfuzzer_;
  std::function<bool()> cancelled_;
  Triage triage_;
  std::vector<Lane> lanes_;
  size_t lane_ = 0;
  unsigned turns_ = 0;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tensorvet
