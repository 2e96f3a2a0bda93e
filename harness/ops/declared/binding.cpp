#include "ops/declared/binding.hpp"

#include <bit>
#include <cmath>

#include "ops/common/features.hpp"

namespace tensorvet::declared {
namespace {

/// Finds extents for the axes that stand only inside expressions, as `half` does in `2 * half`.
class Solver {
 public:
  struct Equation {
    const Expression* expression;
    int64_t extent;
    Breach breach;
  };

  Solver(const Declaration& declaration, std::span<const Equation> equations, Variables& variables)
      : declaration_(declaration), equations_(equations), variables_(variables) {}

  /// `known` are the variables that have their values. Returns whether all equations then hold.
  bool solve(VariableSet known) {
    const Equation* open = nullptr;
    const auto unknown = [&](const Equation& e) { return e.expression->variables() & ~known; };
    for (const Equation& equation : equations_) {
      if (unknown(equation) == 0) {
        if (equation.expression->value(variables_) != equation.extent) return false;
      } else if (!open || std::popcount(unknown(equation)) < std::popcount(unknown(*open))) {
        open = &equation;
      }
    }
    if (!open) return true;
    const auto index = static_cast<size_t>(std::countr_zero(unknown(*open)));
    const Axis& axis = declaration_.axes[index];
    const bool alone = std::has_single_bit(unknown(*open));
    int64_t extent = alone ? first_candidate(*open, index) : axis.min;
    for (int64_t tries = alone ? kTriesAlone : kTriesAmongOthers; tries > 0; --tries) {
      if (extent > axis.max || --budget_ < 0) break;
      variables_[index] = extent;
      if (solve(known | 1U << index)) return true;
      extent += axis.step;
    }
    return false;
  }

 private:
  /// Several extents give one quotient.
  static constexpr int64_t kTriesAlone = 256;
  static constexpr int64_t kTriesAmongOthers = 4096;

  /// By bisection, since an extent rises or falls with each of its axes.
  int64_t first_candidate(const Equation& equation, size_t index) {
    const Axis& axis = declaration_.axes[index];
    const auto at = [&](int64_t steps) {
      variables_[index] = axis.min + steps * axis.step;
      return equation.expression->value(variables_);
    };
    const int64_t first = at(0) ? 0 : 1;
    const bool rises = at(first) <= equation.extent;
    const auto falls_short = [&](int64_t steps) {
      const std::optional<int64_t> value = at(steps);
      return value && (rises ? *value < equation.extent : *value > equation.extent);
    };
    int64_t low = first;
    int64_t high = first;
    for (const int64_t last = (axis.max - axis.min) / axis.step;
         high < last && falls_short(high);) {
      low = high + 1;
      high = std::min(2 * high + 1, last);
    }
    while (low < high) {
      const int64_t middle = low + (high - low) / 2;
      falls_short(middle) ? low = middle + 1 : high = middle;
    }
    return axis.min + low * axis.step;
  }

  const Declaration& declaration_;
  std::span<const Equation> equations_;
  Variables& variables_;
  int64_t budget_ = 1 << 16;
};

void bind_axes(const Declaration& declaration, const Case& c, Binding& binding) {
  VariableSet known = ~((1U << declaration.axes.size()) - 1);
  std::vector<Solver::Equation> equations;
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const std::vector<Expression>& shape = declaration.inputs[i].shape;
    if (c.inputs[i].rank() != shape.size()) {
      binding.breaches.push_back({Breach::Type::kRank, i});
      continue;
    }
    for (size_t k = 0; k < shape.size(); ++k) {
      const int64_t extent = c.inputs[i].shape[k];
      const Breach breach{Breach::Type::kExtent, i, k};
      const std::optional<size_t> lone = shape[k].lone_variable();
      if (!lone) {
        equations.push_back({&shape[k], extent, breach});
      } else if ((known >> *lone & 1U) == 0) {
        binding.variables[*lone] = extent;
        known |= 1U << *lone;
      } else if (binding.variables[*lone] != extent) {
        binding.breaches.push_back(breach);
      }
    }
  }
  // An equation is to blame if it cannot hold together with those before it.
  const auto holds = [&](size_t count) {
    for (size_t i = 0; i < declaration.axes.size(); ++i) {
      if ((known >> i & 1U) == 0) binding.variables[i] = declaration.axes[i].least();
    }
    return Solver(declaration, std::span(equations).first(count), binding.variables).solve(known);
  };
  if (holds(equations.size())) return;
  for (size_t i = 0; i < equations.size();) {
    if (holds(i + 1)) {
      ++i;
      continue;
    }
    binding.breaches.push_back(equations[i].breach);
    equations.erase(equations.begin() + static_cast<ptrdiff_t>(i));
  }
  holds(equations.size());
}

bool has_right_values(const Operand& input, const Tensor& tensor, const Variables& variables) {
  if (!input.is_bounded() || tensor.empty()) return true;
  const double from = input.from ? input.from->value(variables) : -HUGE_VAL;
  const double below = input.below ? input.below->value(variables) : HUGE_VAL;
  const auto is_within = [&](double value) { return value >= from && value < below; };
  bool within = true;
  if (tensor.storage == Tensor::Storage::kRandom) {
    for (const int level : {0, 255}) {
      within &= is_within(narrowed(tensor.dtype, tensor.random.value_of(level)));
    }
  } else if (tensor.storage == Tensor::Storage::kFill ||
             count_of(tensor.shape) > Reference::kMaxElements) {
    for (int64_t at = 0; at < std::ssize(tensor.data) / static_cast<int64_t>(size_of(tensor.dtype));
         ++at) {
      within &= is_within(tensor.at<double>(at));
    }
  } else {
    for_each_element(tensor, [&](int64_t at) { within &= is_within(tensor.at<double>(at)); });
  }
  return within && !(input.unique && has_repeats(tensor));
}

bool meets_limits(const Declaration& declaration, const Variables& variables) {
  for (size_t i = 0; i < declaration.axes.size(); ++i) {
    if (!declaration.axes[i].admits(variables[i])) return false;
  }
  return std::ranges::all_of(declaration.outputs, [&](const Operand& output) {
    return std::ranges::all_of(
        output.shape, [&](const Expression& extent) { return extent.value(variables) >= 0; });
  });
}

}  // namespace

const Attribute& attribute_in(const Case& c, const DeclaredAttribute& attribute) {
  const Attribute* const own = c.attributes.find(attribute.name);
  return own ? *own : attribute.values[0];
}

std::optional<Dims> shape_of(const Operand& operand, const Variables& variables) {
  Dims shape(operand.shape.size());
  for (size_t i = 0; i < shape.size(); ++i) {
    shape[i] = operand.shape[i].value(variables).value_or(-1);
    if (shape[i] < 0) return std::nullopt;
  }
  return shape;
}

bool may_overlap(const Tensor& tensor) {
  if (is_dense(tensor)) return false;
  const Tensor ordered = in_memory_order(tensor);
  int64_t span = 1;
  for (size_t axis = ordered.rank(); axis-- > 0;) {
    if (ordered.shape[axis] == 1) continue;
    if (std::abs(ordered.strides[axis]) < span) return true;
    span += std::abs(ordered.strides[axis]) * (ordered.shape[axis] - 1);
  }
  return false;
}

bool has_repeats(const Tensor& tensor) {
  const int64_t count = count_of(tensor.shape);
  // Seeded data has 256 levels, and a fill has one.
  if (count > (tensor.storage == Tensor::Storage::kLiteral ? storage_size(tensor) : 256))
    return true;
  std::vector<Number> values;
  for_each_element(tensor, [&](int64_t at) { values.push_back(tensor.at(at)); });
  std::ranges::sort(values);
  return std::ranges::adjacent_find(values) != values.end();
}

Binding bind_shapes(const Declaration& declaration, const Case& c) {
  using enum Breach::Type;
  Binding binding;
  for (size_t i = 0; i < declaration.attributes.size(); ++i) {
    const Attribute& given = attribute_in(c, declaration.attributes[i]);
    binding.variables[kMaxAxes + i] = given.integer;
    if (std::ranges::count(declaration.attributes[i].values, given) == 0) {
      binding.breaches.push_back({kAttribute});
    }
  }
  bind_axes(declaration, c, binding);
  // The limits and the bounds say nothing where the axes are in doubt.
  if (binding.is_valid() && !meets_limits(declaration, binding.variables)) {
    binding.breaches.push_back({kAxis});
  }
  return binding;
}

Binding bind_call(const Declaration& declaration, const Case& c) {
  using enum Breach::Type;
  Binding binding = bind_shapes(declaration, c);
  const bool settled = binding.is_valid();
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const Operand& input = declaration.inputs[i];
    const auto is_listed = [&](size_t which) {
      return std::ranges::count(input.dtypes, c.inputs[which].dtype) != 0;
    };
    const size_t leader = input.dtype_of.value_or(i);
    if (!is_listed(i) || (is_listed(leader) && c.inputs[i].dtype != c.inputs[leader].dtype)) {
      binding.breaches.push_back({kDType, i});
    } else if (settled && !has_right_values(input, c.inputs[i], binding.variables)) {
      binding.breaches.push_back({kValue, i});
    }
  }
  return binding;
}

}  // namespace tensorvet::declared
