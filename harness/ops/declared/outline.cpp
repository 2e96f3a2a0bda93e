#include "ops/declared/outline.hpp"

namespace tensorvet::declared {
namespace {

/// Distinct values cannot be seeded, so they are limited to what a case may list.
constexpr int64_t kMaxUnique = 1 << 14;

std::optional<DType> wrong_dtype(const Operand& input, DType own, bool wider, Choices& choices) {
  using enum DType;
  std::vector<DType> candidates;
  for (const DType dtype : {kFloat16, kFloat32, kFloat64, kUInt8, kInt32, kInt64}) {
    const bool listed = std::ranges::count(input.dtypes, dtype) != 0;
    const bool fits = wider ? size_of(dtype) >= size_of(own) : size_of(dtype) < size_of(own);
    if (fits && dtype != own && (!listed || input.dtype_of)) candidates.push_back(dtype);
  }
  if (candidates.empty()) return std::nullopt;
  return candidates[choices.below(candidates.size())];
}

/// With one element just past a bound.
std::optional<Tensor> with_stray_index(const Operand& input, Tensor tensor,
                                       const Variables& variables, bool upward, Choices& choices) {
  const std::optional<Bound>& bound = upward ? input.below : input.from;
  if (!bound || tensor.empty() || tensor.storage != Tensor::Storage::kLiteral) return std::nullopt;
  const double value = std::ceil(bound->value(variables)) - (upward ? 0 : 1);
  const int64_t last = count_of(tensor.shape) - 1;
  const int64_t flat = choices.pick({last, int64_t{0}, choices.between(0, last)});
  store(tensor.dtype, tensor.data.data(), tensor.locate(flat), value);
  return tensor;
}

}  // namespace

Outline::Outline(const Declaration& declaration) : declaration_(&declaration) {
  for (size_t i = 0; i < declaration.axes.size(); ++i) variables[i] = declaration.axes[i].least();
  for (size_t i = 0; i < declaration.attributes.size(); ++i) set_attribute(i, 0);
  dtypes_.reserve(declaration.inputs.size());
  for (const Operand& input : declaration.inputs) dtypes_.push_back(input.dtypes[0]);
}

void Outline::set_attribute(size_t attribute, size_t value) {
  const Attribute& chosen = declaration_->attributes[attribute].values[value];
  attributes_.put(chosen);
  variables[kMaxAxes + attribute] = chosen.integer;
}

void Outline::set_dtype(size_t input, DType dtype) {
  for (size_t i = input; i < dtypes_.size(); ++i) {
    if (declaration_->inputs[i].dtype_of.value_or(i) == input) dtypes_[i] = dtype;
  }
}

std::optional<Outline::Size> Outline::size() const {
  Size total;
  const auto add = [&](const Operand& operand, DType dtype) -> std::optional<int64_t> {
    const std::optional<Dims> shape = shape_of(operand, variables);
    const std::optional<int64_t> count = shape ? checked_count(*shape) : std::nullopt;
    if (!count || *count > kMaxElements) return std::nullopt;
    total.elements += *count;
    total.bytes += *count * static_cast<int64_t>(size_of(dtype));
    return count;
  };
  for (size_t i = 0; i < dtypes_.size(); ++i) {
    const Operand& input = declaration_->inputs[i];
    const std::optional<int64_t> count = add(input, dtypes_[i]);
    if (!count) return std::nullopt;
    if (*count == 0 || !input.is_bounded()) continue;
    const Interval interval(input, dtypes_[i], variables);
    const double room = std::min(interval.high - interval.low + 1, double{kMaxUnique});
    if (interval.empty() || (input.unique && room < static_cast<double>(*count)))
      return std::nullopt;
  }
  for (const Operand& output : declaration_->outputs) {
    if (output.in_place) continue;
    if (!add(output, dtype_of_output(output, [&](size_t i) { return dtypes_[i]; })))
      return std::nullopt;
  }
  return total;
}

Case Outline::call(const Operation& op, Choices& choices, Scale scale, const Layout& layout) const {
  Case c{&op, attributes_};
  c.inputs.reserve(dtypes_.size());
  const bool mixes_scales = choices.one_in(4);
  for (size_t i = 0; i < dtypes_.size(); ++i) {
    const Operand& input = declaration_->inputs[i];
    const Dims shape = shape_of(input, variables).value();
    Tensor tensor = layout ? describe(dtypes_[i], shape, layout(i, shape, dtypes_[i]))
                           : describe(dtypes_[i], shape);
    if (((input.in_place || input.unique) && may_overlap(tensor)) ||
        (input.unique && !fits_literal(tensor))) {
      tensor = describe(dtypes_[i], shape);
    }
    draw_values(choices, tensor, Interval(input, dtypes_[i], variables),
                mixes_scales && i > 0 ? draw_scale(choices) : scale, input.unique);
    c.inputs.push_back(std::move(tensor));
  }
  return c;
}

int64_t product_of_axes(const Declaration& declaration, const Variables& variables) {
  double product = 1;
  for (size_t i = 0; i < declaration.axes.size(); ++i) {
    product = std::min(product * static_cast<double>(std::max<int64_t>(variables[i], 1)), 0x1p50);
  }
  return static_cast<int64_t>(product);
}

std::vector<Breach> breaches_of(const Declaration& declaration) {
  using enum Breach::Type;
  std::vector<Breach> all;
  for (size_t i = 0; i < declaration.inputs.size(); ++i) {
    const Operand& input = declaration.inputs[i];
    all.insert(all.end(), {{kRank, i}, {kDType, i}});
    for (size_t k = 0; k < input.shape.size(); ++k) all.push_back({kExtent, i, k});
    if (input.is_bounded() && is_integer(input.dtypes[0])) all.push_back({kValue, i});
  }
  return all;
}

std::optional<Case> with_breach(const Declaration& declaration, const Case& valid,
                                const Breach& breach, bool upward, Choices& choices) {
  using enum Breach::Type;
  const Operand& input = declaration.inputs[breach.input];
  const Tensor& old = valid.inputs[breach.input];
  std::optional<Tensor> changed;
  if (breach.type == kRank && upward) {
    changed = with_axis(old, choices.one_in(2) ? old.rank() : 0);
  } else if (breach.type == kRank && old.rank() > 0) {
    changed = without_axis(old, choices.below(old.rank()), 0);
  } else if (breach.type == kDType) {
    if (const auto dtype = wrong_dtype(input, old.dtype, upward, choices))
      changed = converted(old, *dtype);
  } else if (breach.type == kExtent) {
    const int64_t extent = old.shape[breach.dimension];
    const int64_t other = upward ? extent + 1 : choices.pick({extent - 1, extent / 2, int64_t{0}});
    if (other >= 0) changed = sliced(old, breach.dimension, 0, other);
  } else if (breach.type == kValue) {
    changed =
        with_stray_index(input, old, bind_call(declaration, valid).variables, upward, choices);
  }
  if (!changed || (input.in_place && may_overlap(*changed)) ||
      storage_bytes(*changed) > kMaxSpanBytes)
    return std::nullopt;
  Case c = valid;
  c.inputs[breach.input] = std::move(*changed);
  // An extent that no other has to agree with just gives another call.
  const std::vector<Breach> found = bind_call(declaration, c).breaches;
  if (found.empty() || found[0].type != breach.type) return std::nullopt;
  return c;
}

}  // namespace tensorvet::declared
