#pragma once

// Failures that a user has accepted. docs/known-failures.md describes the lists.

#include <deque>
#include <map>

#include "triage/finding.hpp"

namespace tensorvet {

/// A witness as a list has it. Of its trial it keeps the case, the placement, and any wrong value.
struct KnownWitness {
  Witness witness;
  /// Whether the value in its verdict is one that the implementation gives every time.
  bool has_value = false;
};

struct KnownEntry {
  /// Accepts findings by what they are like, and so can accept more than one fault.
  struct Pattern {
    const Operation* op = nullptr;
    const Rule* rule = nullptr;
    FeatureSet features;
    bool only_after_calls = false;
  };

  std::string file;
  size_t index = 0;
  std::string reason;
  std::vector<KnownWitness> witnesses;

  /// An entry without witnesses has one or both of these, which `kinds` narrows.
  std::vector<std::string> ids;
  std::optional<Pattern> pattern;
  std::vector<Kind> kinds;

  bool takes(Kind kind) const;
};

class KnownFailures {
 public:
  void add(KnownEntry entry);
  const std::deque<KnownEntry>& entries() const { return entries_; }

  /// The entry that accepts a failure by its case's id, or a finding by a pattern. Null if none.
  const KnownEntry* by_id(const Trial& failure) const;
  const KnownEntry* by_pattern(const Finding& finding) const;

  /// The `note` of each list that has one.
  std::vector<std::string> notes;

 private:
  std::deque<KnownEntry> entries_;
  std::multimap<std::string, size_t> by_id_;
};

enum class WitnessState : uint8_t {
  /// It fails as its entry says.
  kHolds,
  kPasses,
  kChanged,
  /// It fails as another witness of its entry says, which has the same case.
  kAlternative,
  kUnsupported,
  /// It does not recur on demand, is too large to replay in every run, or is of an operation that
  /// the run leaves out.
  kNotReplayed
};

struct Replayed {
  WitnessState state;
  /// What it did now. Only the list's own record if it was not replayed.
  Trial trial;
};

/// One for each of its witnesses.
std::vector<Replayed> replay(const KnownEntry& entry, Operations selected, Probe& probe);

}  // namespace tensorvet
