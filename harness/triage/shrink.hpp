#pragma once

#include "triage/key.hpp"

namespace tensorvet {

/// Whether a case is small enough to be run again and again.
bool is_cheap_to_repeat(const Case& c);
/// Where a failure has a user's large arrays and one wrong element, cuts it down to that element in
/// one step, if it then fails in the same way.
void isolate(Trial& failure, Probe& probe);
/// The least part of a failing case that leads to its wrong element, if that gets the same value.
std::optional<Trial> wrong_element_alone(const Trial& failure, Probe& probe);
bool is_simpler(const Case& a, const Case& b);
/// What a failure with these features needs, once it has been shrunk along with its earlier calls.
Needs needs_after_calls(const Case& shrunk, const FeatureSet& features);

/// Makes a failure simpler in place, so that an exception leaves the best one so far.
class Shrinker {
 public:
  using Filter = std::function<bool(const Trial&)>;

  /// A simpler case must fail in the same way. It must not be one that `is_taken` by another fault,
  /// or shrinking would end at that fault and lose this one.
  Shrinker(Trial& failure, Probe& probe, Filter is_taken = {});

  void shrink();
  /// For a failure that needs the calls in `after`: fewer of them, and all of them simpler.
  void shrink_with_history();

 private:
  std::optional<Trial> failure_of(const Case& c) const;
  bool fails(const Case& c) const { return failure_of(c).has_value(); }
  bool adopt(const Case& candidate);
  bool admissible(const Case& c) const;
  void descend();
  bool drop_trigger();
  void drop_earlier_calls();
  bool simplify_shared_settings();
  bool simplify_calls(size_t first, size_t count);

  Trial& failure_;
  Probe& probe_;
  Filter is_taken_;
  /// How and where it failed at first.
  Key own_;
  SeededChoices choices_{0};
};

}  // namespace tensorvet
