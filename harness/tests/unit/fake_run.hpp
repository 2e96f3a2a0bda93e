#pragma once

#include "fake_implementation.hpp"
#include "triage/triage.hpp"

namespace tensorvet::fake {

/// Triage on a fake implementation, from the replay of known witnesses on.
struct Run {
  explicit Run(std::vector<Flaw> flaws, KnownFailures list = {}, TriageOptions options = {})
      : known(std::move(list)), subject(std::move(flaws)), triage(subject, store, options) {
    const auto all = triage.replay_known(operations());
    if (!all.empty()) states = all.at(&known.entries().back());
  }

  Run& on(const Case& c, const FailureContext& context = {}) {
    Trial trial = subject.run(c, {}, context.timeout);
    if (trial.failed()) triage.handle(trial, context);
    return *this;
  }

  /// Generated imports, without the largest.
  Run& fuzz(uint64_t seed = 1) {
    const Stream stream({{&op("from_dlpack")}}, seed);
    for (uint64_t block = 0; block < 4; ++block) {
      for (const Case& c : stream.block(block)) {
        if (count_of(c.inputs[0].shape) < 100) on(c);
      }
    }
    return *this;
  }

  int64_t new_findings() const {
    return std::ranges::count(store.findings, nullptr, &Finding::known);
  }

  KnownFailures known;
  Implementation subject;
  FindingStore store{known};
  Triage triage;
  /// Those of the last entry.
  std::vector<WitnessState> states;
};

}  // namespace tensorvet::fake
