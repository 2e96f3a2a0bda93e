// A valid call stays valid while it shrinks, since steps change axes and not single tensors.

#include <bit>

#include "ops/common/steps.hpp"
#include "ops/declared/operation.hpp"

namespace tensorvet::declared {
namespace {

constexpr uint64_t kRefills = 8;

/// An integer that was at an end of its interval, or so far outside, still is. Any other value
/// stays if it can.
double refitted(double value, const Interval& before, const Interval& after, bool whole) {
  if (value > before.high || (whole && value == before.high))
    return after.high + (value - before.high);
  if (value < before.low) return after.low + (value - before.low);
  return std::clamp(value, after.low, after.high);
}

void refit(Tensor& tensor, const Interval& before, const Interval& after) {
  if (after.empty() || before.empty() || (before.low == after.low && before.high == after.high))
    return;
  const bool whole = is_integer(tensor.dtype);
  if (tensor.storage == Tensor::Storage::kRandom) {
    tensor.random.low = refitted(tensor.random.low, before, after, whole);
    tensor.random.high = refitted(tensor.random.high, before, after, whole);
    return;
  }
  const Tensor old = tensor;
  const auto move = [&](int64_t at) {
    store(tensor.dtype, tensor.data.data(), at, refitted(old.at<double>(at), before, after, whole));
  };
  tensor.storage == Tensor::Storage::kFill ? move(0) : for_each_element(old, move);
}

/// The extents to try in place of one, the smallest first.
Dims smaller_extents(const Axis& axis, int64_t extent) {
  if (extent == 0) return {axis.least()};
  const int64_t steps = (extent - axis.least()) / axis.step;
  Dims extents;
  for (int64_t kept = 0; kept < std::min<int64_t>(steps, 5); ++kept) {
    extents.push_back(axis.least() + kept * axis.step);
  }
  if (steps > 8) extents.push_back(axis.fit(extent / 2));
  // Powers of two keep the low bits of an extent, on which a failure often depends.
  for (auto cut =
           static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(steps, 0))));
       cut >= 1; cut /= 2) {
    if (steps - cut >= 5) extents.push_back(extent - cut * axis.step);
  }
  return extents;
}

}  // namespace

/// Each extent changes by as much as its expression does. Where that has the axis `from_end`, the
/// last entries are kept in place of the first.
Case Declared::with_variables(const Case& c, const Variables& before, const Variables& after,
                              std::optional<size_t> from_end) const {
  Case other = c.bare();
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const Operand& input = declaration_.inputs[i];
    Tensor& tensor = other.inputs[i];
    const bool was_empty = tensor.empty();
    for (size_t k = 0; k < input.shape.size() && tensor.rank() == input.shape.size(); ++k) {
      const Expression& extent = input.shape[k];
      const int64_t change = extent.value(after).value_or(0) - extent.value(before).value_or(0);
      const int64_t length = std::max<int64_t>(tensor.shape[k] + change, 0);
      const bool keeps_end = change < 0 && from_end && (extent.variables() >> *from_end & 1U) != 0;
      if (change != 0) tensor = sliced(tensor, k, keeps_end ? tensor.shape[k] - length : 0, length);
    }
    if (!input.is_bounded() || tensor.empty()) continue;
    const Interval interval(input, tensor.dtype, after);
    const bool has_room =
        interval.high - interval.low + 1 >= static_cast<double>(count_of(tensor.shape));
    if (!was_empty) refit(tensor, Interval(input, tensor.dtype, before), interval);
    // What was empty has no values yet, and distinct ones may have come to repeat.
    const bool repeats = input.unique && has_room && fits_literal(tensor) && has_repeats(tensor);
    if (SeededChoices choices(0); repeats || (was_empty && !interval.empty() && !input.unique)) {
      draw_values(choices, tensor, interval, Scale::kUnit, input.unique);
    }
  }
  return other;
}

Case Declared::with_dtype(const Case& c, size_t input, DType dtype) const {
  Case other = c.bare();
  for (size_t i = input; i < c.inputs.size(); ++i) {
    if (declaration_.inputs[i].dtype_of.value_or(i) == input &&
        c.inputs[i].dtype == c.inputs[input].dtype) {
      other.inputs[i] = converted(c.inputs[i], dtype);
    }
  }
  return other;
}

Case Declared::with_attribute(const Case& c, size_t attribute, size_t value) const {
  const Attribute& chosen = declaration_.attributes[attribute].values[value];
  const Variables before = bind_shapes(declaration_, c).variables;
  Variables after = before;
  after[kMaxAxes + attribute] = chosen.integer;
  Case other = with_variables(c, before, after);
  other.attributes.put(chosen);
  return other;
}

std::vector<Step> Declared::simplify(const Case& c) const {
  Steps steps(c);
  const auto add = [&](std::function<Case()> make) {
    steps.edit([make = std::move(make)](Case& simpler) { simpler = make(); });
  };
  const Binding binding = bind_call(declaration_, c);
  const Variables& now = binding.variables;
  for (size_t i = 0; i < declaration_.axes.size(); ++i) {
    for (const int64_t extent : smaller_extents(declaration_.axes[i], now[i])) {
      Variables after = now;
      after[i] = extent;
      add([=, this, &c] { return with_variables(c, now, after); });
      if (extent < now[i]) add([=, this, &c] { return with_variables(c, now, after, i); });
    }
  }
  // A failure that depends on the values may show on a shorter axis with other ones.
  for (size_t i = 0; i < declaration_.axes.size(); ++i) {
    const Axis& axis = declaration_.axes[i];
    Variables after = now;
    after[i] = axis.fit(now[i] / 2);
    for (uint64_t seed = 0; seed < kRefills && after[i] > axis.least() && after[i] < now[i];
         ++seed) {
      add([=, this, &c] {
        SeededChoices choices(seed);
        return refill(with_variables(c, now, after), choices);
      });
    }
  }
  // Two axes that must stand in some relation shrink only together.
  for (size_t i = 0; i < declaration_.axes.size(); ++i) {
    for (size_t k = 0; k < i; ++k) {
      Variables after = now;
      for (const size_t axis : {i, k}) {
        after[axis] = declaration_.axes[axis].fit(
            std::max<int64_t>(now[axis] - declaration_.axes[axis].step, 1));
      }
      if (after[i] < now[i] && after[k] < now[k])
        add([=, this, &c] { return with_variables(c, now, after); });
    }
  }
  for (size_t i = 0; i < declaration_.attributes.size(); ++i) {
    if (attribute_in(c, declaration_.attributes[i]) == declaration_.attributes[i].values[0])
      continue;
    add([=, this, &c] { return with_attribute(c, i, 0); });
  }
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const Operand& input = declaration_.inputs[i];
    if (input.has_dtype_choice() && c.inputs[i].dtype != input.dtypes[0]) {
      add([=, this, &c] { return with_dtype(c, i, declaration_.inputs[i].dtypes[0]); });
    }
    steps.arrangement(i);
    for (size_t axis = 0; !binding.is_valid() && axis < c.inputs[i].rank(); ++axis)
      steps.slices({i}, axis);
  }
  for (size_t i = 0; i < c.inputs.size(); ++i) steps.values(i);
  return steps.take();
}

std::vector<std::string_view> Declared::size_names() const {
  std::vector<std::string_view> names(declaration_.axes.size());
  std::ranges::transform(declaration_.axes, names.begin(), &Axis::name);
  return names;
}

Dims Declared::sizes_of(const Case& c) const {
  const Variables variables = bind_shapes(declaration_, c).variables;
  return {variables.begin(), variables.begin() + std::ssize(declaration_.axes)};
}

std::optional<Case> Declared::resized(const Case& c, size_t which, int64_t size) const {
  const Binding binding = bind_call(declaration_, c);
  if (!declaration_.axes[which].admits(size)) return std::nullopt;
  Variables after = binding.variables;
  after[which] = size;
  Case other = with_variables(c, binding.variables, after);
  if (bind_call(declaration_, other).is_valid() != binding.is_valid()) return std::nullopt;
  return other;
}

}  // namespace tensorvet::declared
