#pragma once

#include <set>

#include "core/evidence.hpp"
#include "core/failure.hpp"

namespace tensorvet {

/// A group of failures with one cause.
struct Finding {
  enum class Sort : uint8_t {
    /// One call shows it.
    kPlain,
    /// It shows only after the calls in its case's `after`.
    kAfterCalls,
    /// It was seen, and neither the call alone nor the calls before it showed it again.
    kUnrepeatable,
    /// A case file's `expect` fails it where the oracle would not, or implementations disagree.
    kSingular
  };

  /// The simplest failure of the group.
  Failure example;
  Sort sort = Sort::kPlain;
  /// The features that the failure needs. A later failure that has them all, and one of the
  /// symptoms, is taken to have this cause.
  FeatureSet signature;
  std::set<std::string> symptoms;
  /// Whether shrinking ran to its end. If not, the signature may hold more than it needs.
  bool shrunk = false;
  /// Overrides the rule that the features point to.
  const Rule* named_rule = nullptr;

  int64_t count = 1;
  /// The ids of its cases, where they came from files.
  std::vector<std::string> ids;
  std::vector<std::string> notes;
  /// What a replay needs before the implementation's own flags.
  std::string replay_flags;
  /// Where it is saved, and whether this run made that file.
  std::string file;
  bool owns_file = false;

  int64_t next_audit = 2;
  /// Seconds that its repeats have taken from the run.
  double cost = 0;

  const Operation& op() const { return *example.c.op; }
  Kind kind() const { return example.verdict.kind; }
  const Rule& rule() const;
  bool depends_on_history() const {
    return sort == Sort::kAfterCalls || sort == Sort::kUnrepeatable;
  }

  bool covers(const Operation& op, const FeatureSet& features) const;
  /// Whether two findings have one cause, as far as that can be told from outside.
  bool same_cause(const Finding& other, const Evidence& evidence) const;
  /// Takes over the other's cases, and its example if that says more.
  void absorb(Finding other);
};

}  // namespace tensorvet
