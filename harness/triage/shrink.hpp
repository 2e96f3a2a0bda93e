#pragma once

#include "triage/cause.hpp"

namespace tensorvet {

/// Whether a case is small enough to be run again and again.
bool is_cheap_to_repeat(const Case& c);
/// Where a failure has a user's large arrays and one wrong element, cuts it down to that element in
/// one step, if it then fails in the same way.
void isolate(Trial& failure, Probe& probe);
bool is_simpler(const Case& a, const Case& b);
/// The largest finite magnitude among the values that a tensor lists.
Number largest_value(const Tensor& tensor);

/// Makes a failure simpler in place, so that an exception leaves the best one so far.
class Shrinker {
 public:
  /// `taken` holds the causes of other failures. The case is kept from coming under one that it is
  /// not under yet: it would then fail for that cause, and its own would be lost.
  Shrinker(Trial& failure, Probe& probe, std::vector<Cause> taken = {});

  void shrink();
  /// For a failure that needs the calls in `after`: fewer of them, and all of them simpler.
  void shrink_with_history();

 private:
  std::optional<Trial> failure_of(const Case& c) const;
  bool fails(const Case& c) const { return failure_of(c).has_value(); }
  bool adopt(const Case& candidate);
  bool admissible(const Case& c) const;
  void descend();
  bool leap();
  void drop_earlier_calls();
  bool simplify_calls(size_t first, size_t count);

  Trial& failure_;
  Probe& probe_;
  std::vector<Cause> taken_;
  /// The causes whose mistakes do not account for the failure. That stays so.
  std::vector<Cause> ruled_out_;
  /// How and where it failed at first.
  Cause own_;
  SeededChoices choices_{0};
};

}  // namespace tensorvet
