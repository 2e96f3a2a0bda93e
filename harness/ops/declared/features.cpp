#include "ops/declared/features.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace tensorvet::declared {
namespace {

/// An extent above this has left the first vector, warp or unrolled round.
constexpr int64_t kMany = 32;

/// A list of values in a plug-in's declaration is split at commas, so none may have one.
std::string word_for(const Attribute& value) {
  if (value.form == Attribute::Form::kBoolean) return value.integer != 0 ? "true" : "false";
  if (!value.text) return std::to_string(value.integer);
  if (value.form == Attribute::Form::kPlain || value.numbers.empty() ||
      !value.text->starts_with('['))
    return *value.text;
  return fmt::to_string(fmt::join(value.numbers, "x"));
}

size_t main_input_of(const std::vector<Operand>& inputs) {
  const auto merit = [](const Operand& input) {
    return std::pair(is_float(input.dtypes[0]), input.has_dtype_choice());
  };
  return static_cast<size_t>(std::ranges::max_element(inputs, {}, merit) - inputs.begin());
}

}  // namespace

Rule Features::rule(std::string_view name, Basis basis, std::string_view text) {
  return {texts_.emplace_back(fmt::format("{}.{}", declaration_.name, name)), basis, text,
          basis == Basis::kSpec ? "The declaration" : ""};
}

size_t Features::breach(const std::string& what, std::string reason) {
  const size_t bit = list.extreme("invalid=" + what, &invalid_);
  breaches.set(bit);
  reasons_[bit] = std::move(reason);
  return bit;
}

void Features::add_breaches(const Operand& input, OfInput& bits) {
  const std::string& name = input.name;
  bits.wrong_rank =
      breach(name + ".rank", fmt::format("{} with another rank than {}", name, input.shape.size()));
  bits.wrong_dtype = breach(name + ".dtype", fmt::format("{} with a wrong dtype", name));
  bits.wrong_value = breach(name + ".values", fmt::format("{} with a value {}outside its bounds",
                                                          name, input.unique ? "twice, or " : ""));
  bits.wrong_extent = list.items().size();
  for (size_t i = 0; i < input.shape.size(); ++i) {
    breach(fmt::format("{}.shape[{}]", name, i),
           fmt::format("{} with a shape[{}] that is not {}", name, i, input.shape[i].text()));
  }
}

size_t Features::add_choice(const std::string& key, const std::vector<std::string>& values,
                            Feature::Aspect aspect) {
  const size_t first = list.items().size();
  for (const std::string& value : values) {
    const bool plain = &value == values.data();
    list.add({fmt::format("{}={}", key, value),
              plain ? Feature::Role::kPlain : Feature::Role::kTrigger, nullptr, aspect});
  }
  return first;
}

Features::Features(const Declaration& declaration)
    : main_input(main_input_of(declaration.inputs)),
      declaration_(declaration),
      result_(
          rule("result", Basis::kSpec,
               "A valid call is accepted, and each output has its declared shape and dtype, and "
               "the reference's values.")),
      strides_(rule("strides", Basis::kSpec,
                    "The result does not depend on how the inputs lie in memory.")),
      empty_(rule("empty", Basis::kSpec,
                  "A call with an empty axis is valid, unless that axis has a minimum.")),
      invalid_(rule("invalid", Basis::kSafety,
                    "A call outside the declaration may be refused, and must be safe.")),
      safety_(rule("safety", Basis::kSafety,
                   "No input causes a crash, a hang, a leak, an out-of-bounds access, a changed "
                   "input or an unwritten output element.")) {
  wrong_attribute_ = breach("attribute", "an attribute with an undeclared value");
  wrong_axis_ = breach("axis", "an axis outside its limits");
  for (const Operand& input : declaration.inputs) {
    inputs.push_back({{list, input.name, {&strides_, &strides_, &strides_, &strides_}}});
  }
  for (size_t i = 0; i < inputs.size(); ++i) add_breaches(declaration.inputs[i], inputs[i]);
  for (const Axis& axis : declaration.axes) {
    const std::string key = fmt::format("axis.{}=", axis.name);
    axes.push_back({list.extreme(key + "empty", &empty_), list.plain(key + "least"),
                    list.size(key + "more"), list.extreme_size(key + "many")});
  }
  large_values = list.extreme("values=large");
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Operand& input = declaration.inputs[i];
    if (!input.has_dtype_choice()) continue;
    std::vector<std::string> names(input.dtypes.size());
    std::ranges::transform(input.dtypes, names.begin(),
                           [](DType t) { return std::string(name_of(t)); });
    inputs[i].dtypes = add_choice(input.name + ".dtype", names, Feature::Aspect::kType);
  }
  for (const DeclaredAttribute& attribute : declaration.attributes) {
    constexpr std::string_view kTaken[] = {"dtype",    "strided", "strides", "valid",
                                           "reversed", "invalid", "values",  "precision"};
    const bool taken = std::ranges::count(kTaken, attribute.name) != 0;
    const std::string& key = texts_.emplace_back((taken ? "attribute." : "") + attribute.name);
    std::vector<std::string> words(attribute.values.size());
    std::ranges::transform(attribute.values, words.begin(), word_for);
    attributes.push_back(add_choice(key, words, Feature::Aspect::kBranch));
    limitable_.push_back(key);
  }
  dtype = list.dtypes("dtype", DType::kBool, DType::kComplex128);
  const auto pair = [&](const char* one, const char* other, const Rule* exercised = nullptr) {
    const size_t first = list.descriptive(one, exercised);
    list.descriptive(other);
    return first;
  };
  dense = pair("strided=no", "strided=yes");
  canonical = pair("strides=canonical", "strides=other");
  forward = pair("reversed=no", "reversed=yes");
  valid = pair("valid=yes", "valid=no", &result_);
}

size_t Features::bit_of(const Breach& breach) const {
  const OfInput& input = inputs[breach.input];
  const size_t bits[] = {wrong_attribute_,
                         wrong_axis_,
                         input.wrong_rank,
                         input.wrong_dtype,
                         input.wrong_extent + breach.dimension,
                         input.wrong_value};
  return bits[static_cast<size_t>(breach.type)];
}

FeatureSet Features::of(const Case& c, const Binding& binding) const {
  FeatureSet set;
  for (const Breach& breach : binding.breaches) set[bit_of(breach)] = true;
  bool strided = false;
  bool custom = false;
  bool reversed = false;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& tensor = c.inputs[i];
    strided |= inputs[i].storage.mark(tensor, set);
    custom |= !has_canonical_strides(tensor);
    reversed |= set[inputs[i].storage.negative];
    if (is_float(component_of(tensor.dtype)) && largest_magnitude(tensor) > kLargeValue) {
      set[large_values] = true;
    }
    const std::vector<DType>& dtypes = declaration_.inputs[i].dtypes;
    const auto own = std::ranges::find(dtypes, tensor.dtype);
    if (inputs[i].dtypes && own != dtypes.end())
      set[*inputs[i].dtypes + (own - dtypes.begin())] = true;
  }
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t extent = binding.variables[i];
    const int64_t least = declaration_.axes[i].least();
    set[extent == 0 ? axes[i].empty : extent <= least ? axes[i].least : axes[i].several] = true;
    set[axes[i].many] = extent > std::max(least, kMany);
  }
  for (size_t i = 0; i < attributes.size(); ++i) {
    const std::vector<Attribute>& values = declaration_.attributes[i].values;
    const auto own = std::ranges::find(values, attribute_in(c, declaration_.attributes[i]));
    if (own != values.end()) set[attributes[i] + (own - values.begin())] = true;
  }
  set[dtype + static_cast<size_t>(c.inputs[main_input].dtype)] = true;
  set[dense + (strided ? 1 : 0)] = true;
  set[canonical + (custom ? 1 : 0)] = true;
  set[forward + (reversed ? 1 : 0)] = true;
  set[valid + (binding.is_valid() ? 0 : 1)] = true;
  return set;
}

Operation::Spec Features::spec() const {
  Operation::Spec spec{.name = declaration_.name,
                       .outputs = {},
                       .rules = {&result_, &strides_, &empty_, &invalid_, &safety_},
                       .safety = &safety_,
                       .features = list.items(),
                       .plain_rules = {&result_},
                       .keys = {limitable_, {"valid=no"}}};
  for (const Operand& input : declaration_.inputs) {
    if (input.in_place) spec.in_place.push_back(spec.inputs.size());
    spec.inputs.push_back(input.name);
  }
  for (const Operand& output : declaration_.outputs) spec.outputs.push_back(output.name);
  for (const DeclaredAttribute& attribute : declaration_.attributes) {
    using enum AttributeSpec::Type;
    spec.attributes.push_back({attribute.name, attribute.is_real ? kReal : kAny});
    spec.always_given.put(attribute.values[0]);
  }
  return spec;
}

}  // namespace tensorvet::declared
