#include "core/operation.hpp"

#include "core/examples.hpp"

namespace tensorvet {

Operation::Operation(Spec spec) : spec_(std::move(spec)) {
  for (size_t i = 0; i < spec_.features.size(); ++i) {
    sizes_.set(i, spec_.features[i].role == Feature::Role::kSize);
    triggers_.set(i, spec_.features[i].role == Feature::Role::kTrigger || sizes_[i]);
  }
}

FeatureSet Operation::features_about(Feature::Aspect aspect) const {
  FeatureSet set;
  for (size_t i = 0; i < spec_.features.size(); ++i) set[i] = spec_.features[i].aspect == aspect;
  return set;
}

const Rule& Operation::rule_for(const FeatureSet& features) const {
  for (size_t i = 0; i < spec_.features.size(); ++i) {
    if (features[i] && spec_.features[i].rule) return *spec_.features[i].rule;
  }
  return *spec_.plain_rules.front();
}

std::vector<std::string> Operation::names_of(const FeatureSet& features) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < spec_.features.size(); ++i) {
    if (features[i]) names.push_back(spec_.features[i].name);
  }
  return names;
}

std::optional<size_t> Operation::feature_named(std::string_view name) const {
  for (size_t i = 0; i < spec_.features.size(); ++i) {
    if (spec_.features[i].name == name) return i;
  }
  return std::nullopt;
}

std::vector<std::string_view> input_names(const Case& c) {
  const Operation::Spec& spec = c.op->spec();
  return spec.from_examples ? c.op->part<FromExamples>().input_names(c) : spec.inputs;
}

std::vector<std::string_view> output_names(const Case& c) {
  const Operation::Spec& spec = c.op->spec();
  return spec.from_examples ? c.op->part<FromExamples>().output_names(c) : spec.outputs;
}

std::vector<AttributeSpec> attribute_specs(const Case& c) {
  std::vector<AttributeSpec> specs = c.op->spec().attributes;
  std::erase_if(specs, [&](const AttributeSpec& spec) { return !c.attributes.find(spec.name); });
  for (const Attribute& item : c.attributes.items()) {
    if (c.op->spec().from_examples) specs.push_back({item.name, AttributeSpec::Type::kAny});
  }
  return specs;
}

const Operation* operation_named(Operations operations, std::string_view name) {
  for (const Operation* op : operations) {
    if (op->name() == name) return op;
  }
  return nullptr;
}

const Rule* rule_named(Operations operations, std::string_view id) {
  for (const Operation* op : operations) {
    for (const Rule* rule : op->spec().rules) {
      if (rule->id == id) return rule;
    }
  }
  return nullptr;
}

}  // namespace tensorvet
