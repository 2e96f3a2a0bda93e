#include "ops/declared/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "core/error.hpp"

namespace tensorvet::declared {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

std::optional<int64_t> floor_quotient(int64_t a, int64_t b) {
  if (b == 0 || (a == INT64_MIN && b == -1)) return std::nullopt;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_in_word);
}

class Expression::Parser {
 public:
  Parser(Expression& result, const std::function<size_t(std::string_view)>& variable)
      : result_(result), variable_(variable), rest_(result.text_) {}

  void whole() {
    sum();
    if (!rest_.empty()) fail("+, -, * or //");
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    const size_t at = result_.text_.size() - rest_.size() + 1;
    throw SetupError(fmt::format(R"(is "{}", which needs {} at {})", result_.text_, wanted,
                                 rest_.empty() ? "its end" : fmt::format("character {}", at)));
  }

  void emit(Code code, int64_t operand = 0) { result_.steps_.push_back({code, operand}); }

  void sum() {
    product();
    for (bool adds = false; (adds = take("+")) || take("-");) {
      product();
      emit(adds ? Code::kAdd : Code::kSubtract);
    }
  }

  void product() {
    factor();
    for (bool multiplies = false; (multiplies = take("*")) || take("//");) {
      factor();
      emit(multiplies ? Code::kMultiply : Code::kDivide);
    }
  }

  void factor() {
    if (take("-")) {
      emit(Code::kNumber, 0);
      factor();
      return emit(Code::kSubtract);
    }
    if (take("(")) {
      sum();
      if (!take(")")) fail("a closing bracket");
      return;
    }
    const std::string_view word = rest_.substr(
        0, static_cast<size_t>(std::ranges::find_if_not(rest_, is_in_word) - rest_.begin()));
    if (is_identifier(word)) {
      const size_t index = variable_(word);
      result_.variables_ |= 1U << index;
      emit(Code::kVariable, static_cast<int64_t>(index));
    } else {
      int64_t number = 0;
      const char* const end = std::to_address(word.end());
      const auto [stop, error] = std::from_chars(std::to_address(word.begin()), end, number);
      if (error != std::errc() || stop != end) fail("a 64-bit integer, a name or a bracket");
      emit(Code::kNumber, number);
    }
    rest_.remove_prefix(word.size());
  }

  Expression& result_;
  const std::function<size_t(std::string_view)>& variable_;
  std::string_view rest_;
};

Expression::Expression(int64_t number)
    : steps_{{Code::kNumber, number}}, text_(std::to_string(number)) {}

Expression::Expression(std::string_view text,
                       const std::function<size_t(std::string_view)>& variable)
    : text_(text) {
  if (text.size() > kMaxLength) {
    throw SetupError(fmt::format("is longer than the limit of {} characters", kMaxLength));
  }
  Parser(*this, variable).whole();
}

std::optional<int64_t> Expression::evaluate(const Variables& variables) const {
  // Each operand takes a character at least, and so does the minus that stands for a 0.
  int64_t stack[kMaxLength];
  size_t size = 0;
  for (const auto& [code, operand] : steps_) {
    if (code <= Code::kVariable) {
      stack[size++] = code == Code::kNumber ? operand : variables[static_cast<size_t>(operand)];
      continue;
    }
    // NOLINTBEGIN(clang-analyzer-core.*): the parser puts two operands before each operator.
    const int64_t right = stack[--size];
    int64_t& left = stack[size - 1];
    if (code == Code::kAdd && __builtin_add_overflow(left, right, &left)) return {};
    if (code == Code::kSubtract && __builtin_sub_overflow(left, right, &left)) return {};
    if (code == Code::kMultiply && __builtin_mul_overflow(left, right, &left)) return {};
    if (code != Code::kDivide) continue;
    const std::optional<int64_t> quotient = floor_quotient(left, right);
    if (!quotient) return {};
    left = *quotient;
  }
  return stack[0];
  // NOLINTEND(clang-analyzer-core.*)
}

}  // namespace tensorvet::declared
