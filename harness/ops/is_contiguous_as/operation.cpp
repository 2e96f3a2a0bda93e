// With its axes put in the order that is asked for, a case is one of is_contiguous. That *view*
// gives the answer, most features, the simpler cases and the usual mistakes.

#include <algorithm>
#include <map>
#include <memory>

#include "ops/common/features.hpp"
#include "ops/common/mistakes.hpp"
#include "ops/common/tensor_operation.hpp"
#include "ops/is_contiguous/operation.hpp"
#include "ops/is_contiguous/rules.hpp"
#include "ops/is_contiguous_as/rules.hpp"

namespace tensorvet::is_contiguous_as {
namespace {

enum class Order : uint8_t { kColumnMajor, kChannelsLast, kAny };
constexpr std::string_view kOrders[] = {"column_major", "channels_last", "any"};

const Operation& row_major() { return is_contiguous::operation(); }

Order order_of(const Case& c) {
  return static_cast<Order>(std::ranges::find(kOrders, c.attributes.text("order", "")) - kOrders);
}

/// The axes from the outermost in memory to the innermost. Those of `any` are as they come.
std::vector<size_t> axes_in(Order order, const Tensor& tensor) {
  std::vector<size_t> axes = axes_of(tensor);
  if (order == Order::kColumnMajor) std::ranges::reverse(axes);
  if (order == Order::kChannelsLast && axes.size() > 2) {
    std::rotate(axes.begin() + 1, axes.begin() + 2, axes.end());
  }
  return axes;
}

Case view_with(const Tensor& tensor, const std::vector<size_t>& axes) {
  return {&row_major(), {}, {with_axes(tensor, axes)}};
}

/// As view_of(), but under `any` the axes keep their order.
Case as_laid(const Case& c) { return view_with(c.inputs[0], axes_in(order_of(c), c.inputs[0])); }

Case view_of(const Case& c) {
  if (order_of(c) != Order::kAny) return as_laid(c);
  return {&row_major(), {}, {in_memory_order(c.inputs[0])}};
}

/// The tensor whose axes in this order are those of `view`.
Tensor from_view(const Tensor& view, const std::vector<size_t>& axes) {
  std::vector<size_t> inverse(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) inverse[axes[i]] = i;
  Tensor tensor = with_axes(view, inverse);
  if (tensor.null_strides) tensor.strides = dense_strides(tensor.shape);
  return tensor;
}

std::vector<size_t> shuffled_axes(Choices& choices, const Tensor& tensor) {
  std::vector<size_t> axes = axes_of(tensor);
  for (size_t left = axes.size(); left > 1; --left)
    std::swap(axes[left - 1], axes[choices.below(left)]);
  return axes;
}

bool has_channels_last_rank(const Tensor& tensor) {
  return tensor.rank() == 4 || tensor.rank() == 5;
}

/// Either answer, where each may show a reading.
std::unique_ptr<ElementOracle> either(bool yes_passes, const Rule* rule) {
  return make_oracle([=](int64_t, int, Acceptable& out) {
    out.allow(0, 0, {rule, 0});
    if (yes_passes) out.allow(1, 1, {rule, rule ? 1U : 0U});
    out.loose = yes_passes;
  });
}

struct Features {
  FeatureList list;
  size_t other_rank = list.extreme("channels_last=other-rank", &kOtherRanks);
  size_t empty = list.extreme("channels_last=empty", &kEmptyChannelsLast);
  size_t one_channel = list.descriptive("channels=one", &kOneChannel);
  /// Those of the view start here.
  size_t view = [&] {
    namespace base = is_contiguous;
    const std::map<const Rule*, const Rule*> own{{&base::kInvalidExtents, &kInvalidExtents},
                                                 {&base::kEmpty, &kEmpty},
                                                 {&base::kUnitAxis, &kUnitAxis},
                                                 {&base::kNullStrides, &kNullStrides}};
    const size_t first = list.items().size();
    for (Feature feature : row_major().spec().features) {
      feature.rule = own.contains(feature.rule) ? own.at(feature.rule) : nullptr;
      list.add(std::move(feature));
    }
    return first;
  }();
  size_t column_major = list.plain("order=column_major", &kColumnMajor);
  size_t channels_last = list.trigger("order=channels_last", &kChannelsLast);
  size_t any = list.trigger("order=any", &kAny);
};

class IsContiguousAs final : public TensorOperation, public Diagnoses {
 public:
  explicit IsContiguousAs(const Features& features)
      : TensorOperation(
            {.name = "is_contiguous_as",
             .inputs = {"tensor"},
             .attributes = {{"order", AttributeSpec::Type::kText}},
             .rules = {&kColumnMajor, &kChannelsLast, &kAny, &kEmpty, &kUnitAxis, &kNullStrides,
                       &kEmptyChannelsLast, &kOneChannel, &kOtherRanks, &kInvalidExtents, &kSafety},
             .safety = &kSafety,
             .features = features.list.items(),
             .plain_rules = {&kColumnMajor, &kChannelsLast, &kAny},
             .predicate = true,
             .weight = 2,
             .keys = {.limitable = {"order"}}}),
        bit_(features) {
    for (const Mistake& mistake : row_major().part<Diagnoses>().mistakes()) {
      // The words of the others speak of row-major order.
      if (mistake.id == "empty-rule" || mistake.id == "narrow-product" ||
          mistake.id == "sign-ignored" || mistake.id == "offset-counts" ||
          mistake.key == "unit-axis:any") {
        mistakes_.push_back(mistake);
      }
    }
    mistakes_.push_back({"order-ignored", "order-ignored", "it tests for row-major order"});
  }

  Expectation oracle(const Case& c, const Policy&) const override {
    const Tensor& tensor = c.inputs[0];
    Expectation expectation = row_major().expect(view_of(c));
    const bool valid = expectation.errors == 0;
    if (!valid) expectation.open_rule = &kInvalidExtents;
    if (order_of(c) != Order::kChannelsLast) return expectation;
    auto& answer = expectation.outputs[0].elements;
    if (!has_channels_last_rank(tensor)) {
      expectation.errors |= error_set(ErrorClass::kRank);
      if (!valid) return expectation;
      expectation.open_rule = &kOtherRanks;
      answer = either(is_dense(in_memory_order(tensor)), nullptr);
    } else if (valid && tensor.empty()) {
      answer = either(true, &kEmptyChannelsLast);
    } else if (valid && tensor.shape[1] == 1 && is_dense(tensor)) {
      answer = either(true, &kOneChannel);
    }
    return expectation;
  }

  CallPlan plan(const Case&) const override { return {.output_bytes = 1}; }

  std::string beyond_limits(const Case& c) const override {
    if (order_of(c) <= Order::kAny) return {};
    return R"(needs an attributes.order of "column_major", "channels_last" or "any")";
  }

  FeatureSet features(const Case& c, std::optional<ElementRef>) const override {
    const Tensor& tensor = c.inputs[0];
    FeatureSet set = row_major().features(view_of(c)) << bit_.view;
    set[bit_.column_major + static_cast<size_t>(order_of(c))] = true;
    if (set[bit_.channels_last] && checked_count(tensor.shape)) {
      set[bit_.other_rank] = !has_channels_last_rank(tensor);
      set[bit_.empty] = tensor.empty() && !set[bit_.other_rank];
      set[bit_.one_channel] = !tensor.empty() && !set[bit_.other_rank] && tensor.shape[1] == 1;
    }
    return set;
  }

  Case generate(Choices& choices, const Aim& aim) const override {
    const Order order = draw_order(choices, aim);
    const Aim of_view{aim.avoided >> bit_.view};
    const bool any_rank = order != Order::kChannelsLast || choices.one_in(10);
    const Case view = draw_until(
        [&] { return row_major().generate(choices, of_view); },
        [&](const Case& drawn) { return any_rank || has_channels_last_rank(drawn.inputs[0]); });
    // Some are in another order than the one asked for.
    const auto laid = choices.percent(25) ? static_cast<Order>(choices.below(3)) : order;
    Case c = asking(order, view.inputs[0], laid);
    if (laid == Order::kAny && !choices.one_in(5)) {
      c.inputs[0] = from_view(view.inputs[0], shuffled_axes(choices, view.inputs[0]));
    }
    return c;
  }

  Case follow(const Case& previous, Choices& choices, const Aim& aim) const override {
    if (!choices.one_in(3)) return *redraw(previous, choices);
    return asking(draw_order(choices, aim), previous.inputs[0], Order::kAny);
  }

  std::optional<Case> redraw(const Case& c, Choices& choices) const override {
    const Tensor& tensor = c.inputs[0];
    const std::vector<size_t> axes =
        order_of(c) == Order::kAny ? shuffled_axes(choices, tensor) : axes_in(order_of(c), tensor);
    const Case view = row_major().part<Variations>().follow(view_with(tensor, axes), choices, {});
    return Case{this, c.attributes, {from_view(view.inputs[0], axes)}};
  }
  Case refill(const Case& c, Choices& choices) const override { return *redraw(c, choices); }

  Dims sizes_of(const Case& c) const override { return TensorOperation::sizes_of(as_laid(c)); }
  std::optional<Case> resized(const Case& c, size_t which, int64_t size) const override {
    const std::optional<Case> view = TensorOperation::resized(as_laid(c), which, size);
    return view ? std::optional(asking(order_of(c), view->inputs[0], order_of(c))) : std::nullopt;
  }

  std::vector<Step> simplify(const Case& c) const override {
    const Order order = order_of(c);
    std::vector<Step> steps;
    steps.emplace_back(
        [&] { return asking(Order::kColumnMajor, view_of(c).inputs[0], Order::kColumnMajor); });
    // As the tensor lies in the order asked for, and as it lies row by row.
    for (const Order laid : {order, Order::kAny}) {
      const Tensor& tensor = c.inputs[0];
      const auto view = std::make_shared<Case>(view_with(tensor, axes_in(laid, tensor)));
      for (Step& step : row_major().simplify(*view)) {
        steps.emplace_back([this, view, order, laid, step = std::move(step)] {
          return asking(order, step().inputs[0], laid);
        });
      }
      if (order == Order::kAny) break;
    }
    return steps;
  }

  FeatureSet generalize(const Case& c, const FeatureSet& features,
                        const FailsAlike& probe) const override {
    const FeatureSet of_view = (features >> bit_.view) & row_major().triggers();
    const FeatureSet own = features & triggers() & ~(of_view << bit_.view);
    FeatureSet needed = own | row_major().part<Causes>().generalize(view_of(c), of_view, probe)
                                  << bit_.view;
    if (order_of(c) != Order::kColumnMajor) return needed;
    Tensor view = view_of(c).inputs[0];
    std::vector<Case> others{asking(Order::kAny, view, Order::kColumnMajor)};
    while (view.rank() < 4) {
      view.shape.insert(view.shape.begin(), 1);
      view.strides.insert(view.strides.begin(), dense_strides(view.shape)[0]);
    }
    others.push_back(asking(Order::kChannelsLast, view, Order::kChannelsLast));
    return needed.set(bit_.column_major, !probe(others).value_or(false));
  }

  std::span<const Mistake> mistakes() const override { return mistakes_; }

  bool explains(const Mistake& mistake, const Case& c, const Observation& observation,
                const Policy& policy) const override {
    const Output* const output = result_of(observation);
    if (!output || expect(c).errors != 0) return !judge(c, observation, policy).failed();
    if (&mistake != &mistakes_.back()) {
      const FeatureSet own = features(c, {});
      const bool is_open = own[bit_.empty] || (own[bit_.one_channel] && is_dense(c.inputs[0]));
      Case view = view_of(c);
      view.inputs[0].null_strides = false;
      return is_open || row_major().part<Diagnoses>().explains(mistake, view, observation, policy);
    }
    const bool answer = is_dense(c.inputs[0]);
    return all_values(*output, [&](Number value) { return (value != 0) == answer; });
  }

  std::optional<Case> test_of(const Mistake& suspect, const Case& finding,
                              const Draw& draw) const override {
    const Order order = order_of(finding);
    const bool is_own = &suspect == &mistakes_.back();
    // For its own mistake, any dense tensor will do, in either order.
    const Mistake& model =
        is_own ? *std::ranges::find(mistakes_, "offset-counts", &Mistake::id) : suspect;
    std::optional<Case> view = row_major().part<Diagnoses>().test_of(model, view_of(finding), draw);
    if (!view) return std::nullopt;
    if (is_own) view->inputs[0].byte_offset = 0;
    Case c = asking(order, view->inputs[0], is_own && draw.values.one_in(2) ? Order::kAny : order);
    if (order == Order::kAny) {
      c.inputs[0] = from_view(view->inputs[0], shuffled_axes(draw.values, view->inputs[0]));
    }
    return c;
  }

 private:
  /// The case that asks for `order` of a tensor whose axes in the order `laid` are those of `view`.
  Case asking(Order order, const Tensor& view, Order laid) const {
    Case c{this, {}, {from_view(view, axes_in(laid, view))}};
    c.attributes.set("order", kOrders[static_cast<size_t>(order)]);
    return c;
  }

  Order draw_order(Choices& choices, const Aim& aim) const {
    return static_cast<Order>(
        draw_until([&] { return choices.below(std::size(kOrders)); },
                   [&](size_t i) { return aim.allows(bit_.column_major + i); }));
  }

  const Features& bit_;
  std::vector<Mistake> mistakes_;
};

}  // namespace

const Operation& operation() {
  static const Features features;
  static const IsContiguousAs op(features);
  return op;
}

}  // namespace tensorvet::is_contiguous_as
