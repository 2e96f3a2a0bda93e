#pragma once

#include "core/failure.hpp"

namespace tensorvet {

/// Runs a case, with the calls in its `after`, and judges it. It may throw to end the shrinking.
using Examine = std::function<Verdict(const Case&)>;

/// Makes a failure simpler in place, so that an exception leaves the best one so far.
class Shrinker {
 public:
  /// `taken` holds the features of other findings. The case is kept from gaining all those of any
  /// one of them: it would then fail for that finding's cause, and its own would be lost.
  Shrinker(Failure& failure, Examine examine, std::vector<FeatureSet> taken = {});

  void shrink();
  /// For a failure that needs the calls in `after`: fewer of them, and all of them simpler.
  void shrink_with_history();
  /// The features that the shrunk failure needs.
  FeatureSet signature();

 private:
  bool fails(const Case& c, Verdict* verdict = nullptr) const;
  bool adopt(Case candidate);
  bool admissible(const FeatureSet& features) const;
  void descend();
  bool leap();
  void drop_earlier_calls();
  bool simplify_calls(size_t first, size_t count);

  Failure& failure_;
  Examine examine_;
  std::vector<FeatureSet> taken_;
  std::string symptom_;
  SeededChoices choices_{0};
};

}  // namespace tensorvet
