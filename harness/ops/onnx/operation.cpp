#include "ops/onnx/operation.hpp"

#include <fmt/format.h>

#include <cctype>
#include <cmath>
#include <set>

#include "core/cases/arrange.hpp"
#include "core/files/json.hpp"
#include "ops/common/features.hpp"

namespace tensorvet::onnx {
namespace {

constexpr size_t kMaxOperands = 64;
/// Later inputs share the features of the last of these.
constexpr size_t kPositions = 12;

/// Features go by an input's position in the node, since examples name their inputs as they like.
struct Bits {
  struct OfInput {
    size_t empty;
    size_t negative;
    size_t extreme;
    size_t constant;
  };

  Bits() {
    for (size_t i = 0; i < kPositions; ++i) {
      const std::string key = fmt::format("input{}", i);
      inputs.push_back({list.extreme(key + ".shape=empty"), list.extreme(key + ".values=negative"),
                        list.extreme(key + ".values=extreme"),
                        list.trigger(key + ".constant=yes")});
    }
  }

  FeatureList list;
  std::vector<OfInput> inputs;
  size_t negative_attribute = list.extreme("attribute=negative");
  size_t large_attribute = list.extreme("attribute=extreme");
  size_t open_ranks = list.trigger("ranks=open");
};

const Bits& bits() {
  static const Bits all;
  return all;
}

Operation::Spec spec_of(const Definition& definition) {
  return {.name = definition.name,
          .rules = {&definition.example, &definition.agreement, &definition.safety},
          .safety = &definition.safety,
          .features = bits().list.items(),
          .plain_rules = {&definition.example},
          .declaration = definition.json,
          .from_examples = true};
}

bool is_identifier(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

bool any_value(const Tensor& tensor, bool (*test)(double)) {
  if (tensor.storage == Tensor::Storage::kRandom) {
    return test(tensor.random.low) || test(tensor.random.high);
  }
  const auto count = static_cast<int64_t>(tensor.data.size() / size_of(component_of(tensor.dtype)));
  for (int64_t i = 0; i < count; ++i) {
    if (test(load<double>(tensor.dtype, tensor.data.data(), i))) return true;
  }
  return false;
}

bool is_large(double value) { return !(std::fabs(value) < kLargeNumber); }
bool is_negative(double value) { return value < 0; }

bool any_attribute(const Case& c, bool (*test)(double)) {
  return std::ranges::any_of(c.attributes.items(), [&](const Attribute& item) {
    return !item.name.starts_with('@') &&
           (test(static_cast<double>(item.integer)) || std::ranges::any_of(item.numbers, test));
  });
}

std::optional<DType> dtype_named(std::string_view name) {
  for (int i = 0; i < kValueDTypes; ++i) {
    if (name_of(static_cast<DType>(i)) == name) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::string problem_with_attributes(const Case& c) {
  const Names texts{kDomain, kRanks, kInputs, kOutputs, kTypes, kConstants, kTensors, kGraphs};
  for (const Attribute& item : c.attributes.items()) {
    const bool is_text = item.text && item.form == Attribute::Form::kPlain;
    const bool fits = item.name == kOpset || item.name == kRandom ? !item.text
                      : std::ranges::count(texts, item.name) != 0 ? is_text
                      : lists(c, kGraphs, item.name)              ? is_text
                                                                  : is_identifier(item.name);
    if (!fits)
      return fmt::format("has a wrong name or type in the attribute {}", in_quotes(item.name));
  }
  if (c.attributes.integer(kOpset, 0) < 1) return fmt::format("needs a positive {}", kOpset);
  for (const std::string_view type : list_in(c, kTypes)) {
    if (!type.empty() && !dtype_named(type)) {
      return fmt::format("has {} in {}, which is no dtype", in_quotes(type), kTypes);
    }
  }
  return {};
}

}  // namespace

bool has_extreme_value(const Tensor& tensor) {
  const auto is_tiny = [](double value) { return value != 0 && is_large(1 / value); };
  return any_value(tensor, is_large) || (count_of(tensor.shape) == 1 && any_value(tensor, is_tiny));
}

Definition::Definition(const Node& node)
    : name(node.at("name").text()),
      json(node.json().dump()),
      example{ids.emplace_back(name + ".example"), Basis::kSpec,
              "An example is accepted as it is, and gives its own outputs.", "The example"},
      agreement{ids.emplace_back(name + ".agreement"), Basis::kConsensus,
                "A call that the reference answers too gives the same outputs in both."},
      safety{ids.emplace_back(name + ".safety"), Basis::kSafety,
             "No model and no input causes a crash, a hang, an out-of-bounds access, a changed "
             "input or an unwritten output element."} {}

std::unique_ptr<Operation> declare(const Node& node) {
  node.allow_keys({"name"});
  if (!is_identifier(node.at("name").text().substr(kPrefix.size()))) {
    node.at("name").fail("must have letters, digits and underscores after its prefix");
  }
  return std::make_unique<Operator>(std::make_unique<const Definition>(node));
}

Operator::Operator(std::unique_ptr<const Definition> definition)
    : Operation(spec_of(*definition)), definition_(std::move(definition)) {}

Names Operator::input_names(const Case& c) const {
  Names names = list_in(c, kInputs);
  std::ranges::copy(list_in(c, kTensors), std::back_inserter(names));
  std::erase(names, "");
  return names;
}

Names Operator::output_names(const Case& c) const {
  Names names = list_in(c, kOutputs);
  std::erase(names, "");
  return names;
}

std::string Operator::beyond_limits(const Case& c) const {
  if (std::string problem = problem_with_attributes(c); !problem.empty()) return problem;
  Names names = input_names(c);
  if (names.size() != c.inputs.size() || lists(c, kTensors, "")) {
    return fmt::format("has other tensors than {} and {} name", kInputs, kTensors);
  }
  if (output_names(c).empty()) return fmt::format("names no output in {}", kOutputs);
  std::ranges::copy(output_names(c), std::back_inserter(names));
  if (names.size() > kMaxOperands) {
    return fmt::format("has more than the limit of {} inputs and outputs", kMaxOperands);
  }
  if (!std::ranges::all_of(names, is_identifier) ||
      std::set(names.begin(), names.end()).size() != names.size()) {
    return "needs a name of its own for each tensor, of letters, digits and underscores";
  }
  const auto is_odd = [](const Tensor& t) { return !is_dense(t) || is_vast(t); };
  return std::ranges::any_of(c.inputs, is_odd) ? "has a tensor that is strided or vast" : "";
}

CallPlan Operator::plan(const Case& c) const {
  CallPlan plan{.is_invalid = true};
  for (const Tensor& tensor : c.inputs) plan.work += count_of(tensor.shape);
  for (const LiteralOutcome& expected : c.expect) {
    for (const LiteralOutput& output : expected.outputs) {
      plan.output_bytes +=
          count_of(output.shape) * static_cast<int64_t>(size_of(DType::kComplex128));
    }
  }
  // A subgraph may be the body of a loop that was never meant to end.
  plan.may_be_heavy =
      c.expect.empty() && (c.attributes.find(kGraphs) || any_attribute(c, is_large) ||
                           std::ranges::any_of(c.inputs, has_extreme_value));
  return plan;
}

FeatureSet Operator::features(const Case& c, std::optional<ElementRef> /*element*/) const {
  FeatureSet set;
  Names names = list_in(c, kInputs);
  std::ranges::copy(list_in(c, kTensors), std::back_inserter(names));
  auto tensor = c.inputs.begin();
  for (size_t position = 0; position < names.size() && tensor != c.inputs.end(); ++position) {
    if (names[position].empty()) continue;
    const Bits::OfInput& own = bits().inputs[std::min(position, kPositions - 1)];
    if (tensor->empty()) set.set(own.empty);
    if (is_integer(tensor->dtype) && any_value(*tensor, is_negative)) set.set(own.negative);
    if (has_extreme_value(*tensor)) set.set(own.extreme);
    if (lists(c, kConstants, names[position])) set.set(own.constant);
    ++tensor;
  }
  set[bits().negative_attribute] = any_attribute(c, is_negative);
  set[bits().large_attribute] = any_attribute(c, is_large);
  set[bits().open_ranks] = c.attributes.text(kRanks, "") == "open";
  return set;
}

Expectation Operator::oracle(const Case& c, const Policy& /*policy*/) const {
  Expectation expectation{.errors = kEveryError, .only_safety = true};
  const Names outputs = list_in(c, kOutputs);
  Names types = list_in(c, kTypes);
  types.resize(outputs.size());
  const auto add = [&](std::string_view type) {
    // The widest real type, so that an `expect` can hold the values of an output of any.
    expectation.outputs.push_back(
        {dtype_named(type).value_or(DType::kFloat64),
         {},
         make_oracle([](int64_t, int, Acceptable& out) { out.free = true; })});
  };
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].empty()) add(types[i]);
  }
  if (expectation.outputs.empty()) add("");
  return expectation;
}

}  // namespace tensorvet::onnx
