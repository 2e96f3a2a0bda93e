#include "ops/declared/operation.hpp"

#include <fmt/format.h>

#include "core/files/json.hpp"
#include "core/text.hpp"

namespace tensorvet::declared {
namespace {

constexpr int kSearchDraws = 20'000;
constexpr int kAmbiguityDraws = 200;
/// Attention is quadratic in an axis that its shapes have only once. A time limit allows for this
/// share of that, since it allows so much for each step that few kernels come near.
constexpr int64_t kQuadraticShare = 64;

Operation::Spec spec_of(const Definition& definition) {
  Operation::Spec spec = definition.bits.spec();
  spec.declaration = definition.json;
  return spec;
}

DType dtype_in(const Case& c, const Declaration& declaration, const Operand& output) {
  for (size_t i = 0; output.in_place && i < c.inputs.size(); ++i) {
    if (declaration.inputs[i].name == output.name) return c.inputs[i].dtype;
  }
  return dtype_of_output(output, [&](size_t i) { return c.inputs[i].dtype; });
}

/// With extents of up to `bits` bits.
Outline any_outline(const Declaration& declaration, Choices& choices, int64_t bits) {
  Outline outline(declaration);
  for (size_t i = 0; i < declaration.axes.size(); ++i) {
    const Axis& axis = declaration.axes[i];
    outline.variables[i] =
        axis.fit(axis.least() + choices.between(0, (int64_t{1} << choices.between(0, bits)) - 1));
  }
  for (size_t i = 0; i < declaration.attributes.size(); ++i) {
    outline.set_attribute(i, choices.below(declaration.attributes[i].values.size()));
  }
  return outline;
}

/// A small call in which every input that has bounds has elements too.
Outline find_smallest(const Node& node, const Declaration& declaration) {
  SeededChoices choices(0);
  std::optional<int64_t> too_large;
  for (int i = 0; i < kSearchDraws; ++i) {
    Outline outline =
        i == 0 ? Outline(declaration) : any_outline(declaration, choices, 1 + i / 1000);
    const std::optional<Outline::Size> size = outline.size();
    const auto is_idle = [&](const Operand& input) {
      return input.is_bounded() && count_of(shape_of(input, outline.variables).value()) == 0;
    };
    if (!size || std::ranges::any_of(declaration.inputs, is_idle)) continue;
    if (size->bytes <= kMaxCallBytes) return outline;
    too_large = std::min(too_large.value_or(INT64_MAX), size->bytes);
  }
  if (too_large) {
    node.fail(fmt::format("has no call of less than {} bytes, which is past the limit of {} MiB",
                          *too_large, kMaxCallBytes >> 20));
  }
  node.fail(
      "has axes that cannot be met: in every call an extent is negative or divides by 0, or "
      "an input has no value within its bounds");
}

/// A kernel sees only shapes, so they must settle all that the declaration derives from the axes.
void require_settled_axes(const Node& node, const Declaration& declaration) {
  SeededChoices choices(1);
  for (int i = 0; i < kAmbiguityDraws; ++i) {
    const Outline outline = any_outline(declaration, choices, 3);
    if (!outline.size()) continue;
    Case c;
    for (size_t k = 0; k < declaration.attributes.size(); ++k) {
      const std::vector<Attribute>& values = declaration.attributes[k].values;
      c.attributes.put(
          *std::ranges::find(values, outline.variables[kMaxAxes + k], &Attribute::integer));
    }
    for (const Operand& input : declaration.inputs) {
      c.inputs.push_back(describe(input.dtypes[0], shape_of(input, outline.variables).value()));
    }
    const Variables found = bind_shapes(declaration, c).variables;
    for (const Operand& output : declaration.outputs) {
      if (shape_of(output, found) == shape_of(output, outline.variables)) continue;
      node.fail(
          fmt::format("has inputs whose shapes do not settle the shape of {}: with {} of shape "
                      "{}, it may be {} or another",
                      output.name, declaration.inputs[0].name, to_text(c.inputs[0].shape),
                      to_text(shape_of(output, outline.variables).value())));
    }
  }
}

}  // namespace

Definition::Definition(const Node& node)
    : json(node.json().dump()), declaration(read_declaration(node)) {}

std::unique_ptr<Operation> declare(const Node& node) {
  std::unique_ptr<const Definition> definition;
  try {
    definition = std::make_unique<const Definition>(node);
  } catch (const std::length_error&) {
    node.fail(
        fmt::format("has so many inputs, dtypes and values that it is past the limit of {} "
                    "features",
                    FeatureSet().size()));
  }
  Outline smallest = find_smallest(node, definition->declaration);
  require_settled_axes(node, definition->declaration);
  return std::make_unique<Declared>(std::move(definition), std::move(smallest));
}

Declared::Declared(std::unique_ptr<const Definition> definition, Outline smallest)
    : Operation(spec_of(*definition)),
      definition_(std::move(definition)),
      declaration_(definition_->declaration),
      bits_(definition_->bits),
      smallest_(std::move(smallest)),
      breaches_(breaches_of(declaration_)) {}

std::string Declared::beyond_limits(const Case& c) const {
  for (const Tensor& tensor : c.inputs) {
    if (storage_bytes(tensor) > kMaxSpanBytes) {
      return fmt::format("spans more than the limit of {} GiB", kMaxSpanBytes >> 30);
    }
  }
  for (const size_t input : spec().in_place) {
    if (!may_overlap(c.inputs[input])) continue;
    return fmt::format("updates {}, whose elements may share memory", spec().inputs[input]);
  }
  const Binding binding = bind_shapes(declaration_, c);
  for (const Operand& output : declaration_.outputs) {
    const std::optional<Dims> shape = shape_of(output, binding.variables);
    if (!binding.is_valid() || checked_count(shape.value()).value_or(INT64_MAX) <= kMaxElements)
      continue;
    return fmt::format("has an output of more than the limit of {} elements", kMaxElements);
  }
  return {};
}

CallPlan Declared::plan(const Case& c) const {
  const Binding binding = bind_call(declaration_, c);
  CallPlan plan{.is_invalid = !binding.is_valid()};
  for (const Tensor& tensor : c.inputs) plan.work += count_of(tensor.shape);
  for (const Operand& output : declaration_.outputs) {
    const std::optional<Dims> shape = shape_of(output, binding.variables);
    const int64_t count = std::min(shape ? checked_count(*shape).value_or(0) : 0, kMaxElements);
    // A reference may give it in a wider type.
    const DType widest =
        count <= Reference::kMaxElements ? DType::kComplex128 : dtype_in(c, declaration_, output);
    plan.output_bytes += count * static_cast<int64_t>(size_of(widest));
    plan.work += count;
  }
  plan.work = std::max(plan.work, product_of_axes(declaration_, binding.variables));
  const std::span<const int64_t> extents = std::span(binding.variables).first(kMaxAxes);
  plan.possible_work = std::min<int64_t>(plan.work, 1 << 30) *
                       (std::min<int64_t>(std::ranges::max(extents), 1 << 30) / kQuadraticShare);
  return plan;
}

FeatureSet Declared::features(const Case& c, std::optional<ElementRef> /*element*/) const {
  return bits_.of(c, bind_call(declaration_, c));
}

Expectation Declared::oracle(const Case& c, const Policy& policy) const {
  const Binding binding = bind_call(declaration_, c);
  Expectation expectation;
  std::vector<std::optional<Tolerance>> tolerances;
  for (const Operand& output : declaration_.outputs) {
    expectation.outputs.push_back(
        {dtype_in(c, declaration_, output), shape_of(output, binding.variables).value_or(Dims())});
    tolerances.push_back(output.tolerance);
  }
  if (binding.is_valid()) {
    compare_with_reference(expectation.outputs, c, policy, tolerances);
  } else {
    expectation.errors = kEveryError;
    expectation.only_safety = true;
    expectation.reason = bits_.reason_for(binding.breaches[0]);
  }
  return expectation;
}

}  // namespace tensorvet::declared
