#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tensorvet::declared {

inline constexpr size_t kMaxAxes = 16;
inline constexpr size_t kMaxAttributes = 16;

/// The extent of each axis, and from kMaxAxes on the value of each attribute that is an integer.
using Variables = std::array<int64_t, kMaxAxes + kMaxAttributes>;
/// One bit for each of those.
using VariableSet = uint32_t;

/// Integers and variables, joined by `+ - * //` and brackets.
class Expression {
 public:
  static constexpr size_t kMaxLength = 200;

  explicit Expression(int64_t number);
  /// `variable` gives the index of a name. Throws SetupError, whose text goes on from "it".
  Expression(std::string_view text, const std::function<size_t(std::string_view)>& variable);

  /// Nothing if it divides by 0, or passes int64. A division rounds down, as in Python.
  std::optional<int64_t> value(const Variables& variables) const {
    const std::optional<size_t> lone = lone_variable();
    return lone ? variables[*lone] : evaluate(variables);
  }
  /// The variable, if it is nothing else.
  std::optional<size_t> lone_variable() const {
    if (steps_.size() != 1 || steps_[0].code != Code::kVariable) return std::nullopt;
    return steps_[0].operand;
  }
  VariableSet variables() const { return variables_; }
  const std::string& text() const { return text_; }

 private:
  enum class Code : uint8_t { kNumber, kVariable, kAdd, kSubtract, kMultiply, kDivide };
  struct Instruction {
    Code code;
    int64_t operand = 0;
  };
  class Parser;

  std::optional<int64_t> evaluate(const Variables& variables) const;

  /// In postfix order.
  std::vector<Instruction> steps_;
  VariableSet variables_ = 0;
  std::string text_;
};

/// Whether it has only letters, digits and underscores, and starts with no digit.
bool is_identifier(std::string_view text);

}  // namespace tensorvet::declared
