#pragma once

// An implementation that starts no process, and cases to give it.

#include <csignal>

#include "core/cases/arrange.hpp"
#include "core/cases/stream.hpp"
#include "core/parts.hpp"
#include "core/verdicts/probe.hpp"
#include "ops/operations.hpp"

namespace tensorvet::fake {

inline const Operation& op(std::string_view name) { return *operation_named(operations(), name); }

/// What the oracle would have an implementation do.
inline Observation right_answer(const Case& c) {
  const Expectation oracle = c.op->expect(c);
  const Offer offer = c.op->plan(c).offer;
  std::vector<Event> events;
  if (offer.is_made()) {
    events = {offer.kind == Offer::Kind::kLegacy ? Event::kSentLegacy : Event::kSentVersioned};
  }
  if (!oracle.may_succeed() || offer.is_odd()) {
    return {.ending = Ending::kRejected, .message = "invalid", .events = events};
  }
  const ExpectedOutput& expected = oracle.outputs[0];
  const int components = components_of(expected.dtype);
  Output output{dlpack_type_of(expected.dtype), expected.shape,
                Bytes(count_of(expected.shape) * size_of(expected.dtype))};
  Acceptable acceptable;
  for (int64_t i = 0; i < count_of(expected.shape) * components; ++i) {
    acceptable.clear();
    expected.elements->accept(i / components, static_cast<int>(i % components), acceptable);
    if (acceptable.free) continue;
    const Acceptable::Range& range = acceptable.ranges[0];
    const Number middle = range.low / 2 + range.high / 2;
    store(expected.dtype, output.values.data(), i, range.low == range.high ? range.low : middle);
  }
  return {.outputs = {std::move(output)}, .events = events};
}

/// Changes what an implementation does with some cases.
using Flaw = std::function<void(const Case&, Observation&)>;
using When = std::function<bool(const Case&)>;

inline Flaw adds(double amount, const When& when) {
  return [=](const Case& c, Observation& seen) {
    if (seen.outputs.empty() || seen.outputs[0].values.empty() || !when(c)) return;
    const DType dtype = *dtype_of(seen.outputs[0].dtype);
    std::byte* const values = seen.outputs[0].values.data();
    store(dtype, values, 0, load(dtype, values, 0) + amount);
  };
}

inline Flaw faults(const Fault& fault, const When& when) {
  return [=](const Case& c, Observation& seen) {
    if (when(c)) seen = Observation::of(fault);
  };
}

class Implementation final : public Probe {
 public:
  explicit Implementation(std::vector<Flaw> flaws = {}) : flaws_(std::move(flaws)) {}

  const Policy& policy() const override { return policy_; }
  void refresh() override { earlier.clear(); }
  int64_t effort() const override { return calls; }
  double seconds() const override { return clock; }

  /// A flaw may put these forward.
  int64_t calls = 0;
  double clock = 0;
  /// The calls of this "process" before the one at hand.
  std::vector<Case> earlier;
  Timeout timeout = Timeout::kFull;
  Placement placement;

 private:
  Trial attempt(const Case& c, Placement where, Timeout how_long) override {
    ++calls;
    timeout = how_long;
    placement = where;
    if (!c.after.empty()) earlier = c.after;
    Observation seen = right_answer(c);
    for (const Flaw& flaw : flaws_) flaw(c, seen);
    if (earlier.size() == 8) earlier.erase(earlier.begin());
    earlier.push_back(c.bare());
    Verdict verdict = judge(c, seen, policy_);
    return {c, where, std::move(seen), std::move(verdict)};
  }

  std::vector<Flaw> flaws_;
  Policy policy_;
};

/// A dense tensor that holds `first`, and `step` more in each further element.
inline Tensor ramp(Dims shape, double first = 1, double step = 1, DType dtype = DType::kFloat32) {
  Tensor tensor = describe(dtype, std::move(shape));
  fill_elements(tensor, [&](int64_t i, int) { return first + step * static_cast<double>(i); });
  return tensor;
}

inline Case import_of(Dims shape) { return {&op("from_dlpack"), {}, {ramp(std::move(shape))}}; }

/// A call of grid_sample, or with three inputs of grid_sample_backward.
inline Case sampling(std::vector<Tensor> inputs, const char* mode = "linear",
                     const char* padding = "zeros") {
  Case c{&op(inputs.size() == 2 ? "grid_sample" : "grid_sample_backward"), {}, std::move(inputs)};
  c.attributes.set("mode", mode);
  c.attributes.set("padding_mode", padding);
  return c;
}

inline Acceptable accepted(const Case& c, size_t output, int64_t element, const Policy& policy = {},
                           int component = 0) {
  Acceptable acceptable;
  c.op->expect(c, policy).outputs[output].elements->accept(element, component, acceptable);
  return acceptable;
}

/// Holds for non-empty float32 tensors with this last extent.
inline When last_extent_is(int64_t extent) {
  return [=](const Case& c) {
    const Tensor& t = c.inputs[0];
    return t.dtype == DType::kFloat32 && !t.empty() && t.rank() > 0 && t.shape.back() == extent;
  };
}

inline When has(std::string_view feature) {
  return [=](const Case& c) { return c.op->features(c)[*c.op->feature_named(feature)]; };
}

/// Stops a call in a function, which is called from one place.
inline Flaw stops_in(const char* function, int64_t line, const Fault& fault, const When& when) {
  return [=](const Case& c, Observation& seen) {
    if (c.inputs[0].empty() || !when(c)) return;
    seen = Observation::of(fault);
    seen.stack = {{function, "import.c", line}, {"call", "plugin.c", 9}};
  };
}

inline constexpr Fault kAbort{Fault::Type::kSignal, SIGABRT};
inline constexpr Fault kSegfault{Fault::Type::kSignal, SIGSEGV};
inline constexpr Fault kStrayRead{.type = Fault::Type::kStrayAccess,
                                  .access = Fault::Access::kRead};
inline constexpr Fault kStrayWrite{.type = Fault::Type::kStrayAccess,
                                   .access = Fault::Access::kWrite};

inline bool always(const Case&) { return true; }

}  // namespace tensorvet::fake
