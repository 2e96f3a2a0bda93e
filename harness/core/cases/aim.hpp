#pragma once

#include <memory>

#include "core/verdicts/rule.hpp"

namespace tensorvet {

struct ExampleCall;

/// Which of an operation's cases are worth generating. A generator steers by it where that is
/// cheap, and the stream throws away what still misses.
struct Aim {
  /// A case must have none of these: they are outside the implementation's declaration.
  FeatureSet avoided;
  /// If there are any, a case must have one of these.
  FeatureSet wanted;
  /// For an operation from examples: those that the implementation takes.
  std::shared_ptr<const std::vector<ExampleCall>> examples;

  bool is_open() const { return avoided.none() && wanted.none(); }
  bool allows(size_t feature) const { return !avoided[feature]; }
  bool admits(const FeatureSet& features) const {
    return (features & avoided).none() && (wanted.none() || (features & wanted).any());
  }
};

/// The first of several draws that fits, or else the last. Under an open aim the first always
/// fits, so a seed and a fuzzer's input stand for the same case as without steering.
template <class Draw, class Fits>
auto draw_until(Draw draw, Fits fits) {
  constexpr int kMaxDraws = 64;
  auto value = draw();
  for (int i = 1; i < kMaxDraws && !fits(value); ++i) value = draw();
  return value;
}

}  // namespace tensorvet
