#pragma once

// Which examples an implementation takes, and in which version of their operation. A refusal of a
// changed call shows nothing unless the implementation takes the example as it is.

#include <functional>

#include "core/examples.hpp"

namespace tensorvet {

struct FittedExample {
  /// In the newest version that the implementation answers, if any.
  std::optional<Case> answered;
  /// Whether that call has faulted.
  bool faults = false;
  /// In the version in which the example can be judged against its outputs, if any.
  std::optional<Case> judged;
  /// Why it is not answered, or else why it is not judged.
  UnsupportedReason why_not;
};

/// Makes calls, and gives an observation for each.
using Calls = std::function<std::vector<Observation>(std::span<const Case>)>;

/// One for each of the examples, which are of one operation.
std::vector<FittedExample> fit_examples(std::span<const ExampleCall* const> examples,
                                        const Calls& call);

}  // namespace tensorvet
