#pragma once

#include <list>
#include <mutex>

#include "triage/group.hpp"
#include "triage/known.hpp"

namespace tensorvet {

/// The findings on one implementation. Its jobs share it: all but the constants need `mutex`.
class Casebook {
 public:
  struct Match {
    Finding* finding = nullptr;
    Witness* witness = nullptr;
  };
  struct KnownCase {
    std::string id;
    const Rule* rule;
    const KnownEntry* entry;
  };

  explicit Casebook(const KnownFailures& known) : known(known) {}
  virtual ~Casebook() = default;

  /// The narrowest witness that a failure resembles, if any.
  Match match(const Trial& failure, const Traits& traits, const Policy& policy);
  /// The narrowest witness that subsumes this one, if any. Those of known findings come first.
  Match home_of(const Witness& witness, const Policy& policy);
  /// Whether a case is like one that has been proven to hang.
  bool expects_hang(const Case& c) const;

  /// Enters a finding: under the known entry that has its cause, or merged with those new findings
  /// that have, or by itself.
  void add(Finding finding, const Policy& policy);
  /// The same, for one that no known entry may accept.
  void add_new(Finding finding, const Policy& policy);
  /// Merges the findings that are likely to be one fault, now that all evidence is in.
  void close(const Policy& policy);
  /// Lets a known entry accept what this witness of it subsumes.
  void accept(const KnownEntry& entry, Witness witness);

  /// Called for a failure that may yet turn out to belong to another finding, so that a kill from
  /// then on need not lose it.
  virtual void on_sighted(Finding&, const Policy&) {}
  /// Called when that finding, or another one, is no finding of its own after all.
  virtual void on_dropped(const Finding&, Finding* /*home*/) {}

  const KnownFailures& known;
  Evidence evidence;
  std::list<Finding> findings;
  /// The failed cases that are accepted by their ids.
  std::vector<KnownCase> known_cases;
  /// Counts the times that a failure showed something that no witness had.
  int64_t discoveries = 0;

  std::mutex mutex;
  /// Held while a failure is looked into, so that two jobs do not shrink the same fault.
  std::mutex triage_mutex;

 private:
  /// Called when a finding that is not known has been entered, or has taken in another.
  virtual void on_changed(Finding&, const Policy&) {}

  Finding* known_home(const Finding& finding, const Policy& policy);
  bool are_kin(const Finding& a, const Finding& b, Kinship least, const Policy& policy) const;
  void gather(Finding& home, Kinship least, const Policy& policy);
  Finding* partner_in_interplay(const Finding& finding);
  void merge(Finding& home, Finding other, const Policy& policy);
};

}  // namespace tensorvet
