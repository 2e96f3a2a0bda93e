#include "ops/declared/declaration.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/files/case_file.hpp"
#include "core/files/json.hpp"

namespace tensorvet::declared {
namespace {

constexpr size_t kMaxNameLength = 64;
constexpr size_t kMaxListLength = 64;

template <class Item>
std::optional<size_t> index_named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? std::nullopt : std::optional<size_t>(found - items.begin());
}

void require_at_most(const Node& node, size_t count, size_t limit, std::string_view what) {
  if (count > limit) node.fail(fmt::format("has {} {}, past the limit of {}", count, what, limit));
}

void require_name(const Node& node, std::string_view verb, const std::string& name) {
  if (is_identifier(name) && name.size() <= kMaxNameLength) return;
  node.fail(
      fmt::format("{} {}, but a name has up to {} letters, digits and underscores, and starts "
                  "with no digit",
                  verb, in_quotes(name), kMaxNameLength));
}

std::vector<std::string_view> dtype_names() {
  std::vector<std::string_view> names(kValueDTypes);
  for (size_t i = 0; i < names.size(); ++i) names[i] = name_of(static_cast<DType>(i));
  return names;
}

bool has_float(const Json& json) {
  return json.is_array() ? std::any_of(json.begin(), json.end(), has_float)
                         : json.is_number_float();
}

class Reader {
 public:
  Declaration read(const Node& node) && {
    node.allow_keys({"name", "note", "inputs", "attributes", "outputs", "axes"});
    result_.name = node.at("name").text();
    require_name(node.at("name"), "is", result_.name);
    if (const auto note = node.find("note")) note->text();
    if (const auto attributes = node.find("attributes")) read_attributes(*attributes);
    read_inputs(node.at("inputs"));
    if (const auto axes = node.find("axes")) read_axes(*axes);
    if (const auto outputs = node.find("outputs")) read_outputs(*outputs);
    std::ranges::copy_if(result_.inputs, std::back_inserter(result_.outputs), &Operand::in_place);
    if (result_.outputs.empty()) node.fail(R"(needs "outputs", or an input that is "in_place")");
    return std::move(result_);
  }

 private:
  void read_attributes(const Node& node) {
    if (!node.json().is_object()) node.fail("must be an object");
    require_at_most(node, node.json().size(), kMaxAttributes, "attributes");
    for (const auto& item : node.json().items()) {
      require_name(node, "has the key", item.key());
      names_.insert(item.key());
      const Node values = node.at(item.key());
      if (values.size() == 0) values.fail("is empty, but must list the values that it may take");
      require_at_most(values, values.size(), kMaxAttributeValues, "values");
      DeclaredAttribute attribute{.name = item.key(), .is_real = has_float(values.json())};
      for (size_t i = 0; i < values.size(); ++i) {
        const Node place = values.item(i);
        Attribute value = read_attribute(place, item.key(), attribute.is_real);
        if (place.json().is_array()) {
          require_at_most(place, place.size(), kMaxListLength, "entries");
          for (size_t k = 0; k < place.size(); ++k) place.item(k).number();
        }
        if (std::ranges::count(attribute.values, value) != 0)
          place.fail("repeats an earlier value");
        attribute.values.push_back(std::move(value));
      }
      result_.attributes.push_back(std::move(attribute));
    }
  }

  void read_inputs(const Node& node) {
    if (node.size() == 0) node.fail("is empty, but an operation needs an input");
    require_at_most(node, node.size(), kMaxInputs, "inputs");
    for (size_t i = 0; i < node.size(); ++i) {
      node.item(i).allow_keys(
          {"name", "dtype", "shape", "from", "below", "unique", "in_place", "rtol", "atol"});
      result_.inputs.push_back(read_operand(node.item(i), /*is_input=*/true));
    }
    // A bound may name an axis of a later input.
    for (size_t i = 0; i < node.size(); ++i) read_values(node.item(i), result_.inputs[i]);
  }

  void read_outputs(const Node& node) {
    require_at_most(node, node.size(), kMaxOutputs, "outputs");
    for (size_t i = 0; i < node.size(); ++i) {
      node.item(i).allow_keys({"name", "dtype", "shape", "rtol", "atol"});
      result_.outputs.push_back(read_operand(node.item(i), /*is_input=*/false));
      if (!result_.outputs.back().has_dtype_choice()) continue;
      node.item(i).at("dtype").fail("lists several, but an output has one dtype, or an input's");
    }
  }

  Operand read_operand(const Node& node, bool is_input) {
    const Node name = node.at("name");
    Operand operand{name.text()};
    require_name(name, "is", operand.name);
    if (!names_.insert(operand.name).second) {
      name.fail(
          fmt::format("is {}, as is another tensor's or an attribute's", in_quotes(operand.name)));
    }
    read_dtypes(node.at("dtype"), operand);
    const Node shape = node.at("shape");
    require_at_most(shape, shape.size(), kMaxDeclaredRank, "axes");
    for (size_t i = 0; i < shape.size(); ++i) {
      operand.shape.push_back(read_expression(shape.item(i), shape, is_input, 0));
    }
    if (const auto in_place = node.find("in_place")) operand.in_place = in_place->boolean();
    for (const auto& [key, field] :
         {std::pair("atol", &Tolerance::atol), {"rtol", &Tolerance::rtol}}) {
      const std::optional<Node> given = node.find(key);
      if (!given) continue;
      if (is_input && !operand.in_place)
        given->fail(R"(is for an output, or goes with "in_place")");
      if (given->number() < 0) given->fail("must not be negative");
      operand.tolerance = operand.tolerance.value_or(Tolerance());
      (*operand.tolerance).*field = given->number();
    }
    return operand;
  }

  void read_dtypes(const Node& node, Operand& operand) const {
    const std::vector<std::string_view> names = dtype_names();
    if (node.json().is_array()) {
      if (node.size() == 0) node.fail("is empty");
      for (size_t i = 0; i < node.size(); ++i) {
        const auto dtype = static_cast<DType>(node.item(i).choice(names));
        if (std::ranges::count(operand.dtypes, dtype) != 0)
          node.item(i).fail("repeats an earlier one");
        operand.dtypes.push_back(dtype);
      }
    } else if (std::ranges::count(names, node.text()) != 0) {
      operand.dtypes = {static_cast<DType>(node.choice(names))};
    } else if (const auto other = index_named(result_.inputs, node.text())) {
      operand.dtype_of = result_.inputs[*other].dtype_of.value_or(*other);
      operand.dtypes = result_.inputs[*other].dtypes;
    } else {
      node.fail(fmt::format("is {}, but must be the name of an earlier input, or one of {}",
                            in_quotes(node.text()), fmt::join(names, ", ")));
    }
  }

  /// A wrong name is reported at `whole`.
  Expression read_expression(const Node& node, const Node& whole, bool adds_axes, int64_t lowest) {
    if (node.json().is_number()) return Expression(node.integer(lowest));
    if (!node.json().is_string()) node.fail("must be an integer, or an expression in a string");
    std::string problem;
    const auto variable = [&](std::string_view name) {
      return find_variable(name, adds_axes, problem);
    };
    std::optional<Expression> expression;
    try {
      expression.emplace(node.text(), variable);
    } catch (const SetupError& error) {
      node.fail(error.what());
    }
    if (!problem.empty()) whole.fail(problem);
    return std::move(*expression);
  }

  size_t find_variable(std::string_view name, bool adds_axes, std::string& problem) {
    if (const auto attribute = index_named(result_.attributes, name)) {
      if (std::ranges::any_of(result_.attributes[*attribute].values,
                              [](const Attribute& value) { return value.text.has_value(); })) {
        problem = fmt::format("names the attribute {}, whose values are not all integers",
                              in_quotes(name));
      }
      return kMaxAxes + *attribute;
    }
    if (const auto axis = index_named(result_.axes, name)) return *axis;
    if (adds_axes && result_.axes.size() < kMaxAxes) {
      result_.axes.push_back({std::string(name)});
      return result_.axes.size() - 1;
    }
    problem = fmt::format(
        "names the axis {}, which {}", in_quotes(name),
        adds_axes ? fmt::format("is past the limit of {} axes", kMaxAxes) : "no input has");
    return 0;
  }

  void read_values(const Node& node, Operand& input) {
    for (const auto& [key, field] :
         {std::pair("from", &Operand::from), {"below", &Operand::below}}) {
      const std::optional<Node> given = node.find(key);
      if (!given) continue;
      if (std::ranges::any_of(input.dtypes, is_complex))
        given->fail("cannot bound a complex number");
      input.*field = given->json().is_number()
                         ? Bound{.number = given->number()}
                         : Bound{read_expression(*given, *given, false, INT64_MIN)};
    }
    const std::optional<Node> unique = node.find("unique");
    input.unique = unique && unique->boolean();
    if (input.unique &&
        !(input.from && input.below && std::ranges::all_of(input.dtypes, is_integer))) {
      unique->fail(R"(is for integers that have "from" and "below")");
    }
  }

  void read_axes(const Node& node) {
    if (!node.json().is_object()) node.fail("must be an object");
    for (const auto& item : node.json().items()) {
      const std::optional<size_t> index = index_named(result_.axes, item.key());
      if (!index)
        node.fail(fmt::format("names the axis {}, which no input has", in_quotes(item.key())));
      read_axis(node.at(item.key()), result_.axes[*index]);
    }
  }

  static void read_axis(const Node& node, Axis& axis) {
    node.allow_keys({"min", "max", "multiple_of", "also"});
    if (const auto step = node.find("multiple_of")) axis.step = step->integer(1, Axis::kUnbounded);
    if (const auto min = node.find("min")) axis.min = min->integer(0, Axis::kUnbounded);
    if (const auto max = node.find("max")) axis.max = std::min(max->integer(0), Axis::kUnbounded);
    axis.min = (axis.min + axis.step - 1) / axis.step * axis.step;
    axis.max = axis.max / axis.step * axis.step;
    if (axis.min > axis.max) node.fail("cannot be met: no extent is within its limits");
    const std::optional<Node> also = node.find("also");
    if (also) require_at_most(*also, also->size(), kMaxListLength, "extents");
    for (size_t i = 0; also && i < also->size(); ++i) {
      if (axis.admits(axis.also.emplace_back(also->item(i).integer(0)))) continue;
      also->item(i).fail(fmt::format("is {}, which the limits of the axis rule out", axis.also[i]));
    }
  }

  Declaration result_;
  /// Of the tensors and the attributes.
  std::set<std::string> names_;
};

}  // namespace

double Bound::value(const Variables& variables) const {
  if (!expression) return number;
  const std::optional<int64_t> whole = expression->value(variables);
  return whole ? static_cast<double>(*whole) : std::nan("");
}

Declaration read_declaration(const Node& node) { return Reader().read(node); }

}  // namespace tensorvet::declared
