#include "ops/common/draw.hpp"
#include "ops/declared/operation.hpp"

namespace tensorvet::declared {
namespace {

constexpr int kOutlineDraws = 24;
/// A call past either is drawn only as seldom as keeps its share of the time that of one within.
constexpr int64_t kUsualElements = 1 << 16;
constexpr int64_t kUsualSteps = 1 << 20;
/// Work and memory may be quadratic in an axis, as in attention. Wider extents are left to axes
/// that have a maximum or are always the last.
constexpr int64_t kSafeWidth = 4200;
constexpr int64_t kMaxSparseElements = 64;

enum class Profile : uint8_t { kSmall, kEmpty, kOneEdge, kEdges, kMedium, kWide };

bool is_always_last(const Declaration& declaration, size_t axis) {
  return std::ranges::all_of(declaration.inputs, [&](const Operand& input) {
    for (size_t i = 0; i + 1 < input.shape.size(); ++i) {
      if ((input.shape[i].variables() >> axis & 1U) != 0) return false;
    }
    return true;
  });
}

int64_t draw_width(const Declaration& declaration, size_t axis, Choices& choices) {
  const bool any = declaration.axes[axis].max < Axis::kUnbounded - declaration.axes[axis].step ||
                   is_always_last(declaration, axis);
  return draw_until([&] { return draw_model_width(choices); },
                    [&](int64_t width) { return any || width <= kSafeWidth; });
}

void draw_axes(const Declaration& declaration, Choices& choices, Variables& extents) {
  using enum Profile;
  const auto profile = choices.weighted<Profile>(
      {{48, kSmall}, {8, kEmpty}, {25, kOneEdge}, {8, kEdges}, {4, kMedium}, {7, kWide}});
  const size_t count = declaration.axes.size();
  const size_t chosen = choices.below(std::max<size_t>(count, 1));
  for (size_t i = 0; i < count; ++i) {
    const Axis& axis = declaration.axes[i];
    // The more axes there are, the more stay at their least, or small ones would make a large call.
    const bool least = (profile == kWide && choices.percent(60)) || choices.below(count) >= 5;
    int64_t wish = least ? 1 : axis.least() + (draw_small_extent(choices) - 1) * axis.step;
    if (profile == kEmpty && (i == chosen || choices.one_in(6))) wish = 0;
    if (profile == kMedium && (i == chosen || choices.below(count) < 3))
      wish = choices.between(1, 40);
    if ((profile == kOneEdge || profile == kEdges) &&
        (i == chosen || (profile == kEdges && choices.below(count) < 2))) {
      wish = draw_vector_count(choices);
    }
    if (profile == kWide && i == chosen) wish = draw_width(declaration, i, choices);
    if (!axis.also.empty() && choices.one_in(8)) wish = axis.also[choices.below(axis.also.size())];
    if (i == chosen && axis.max <= 4 * kSafeWidth && choices.one_in(16)) wish = axis.max;
    extents[i] = axis.fit(wish);
  }
}

}  // namespace

Outline Declared::draw_outline(Choices& choices, const Aim& aim) const {
  Outline outline(declaration_);
  for (size_t i = 0; i < declaration_.inputs.size(); ++i) {
    const std::vector<DType>& dtypes = declaration_.inputs[i].dtypes;
    const std::optional<size_t> first = bits_.inputs[i].dtypes;
    if (!first) continue;
    const auto fits = [&](size_t k) {
      return aim.allows(*first + k) &&
             (i != bits_.main_input || aim.allows(bits_.dtype + static_cast<size_t>(dtypes[k])));
    };
    outline.set_dtype(i, dtypes[draw_until([&] { return choices.below(dtypes.size()); }, fits)]);
  }
  for (size_t i = 0; i < declaration_.attributes.size(); ++i) {
    const size_t count = declaration_.attributes[i].values.size();
    outline.set_attribute(
        i, draw_until([&] { return choices.below(count); },
                      [&](size_t k) { return aim.allows(bits_.attributes[i] + k); }));
  }
  const int64_t usual = std::max(kUsualElements, 4 * smallest_.size().value().elements);
  const int64_t usual_steps =
      std::max(kUsualSteps, 4 * product_of_axes(declaration_, smallest_.variables));
  for (int draw = 0; draw < kOutlineDraws; ++draw) {
    draw_axes(declaration_, choices, outline.variables);
    // Axes that must stand in some relation may never do so near their least extents.
    for (size_t i = 0; i < declaration_.axes.size() && 2 * draw >= kOutlineDraws; ++i) {
      const Axis& axis = declaration_.axes[i];
      outline.variables[i] = axis.fit(outline.variables[i] + smallest_.variables[i] - axis.least());
    }
    const std::optional<Outline::Size> size = outline.size();
    if (!size || size->bytes > kMaxCallBytes) continue;
    const int64_t excess = std::max(size->elements / usual,
                                    product_of_axes(declaration_, outline.variables) / usual_steps);
    if (excess == 0 || choices.one_in(8 * static_cast<uint64_t>(excess))) return outline;
  }
  return smallest_;
}

Arrangement Declared::draw_layout(Choices& choices, const Aim& aim, size_t input, const Dims& shape,
                                  DType dtype) const {
  const bool sparse = count_of(shape) <= kMaxSparseElements && choices.one_in(200);
  const StorageFeatures& storage = bits_.inputs[input].storage;
  for (int draw = 0; draw < 4; ++draw) {
    Arrangement arrangement =
        sparse ? draw_sparse_arrangement(choices, shape, dtype) : draw_arrangement(choices, shape);
    if (aim.avoided.none()) return arrangement;
    const Tensor tensor = describe(dtype, shape, arrangement);
    FeatureSet features;
    features[bits_.dense + 1] = storage.mark(tensor, features);
    features[bits_.canonical + 1] = !has_canonical_strides(tensor);
    features[bits_.forward + 1] = features[storage.negative];
    if ((features & aim.avoided).none()) return arrangement;
  }
  return Arrangement(shape.size());
}

Case Declared::draw_call(const Outline& outline, Choices& choices, const Aim& aim) const {
  const bool twisted = choices.percent(45);
  const size_t chosen = choices.below(declaration_.inputs.size());
  const auto layout = [&](size_t input, const Dims& shape, DType dtype) {
    if (twisted && (input == chosen || choices.one_in(3))) {
      return draw_layout(choices, aim, input, shape, dtype);
    }
    return aim.allows(bits_.canonical + 1) ? draw_dense_arrangement(choices, shape)
                                           : Arrangement(shape.size());
  };
  return outline.call(*this, choices, draw_scale(choices), layout);
}

Case Declared::generate(Choices& choices, const Aim& aim) const {
  Case c = draw_call(draw_outline(choices, aim), choices, aim);
  if (!aim.allows(bits_.valid + 1) || !choices.one_in(8)) return c;
  for (int draw = 0; draw < 8; ++draw) {
    const Breach& breach = breaches_[choices.below(breaches_.size())];
    if (auto wrong = with_breach(declaration_, c, breach, choices.one_in(2), choices))
      return std::move(*wrong);
  }
  return c;
}

Case Declared::follow(const Case& previous, Choices& choices, const Aim& aim) const {
  Outline outline = draw_outline(choices, aim);
  std::copy_n(bind_shapes(declaration_, previous).variables.begin(), kMaxAxes,
              outline.variables.begin());
  const std::optional<Outline::Size> size = outline.size();
  if (choices.one_in(2) || !size || size->elements > kUsualElements)
    return refill(previous, choices);
  Case c = draw_call(outline, choices, aim);
  return bind_call(declaration_, c).is_valid() ? c : refill(previous, choices);
}

Case Declared::refill(const Case& c, Choices& choices) const {
  const Binding binding = bind_call(declaration_, c);
  const Scale scale = draw_scale(choices);
  Case other = c.bare();
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const Operand& input = declaration_.inputs[i];
    // In an invalid call, the bounded values may be what is wrong, or have no bounds that hold.
    if (input.is_bounded() && (!binding.is_valid() || !fits_literal(c.inputs[i]))) continue;
    draw_values(choices, other.inputs[i], Interval(input, c.inputs[i].dtype, binding.variables),
                scale, input.unique);
  }
  return other;
}

std::optional<Case> Declared::redraw(const Case& c, Choices& choices) const {
  return refill(c, choices);
}

}  // namespace tensorvet::declared
