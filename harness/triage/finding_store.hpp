#pragma once

#include <atomic>
#include <mutex>

#include "triage/baseline.hpp"

namespace tensorvet {

/// The findings on one implementation. Its jobs share it: all but the constants need `mutex`.
class FindingStore {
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

  explicit FindingStore(const KnownFailures& known) : known(known) {}
  virtual ~FindingStore() = default;

  /// The most specific of the witnesses that a failure fits, if any. One that the baseline
  /// `shares` fits only the witnesses of other such failures.
  Match match(const Trial& failure, const Key& key, bool shares, const Policy& policy) const;
  /// Whether a failing case has all that the witnesses of two findings with its symptom need.
  bool meets_needs_of_two(const Trial& failure, const Key& key) const;
  /// The known finding that a shrunk failure has turned out to be: it stops in the same place, or
  /// differs only in which of its extents are above 1.
  const Finding* listed_match(const Key& key) const;
  /// A finding with this symptom that one call alone does not show, a new one if there is any.
  Finding* stateful_like(const Key& key) const;
  /// How many failures with this one's operation and symptom have been shrunk.
  int& shrunk_like(const Key& key) { return buckets_[bucket_of(key)].shrunk; }
  /// The witnesses whose cases end the process.
  const std::vector<Match>& fatal() const { return fatal_; }
  /// Whether a case is like one that has been proven to hang.
  bool expects_hang(const Case& c) const;

  /// Enters a finding of one witness, or merges it with those that are the same fault.
  void add(Finding finding, const Policy& policy);
  /// Lets a known entry accept what fits this witness of it.
  void accept(const KnownEntry& entry, Witness witness);

  /// Called before a failure is shrunk, so that it can be saved in case the run is killed
  /// meanwhile.
  virtual void on_pending(Finding&, const Policy&) {}
  /// Called when a finding has merged into `home`, or, where that is null, has turned out to be
  /// known.
  virtual void on_dropped(const Finding&, Finding* /*home*/) {}

  const KnownFailures& known;
  Baseline* baseline = nullptr;
  std::list<Finding> findings;
  /// The failed cases that are accepted by their ids.
  std::vector<KnownCase> known_cases;
  /// Counts the new findings, and the shrunk witnesses that were added to others.
  std::atomic<int64_t> discoveries = 0;

  std::mutex mutex;
  /// Held while a failure is shrunk and explained, so that two jobs do not shrink the same fault.
  std::mutex triage_mutex;

 private:
  /// The witnesses that a failure can fit at all, each key once.
  struct Bucket {
    std::vector<Match> witnesses;
    int shrunk = 0;
  };
  using BucketName = std::tuple<const Operation*, Symptom, std::string>;
  static BucketName bucket_of(const Key& key) { return {key.op, key.symptom, key.only_case}; }

  /// Called when a finding that is not known has been entered, or has taken in another.
  virtual void on_changed(Finding&, const Policy&) {}

  Finding* duplicate_of(const Finding& finding, const Policy& policy);
  void merge(Finding& home, Finding other);
  void index(Finding& finding, Witness& witness);
  void unindex(const Finding& finding);

  std::map<BucketName, Bucket> buckets_;
  std::vector<Match> fatal_;
  std::map<const KnownEntry*, Finding*> by_entry_;
  /// The findings that can still merge: those of no list, and of more than one case.
  std::vector<std::list<Finding>::iterator> open_;
};

}  // namespace tensorvet
