#pragma once

#include <chrono>

#include "triage/note.hpp"
#include "triage/novelty.hpp"
#include "triage/witness.hpp"

namespace tensorvet {

struct KnownEntry;

struct SavedFile {
  std::string path;
  /// Whether this run made it.
  bool owned = false;
  /// Whether the user has been told of it. From then on it keeps its name.
  bool announced = false;
  /// When it first stood as a finding of its own.
  std::optional<std::chrono::steady_clock::time_point> found;
};

/// A group of failures with one cause.
struct Finding {
  explicit Finding(Witness first) : example(first), witnesses{std::move(first)} {}

  /// The simplest failure of the group. Its signature is the group's.
  Witness example;
  /// The ways in which the fault shows. None subsumes another.
  std::vector<Witness> witnesses;
  /// The ways in which it shows together with another finding's fault.
  std::vector<Witness> mixed;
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

  /// Some repeats are shrunk too: those unlike all that were, and ever fewer of the others.
  struct Audits {
    Novelty seen;
    int64_t repeats = 0;
    int64_t next = 1;
    double seconds = 0;
    /// The latest of them, as they came.
    std::vector<Case> samples;
  } audits;

  const Operation& op() const { return example.op(); }
  Kind kind() const { return example.trial.verdict.kind; }
  /// The example's. Where a stray read of that could not be stopped, that of another witness.
  const Stack& stack() const;
  /// The rule that it breaks.
  const Rule& rule() const;
  /// The rule that its needed features exercise. A known entry without witnesses may name either.
  const Rule& rule_of_features() const;
  /// Whether `witness` would make a better example.
  bool prefers(const Witness& witness) const;
  /// Takes over the other's cases and witnesses, and its example if that says more.
  void absorb(Finding other, const Policy& policy);
};

}  // namespace tensorvet
