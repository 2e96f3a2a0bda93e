#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/cases/limits.hpp"

namespace tensorvet {

/// The counts of a run on one implementation, apart from its findings.
struct Tally {
  struct Counts {
    int64_t passed = 0;
    int64_t unsupported = 0;
    int64_t judged = 0;
  };
  struct OperationCounts {
    explicit OperationCounts(const Operation& op) : limits(op) {}
    LimitFinder limits;
    int64_t cases = 0;
    int64_t judged = 0;
    /// The judged ones that passed with a result, and those that were heavy.
    int64_t results = 0;
    int64_t heavy = 0;
    /// Those outside the declaration, and the judged ones that failed for being called unsupported.
    int64_t undeclared = 0;
    int64_t declined = 0;
    /// Those that gave elements, and of those the ones in which any element was not free.
    int64_t with_elements = 0;
    int64_t constrained = 0;
    std::array<int64_t, FeatureSet().size()> features{};
    /// Of the cases with each feature.
    std::array<int64_t, FeatureSet().size()> taken{};
    std::array<int64_t, FeatureSet().size()> failed{};
  };
  struct ReadingSeen {
    ReadingRef reading;
    /// A small case that shows it.
    Case example;
    /// The cases from files that show it.
    std::vector<std::string> ids;
  };

  /// Counts any case that was judged or excluded.
  void add(const Case& c, const FeatureSet& features, const Verdict& verdict);

  int64_t judged() const { return total.judged; }

  /// The ids of the cases that are invalid by accident. To refuse one is no pass.
  std::set<std::string> invalid;

  int64_t cases = 0;
  Counts total;
  /// Generated cases that were not run, since they would only have repeated a costly finding.
  int64_t avoided = 0;
  /// Calls that asked for too much work or memory. They are neither judged nor unsupported.
  int64_t heavy = 0;
  /// Calls that passed the time limit, and still returned.
  int64_t slow = 0;
  int64_t elements_judged = 0;
  int64_t elements_free = 0;
  std::map<const Rule*, Counts> rules;
  std::map<const Operation*, OperationCounts> operations;
  std::map<std::pair<const Operation*, UnsupportedReason>, int64_t> reasons;
  /// The unsupported cases whose reasons there was no room for.
  int64_t other_reasons = 0;
  std::vector<ReadingSeen> readings;

  /// For cases from files: each one's id and kind, and those whose `expect` the oracle disputes.
  std::vector<std::pair<std::string, Kind>> named;
  std::vector<std::string> disputed;
};

/// How far the cases of a set got, at best.
enum class Outcome : uint8_t {
  kNoCase,
  /// All of them lie outside the declaration.
  kUndeclared,
  kUnsupported,
  /// The only verdicts are findings for answering "unsupported" inside the declaration.
  kDeclined,
  kJudged
};

/// Tells from a tally whether a run judged what it was asked to.
class Coverage {
 public:
  /// Borrows the tally. Only for an operation does it tell all five outcomes apart.
  explicit Coverage(const Tally& tally);

  Outcome of(const Operation& op) const;
  Outcome of(std::span<const Rule* const> rules) const;
  /// Of the cases with these ids.
  Outcome of(std::span<const std::string> ids) const;

 private:
  const Tally& tally_;
  std::unordered_map<std::string_view, Kind> kinds_;
};

}  // namespace tensorvet
