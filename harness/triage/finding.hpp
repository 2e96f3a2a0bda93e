#pragma once

#include <chrono>
#include <list>

#include "triage/key.hpp"

namespace tensorvet {

struct KnownEntry;

/// A smallest case of a fault, and its key. A fault that shows in several ways has several.
struct Witness {
  Trial trial;
  Key key;
  /// Whether shrinking ran to its end. If not, the key may have needs that the fault does not.
  bool shrunk = false;
  /// Whether it looks like a known fault, and is new only because the list says that its case
  /// passed or failed otherwise. No other failure is matched against it.
  bool contradicts_list = false;
  /// Whether its wrong value was seen to come from the poison around or between its inputs.
  bool reads_beside_inputs = false;
  /// The seconds that its repeats have cost. A run by count estimates them from the calls.
  double cost = 0;
  /// For a list: cases near it that pass.
  std::vector<Case> controls;

  static Witness unshrunk(Trial failure) {
    Key key = Key::of(failure);
    return {std::move(failure), std::move(key)};
  }

  const Operation& op() const { return *trial.c.op; }
  /// Whether a failure with the same symptom, as it is, has this fault's key.
  bool fits(const Trial& failure, Key seen, const Traits& traits, const Policy& policy) const;
  /// Whether only its needs tell that a failure fits, which is the weakest evidence.
  bool is_known_by_needs(const Key& failure) const;
};

/// What triage learned about a finding, beyond its verdict.
enum class Note : uint8_t {
  kOnlyFileObjects,
  kBothReadingsAllowed,
  kDidNotRecur,
  kNeedsEarlierCalls,
  kNotEveryTime,
  kNotFullyShrunk,
  kReadsPoison,
  kNeedsNullData,
  kDamagedHeap,
  kWitnessChanged,
  kPassedBefore,
  kAlsoMisreads,
  kOwnReference,
  kRecordedRange
};

struct SavedFile {
  std::string path;
  /// Whether this run made it.
  bool owned = false;
  /// Whether the user has been told of it. From then on it keeps its name.
  bool announced = false;
  /// When its finding was first added to the store.
  std::optional<std::chrono::steady_clock::time_point> found;
};

/// The failures of one fault.
struct Finding {
  /// Past this many witnesses, a failure that is not shrunk is only counted.
  static constexpr size_t kMaxWitnesses = 64;

  explicit Finding(Witness first) : example(first), witnesses{std::move(first)} {}

  /// The simplest failure of them all.
  Witness example;
  /// The ways in which the fault shows. None subsumes another.
  std::list<Witness> witnesses;
  /// Until it is added to the store: the keys of other witnesses that is_duplicate() has tied to
  /// it.
  std::vector<Key> duplicates;
  /// Overrides the rule that the features point to.
  const Rule* named_rule = nullptr;
  /// The entry of a known-failure list that accepts it, if any.
  const KnownEntry* known = nullptr;

  /// The run's own cases that failed so. Those that triage makes up are not counted.
  int64_t count = 0;
  /// Generated cases that were left out, since they would only have repeated it at a high cost.
  int64_t avoided = 0;
  /// The ids of its cases, where they came from files.
  std::vector<std::string> ids;
  std::vector<Note> notes;
  /// What a replay needs before the implementation's own flags.
  std::string replay_flags;
  SavedFile file;
  /// Those of the findings that turned out to be this one.
  std::vector<std::string> other_files;

  /// Counters for sampling: its repeats that matched by their needs alone, and those that stopped
  /// in its place without meeting a witness's needs.
  int64_t unasked = 0;
  int64_t unforeseen = 0;

  const Operation& op() const { return example.op(); }
  Kind kind() const { return example.trial.verdict.kind; }
  const FeatureSet& needs() const { return example.key.needs.features; }
  /// The example's stack, or another witness's if the example's stray read could not be stopped.
  const Stack& stack() const;
  /// The rule that it breaks.
  const Rule& rule() const;
  /// The rule that its needed features exercise.
  const Rule& rule_of_features() const;
  /// Takes over the other's cases and witnesses, and its example if that is simpler or better
  /// explained.
  void absorb(Finding other);
};

}  // namespace tensorvet
