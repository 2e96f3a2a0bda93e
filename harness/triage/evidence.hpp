#pragma once

#include <deque>
#include <map>

#include "core/operation.hpp"
#include "core/verdict.hpp"

namespace tensorvet {

/// Which of the latest cases failed, by their features.
class Evidence {
 public:
  void add(const Operation& op, const FeatureSet& features, Mismatch mismatch);

  /// Whether cases with the features `narrow` fail far more often than the other cases that have
  /// those of `wide`. That points to a second fault. Equal rates point to one. Given `only`, cases
  /// that fail in another way are left out.
  bool stands_out(const Operation& op, const FeatureSet& narrow, const FeatureSet& wide,
                  std::optional<Mismatch> only = {}) const;
  /// Whether enough cases with these features have failed for stands_out() to tell.
  bool is_ample(const Operation& op, const FeatureSet& features) const;
  /// The features that a declaration leaves no case without.
  FeatureSet in_every_case(const Operation& op) const;

 private:
  struct Sample {
    FeatureSet features;
    Mismatch mismatch;

    bool failed() const { return mismatch != Mismatch::kNone; }
  };
  std::map<const Operation*, std::deque<Sample>> samples_;
};

}  // namespace tensorvet
