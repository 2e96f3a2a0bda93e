#pragma once

// A user's declaration of an operation, as a value. docs/operations.md describes its keys.

#include "core/verdicts/tolerance.hpp"
#include "ops/declared/expression.hpp"

namespace tensorvet {
class Node;
}

namespace tensorvet::declared {

inline constexpr size_t kMaxInputs = 16;
inline constexpr size_t kMaxOutputs = 8;
inline constexpr size_t kMaxDeclaredRank = 8;
inline constexpr size_t kMaxAttributeValues = 32;
/// The most that the tensors of a generated call take together, other than under --large.
inline constexpr int64_t kMaxCallBytes = int64_t{64} << 20;

struct Axis {
  static constexpr int64_t kUnbounded = kMaxElements;

  std::string name;
  /// Both are multiples of `step`.
  int64_t min = 0;
  int64_t max = kUnbounded;
  int64_t step = 1;
  Dims also;

  bool admits(int64_t extent) const { return extent >= min && extent <= max && extent % step == 0; }
  /// The first extent from `wish` on that it admits, or else its largest.
  int64_t fit(int64_t wish) const { return std::clamp((wish + step - 1) / step * step, min, max); }
  /// The smallest that is not 0, if it has one.
  int64_t least() const { return fit(1); }
};

/// A float, or else an expression.
struct Bound {
  std::optional<Expression> expression;
  double number = 0;

  /// NaN, which no value is within, if the expression has no value.
  double value(const Variables& variables) const;
};

/// An input or an output.
struct Operand {
  std::string name;
  /// Those that it may have. The first is the plainest.
  std::vector<DType> dtypes;
  /// The input whose dtype it shares, if any. That one shares none.
  std::optional<size_t> dtype_of;
  std::vector<Expression> shape;
  std::optional<Bound> from;
  std::optional<Bound> below;
  bool in_place = false;
  bool unique = false;
  std::optional<Tolerance> tolerance;

  bool is_bounded() const { return from || below; }
  /// Whether it is an input with a choice of its own.
  bool has_dtype_choice() const { return !dtype_of && dtypes.size() > 1; }
};

struct DeclaredAttribute {
  std::string name;
  /// The first is the plainest, and stands in where a case has none.
  std::vector<Attribute> values;
  bool is_real = false;
};

struct Declaration {
  std::string name;
  std::vector<Operand> inputs;
  /// Those that are listed, and then the inputs that are updated.
  std::vector<Operand> outputs;
  std::vector<DeclaredAttribute> attributes;
  std::vector<Axis> axes;
};

/// Throws a SetupError that names the place and the cause.
Declaration read_declaration(const Node& node);

}  // namespace tensorvet::declared
