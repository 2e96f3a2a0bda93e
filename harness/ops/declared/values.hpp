#pragma once

// The values of a declared operation's inputs.

#include <cmath>

#include "core/cases/choices.hpp"
#include "ops/declared/declaration.hpp"

namespace tensorvet::declared {

/// The lowest and the highest value that an input may hold. An end without a bound is infinite.
struct Interval {
  Interval(const Operand& input, DType dtype, const Variables& variables);

  bool empty() const { return !(low <= high); }

  double low = -HUGE_VAL;
  double high = HUGE_VAL;
};

/// How the floats of a call are spread.
enum class Scale : uint8_t {
  kUnit,
  /// Small whole numbers, with ties and zeros.
  kWhole,
  /// Of one sign, so that a sum grows.
  kPositive,
  kSeveral,
  kHundreds,
  kFarBelowZero,
  /// Close together and far from 0, so that a difference cancels.
  kOffset,
  kSmall,
  kTiny,
  /// A few elements, the last among them, outweigh all the others.
  kSpikes
};
inline constexpr int kScales = 10;

Scale draw_scale(Choices& choices);
/// Gives a descriptor values within `interval`, which must leave room for them.
void draw_values(Choices& choices, Tensor& tensor, const Interval& interval, Scale scale,
                 bool unique);

}  // namespace tensorvet::declared
