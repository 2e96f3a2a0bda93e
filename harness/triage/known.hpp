#pragma once

// Failures that a user has accepted. docs/known-failures.md describes the lists.

#include <deque>
#include <map>
#include <set>

#include "triage/finding.hpp"

namespace tensorvet {

/// For each operation, the digests of the ids of some cases.
using Passed = std::map<const Operation*, std::set<std::string>>;

/// What the entries of one file share.
struct KnownList {
  std::string file;
  std::string note;
  /// The cases that passed when it was written, apart from those that its witnesses have.
  Passed passed;
  Passed near_witnesses;

  bool has_passed(const Case& c) const;
};

/// A witness as a list has it. Of its trial it keeps the case, the placement, and any wrong value.
struct KnownWitness {
  Witness witness;
  /// Whether the value in its verdict is one that the implementation gives every time.
  bool has_value = false;

  /// A failure that does not recur can be known only by its stack.
  bool can_be_known() const {
    return witness.key.recurrence != Recurrence::kNever || witness.key.is_placed();
  }
};

struct KnownEntry {
  /// It accepts nothing, and only says which findings get its reason when the list is rewritten.
  struct Pattern {
    const Operation* op = nullptr;
    const Rule* rule = nullptr;
    FeatureSet features;
    bool only_after_calls = false;
  };

  /// Null for Baseline::entry.
  std::shared_ptr<const KnownList> list;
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
  /// The entry that accepts a failure by its case's id. Null if none.
  const KnownEntry* by_id(const Trial& failure) const;

  std::vector<std::shared_ptr<const KnownList>> lists;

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
  /// With what it did now, if it was replayed.
  Witness witness;
};

/// One for each of its witnesses.
std::vector<Replayed> replay(const KnownEntry& entry, Operations selected, Probe& probe);

/// What a list keeps of a witness.
KnownWitness to_known(const Witness& witness);
/// Simpler cases than a witness that have all it needs, and pass.
std::vector<Case> controls_for(const Witness& witness, Probe& probe);
/// A generated case, with the id that it has as a control.
Case as_control(const Case& c);

}  // namespace tensorvet
