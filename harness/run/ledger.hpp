#pragma once

#include <atomic>
#include <set>

#include "exec/processes/worker.hpp"
#include "run/finding_file.hpp"
#include "run/tally.hpp"
#include "triage/finding_store.hpp"

namespace tensorvet {

/// All that a run has learned about one implementation. It saves each finding as it comes.
class Ledger final : public FindingStore {
 public:
  Ledger(const Settings& settings, const Target& target)
      : FindingStore(settings.known), origin{settings, target, {}, {}, {}} {}

  void on_pending(Finding& finding, const Policy& policy) override;
  void on_dropped(const Finding& finding, Finding* home) override;
  /// Tells the user of findings that were held back in case they merged into an earlier one.
  void announce_found_before(Clock::time_point time);
  /// Saves each finding with its last count, and tells of them all.
  void close();

  Origin origin;
  /// Why nothing could run, if so.
  std::optional<std::string> skipped;
  /// What kept the run from being complete, or its findings from being saved.
  std::set<std::string> errors;
  Tally tally;
  /// What became of each witness of each known entry.
  std::map<const KnownEntry*, std::vector<WitnessState>> witnesses;
  /// For a list that is being written, by the digest of its id: whether a case has always passed.
  std::map<const Operation*, std::map<std::string, bool>> outcomes;
  /// The digests that always passed, for each operation whose controls have all been run.
  Passed passed;
  /// How many controls of the given lists were run.
  int64_t controls = 0;
  /// By the file of a list: how many of its generated controls this run cannot make again.
  std::map<std::string, int64_t> lapsed_controls;
  /// The operations that were not fuzzed, since it lacks them.
  std::vector<const Operation*> missing;
  double seconds = 0;
  bool fuzzed = false;

  /// No more cases are to be started.
  std::atomic<bool> stop = false;
  /// Called for each file that the user is to be told of.
  std::function<void(const Finding&)> on_saved;

 private:
  void on_changed(Finding& finding, const Policy& policy) override;
  void announce(Finding& finding);
  void try_to_save(Finding& finding, const Policy& policy);

  bool closed_ = false;
};

}  // namespace tensorvet
