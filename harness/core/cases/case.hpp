#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/cases/tensor.hpp"

namespace tensorvet {

class Operation;

/// The values are those of TensorvetErrorClass. In an expectation, kAny stands for every class.
// clang-format off
enum class ErrorClass : uint8_t {
  kAny, kRank, kShape, kDType, kAttribute, kEmptyInput, kOverflow, kLayout
};
// clang-format on
inline constexpr int kErrorClasses = 8;
inline constexpr std::array<std::string_view, kErrorClasses> kErrorNames{
    "any", "rank", "shape", "dtype", "attribute", "empty_input", "overflow", "layout"};
constexpr std::string_view name_of(ErrorClass e) { return kErrorNames[static_cast<size_t>(e)]; }

/// A set of error classes, one bit for each.
using ErrorSet = uint32_t;
inline constexpr ErrorSet kEveryError = (1U << kErrorClasses) - 1;
constexpr ErrorSet error_set(ErrorClass error) {
  return error == ErrorClass::kAny ? kEveryError : 1U << static_cast<int>(error);
}

/// A string, or else an integer. Booleans are 0 and 1.
struct Attribute {
  /// Only generic operations have the last two. The text of kJson is that of a float or a list.
  enum class Form : uint8_t { kPlain, kBoolean, kJson };

  std::string name;
  std::optional<std::string> text;
  int64_t integer = 0;
  Form form = Form::kPlain;
  /// For kJson: the float, or the numbers of the list.
  std::vector<double> numbers;

  bool operator==(const Attribute&) const = default;
};

class Attributes {
 public:
  // Inline, so that comparing with a literal name needs no call.
  const Attribute* find(std::string_view name) const {
    for (const Attribute& item : items_) {
      if (item.name == name) return &item;
    }
    return nullptr;
  }
  int64_t integer(std::string_view name, int64_t otherwise) const {
    const Attribute* item = find(name);
    return item ? item->integer : otherwise;
  }
  std::string_view text(std::string_view name, std::string_view otherwise) const {
    const Attribute* item = find(name);
    return item && item->text ? std::string_view(*item->text) : otherwise;
  }
  void set(std::string_view name, int64_t value) { put({std::string(name), std::nullopt, value}); }
  void set(std::string_view name, std::string_view value) {
    put({std::string(name), std::string(value)});
  }
  void put(Attribute attribute);
  void erase(std::string_view name);

  /// Sorted by name.
  const std::vector<Attribute>& items() const { return items_; }
  bool operator==(const Attributes&) const = default;

 private:
  std::vector<Attribute> items_;
};

/// One output, as a case file states it.
struct LiteralOutput {
  Dims shape;
  /// Components in row-major order.
  std::vector<Number> values;
  double atol = 0;
  double rtol = 0;
  /// Set in place of `values` where they come from a .npy file.
  std::shared_ptr<const Tensor> array;

  Number value_at(int64_t element, int component, DType dtype) const {
    if (array) return array->at(array->locate(element), component);
    return values[static_cast<size_t>(element * components_of(dtype) + component)];
  }

  bool operator==(const LiteralOutput&) const = default;
};

/// One outcome that a case file accepts: an error, or else each of the operation's outputs.
struct LiteralOutcome {
  std::optional<ErrorClass> error;
  std::vector<LiteralOutput> outputs;

  bool operator==(const LiteralOutcome&) const = default;
};

/// What a reference accepted of the wrong element of a finding, for a replay without that
/// reference.
struct RecordedRange {
  size_t output = 0;
  /// Among the output's components, in row-major order.
  int64_t index = 0;
  double low = 0;
  double high = 0;

  bool operator==(const RecordedRange&) const = default;
};

/// One call of one operation: the value that files, generators, workers and shrinking all share.
struct Case {
  const Operation* op = nullptr;
  Attributes attributes;
  std::vector<Tensor> inputs;

  std::string id;
  std::string note;
  std::vector<std::string> rules;
  std::vector<std::string> links;
  /// Any of these passes. Without any, the oracle decides.
  std::vector<LiteralOutcome> expect;
  /// Calls to make first, in the same process.
  std::vector<Case> after;
  std::optional<RecordedRange> recorded;

  /// Only the call itself: no id, notes, expectation or earlier calls.
  Case bare() const { return {op, attributes, inputs}; }
  /// Only a first input can be vast, and some calls have none.
  bool has_vast_input() const { return !inputs.empty() && is_vast(inputs[0]); }
  bool operator==(const Case&) const = default;
};

}  // namespace tensorvet
