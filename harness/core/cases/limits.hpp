#pragma once

// The declaration that an implementation would need, worked out from what it takes and refuses.

#include <unordered_map>

#include "core/verdicts/verdict.hpp"

namespace tensorvet {

/// One line of a declaration.
struct Limit {
  std::string_view key;
  std::vector<std::string_view> values;
  /// The features with that key that it leaves out.
  FeatureSet excluded;
};

class LimitFinder {
 public:
  explicit LimitFinder(const Operation& op);

  void add(const FeatureSet& features, const Verdict& verdict);
  /// Few limits that rule out the refused cases, and no case that gave a result. None while there
  /// are too few refusals to tell.
  std::vector<Limit> limits() const;

 private:
  Limit limit_for(std::string_view key) const;

  const Operation* op_;
  /// The features under Operation::FeatureKeys::limitable.
  FeatureSet declarable_;
  FeatureSet seen_;
  FeatureSet accepted_;
  std::unordered_map<FeatureSet, int64_t> refused_;
};

}  // namespace tensorvet
