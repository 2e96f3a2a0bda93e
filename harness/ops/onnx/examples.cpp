#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "ops/onnx/operation.hpp"

namespace tensorvet::onnx {
namespace {

ExampleCall::TypeGroup read_type_group(const Node& node) {
  Names names(kValueDTypes);
  for (size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<DType>(i));
  ExampleCall::TypeGroup group{node.at("names").texts()};
  const Node dtypes = node.at("dtypes");
  for (size_t i = 0; i < dtypes.size(); ++i) {
    group.dtypes.push_back(static_cast<DType>(dtypes.item(i).choice(names)));
  }
  return group;
}

std::vector<Attribute> read_choices(const Node& node) {
  std::vector<Attribute> choices;
  for (const auto& item : node.json().items()) {
    const Node values = node.at(item.key());
    for (size_t i = 0; i < values.size(); ++i) {
      choices.push_back(read_attribute(values.item(i), item.key(), false));
    }
  }
  return choices;
}

}  // namespace

std::vector<ExampleCall> read_examples(const Node& document, Registry& registry) {
  const std::vector<const Operation*> operations = registry.scope_of(document);
  const Node list = document.at("examples");
  std::vector<ExampleCall> examples;
  for (size_t i = 0; i < list.size(); ++i) {
    const Node node = list.item(i);
    ExampleCall& example =
        examples.emplace_back(ExampleCall{read_case(node.at("case"), operations)});
    const Operation& op = *example.c.op;
    if (!example.c.expect.empty()) example.c.rules = {std::string(op.spec().plain_rules[0]->id)};
    for (size_t k = 0; k < node.at("versions").size(); ++k) {
      const Node version = node.at("versions").item(k);
      example.versions.push_back(
          {read_attribute(version.at("opset"), kOpset, false), version.at("same").boolean()});
    }
    for (size_t k = 0; k < node.at("types").size(); ++k) {
      example.types.push_back(read_type_group(node.at("types").item(k)));
    }
    example.optional = node.at("optional").texts();
    example.choices = read_choices(document.at("choices").at(op.name()));
    example.may_be_refused = node.at("may_be_refused").boolean();
  }
  return examples;
}

}  // namespace tensorvet::onnx
