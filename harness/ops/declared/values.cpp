#include "ops/declared/values.hpp"

#include <numeric>

#include "core/cases/arrange.hpp"

namespace tensorvet::declared {
namespace {

/// Floats past this many are seeded, which keeps a case cheap to make and to send.
constexpr int64_t kMaxListedFloats = 256;

struct Span {
  double low;
  double high;
};

Span span_of(Scale scale) {
  constexpr Span kSpans[kScales] = {{-1, 1},         {-4, 4},      {0.25, 1}, {-8, 8},
                                    {-300, 300},     {-300, -100}, {99, 101}, {-0.05, 0.05},
                                    {-0.004, 0.004}, {-8, 8}};
  return kSpans[static_cast<size_t>(scale)];
}

/// The part of `wish` inside the interval, or else as wide a part at the interval's nearer end.
Span within(Span wish, const Interval& interval) {
  const double width = wish.high - wish.low;
  if (wish.high <= interval.low) wish = {interval.low, interval.low + width};
  if (wish.low >= interval.high) wish = {interval.high - width, interval.high};
  return {std::max(wish.low, interval.low), std::min(wish.high, interval.high)};
}

/// The nearest number of a float type from `bound` on, going up or down. With `strictly`, not
/// `bound` itself.
double representable(DType dtype, double bound, int direction, bool strictly) {
  const auto highest = static_cast<double>(highest_of(dtype));
  const int least_exponent = 1 - std::ilogb(highest);
  double value = narrowed(dtype, std::clamp(bound, -highest, highest));
  if (direction * value < direction * bound || (strictly && value == bound)) {
    const int exponent = std::max(value == 0 ? least_exponent : std::ilogb(value), least_exponent);
    value = narrowed(dtype, value + std::ldexp(direction, exponent + 1 - precision_of(dtype)));
  }
  return std::isfinite(value) ? value : std::nan("");
}

void seed_data(Tensor& tensor, uint64_t seed, Span span) {
  tensor.storage = Tensor::Storage::kRandom;
  tensor.data.clear();
  tensor.random = {seed, span.low, span.high};
  // The formula of the top level may round past its end.
  if (tensor.random.value_of(255) > span.high) tensor.random.high -= (span.high - span.low) / 256;
}

void draw_floats(SeededChoices& choices, Tensor& tensor, const Interval& interval, Scale scale) {
  const bool spreads = std::isfinite(interval.high - interval.low) && choices.one_in(2);
  const Span span = spreads ? Span{interval.low, interval.high} : within(span_of(scale), interval);
  const int64_t count = count_of(tensor.shape);
  const bool needs_list = scale == Scale::kSpikes || scale == Scale::kWhole;
  if (!fits_literal(tensor) || (count > kMaxListedFloats && !needs_list)) {
    return seed_data(tensor, choices.below(1 << 16), span);
  }
  const auto odds = static_cast<uint64_t>(std::max<int64_t>(count / 2, 8));
  // The higher one overflows an exponential whose maximum has overlooked it.
  const double spike = choices.one_in(3) ? span.high : 32 * span.high;
  const bool only_last = !choices.one_in(3);
  fill_elements(tensor, [&](int64_t flat, int) {
    if (spreads && choices.one_in(odds)) return choices.one_in(2) ? span.low : span.high;
    double value = span.low + (span.high - span.low) * choices.unit();
    if (scale == Scale::kWhole) value = std::round(value) + 0.0;
    if (scale == Scale::kSpikes) {
      value = flat == count - 1 || (!only_last && choices.one_in(odds)) ? spike : value / 64;
    }
    return std::clamp(value, interval.low, interval.high);
  });
}

/// Each value once, by steps that have no factor in common with the number of values.
void draw_unique(SeededChoices& choices, Tensor& tensor, int64_t low, int64_t high) {
  const int64_t values = std::min(high - low + 1, int64_t{1} << 40);
  int64_t step = choices.between(1, values);
  while (std::gcd(step, values) != 1) ++step;
  const int64_t first = choices.pick({int64_t{0}, values - 1, choices.between(0, values - 1)});
  fill_elements(tensor, [&](int64_t flat, int) { return low + (first + flat * step) % values; });
}

void draw_integers(SeededChoices& choices, Tensor& tensor, const Interval& interval, Scale scale,
                   bool unique) {
  constexpr double kLargest = 0x1p53;
  const DType dtype = tensor.dtype;
  Span span{interval.low, interval.high};
  if (!std::isfinite(span.high - span.low)) {
    const double size = scale == Scale::kWhole ? 4 : size_of(dtype) == 1 ? 255 : 100;
    span = within({-size, size}, interval);
  }
  span = {std::max({span.low, static_cast<double>(lowest_of(dtype)), -kLargest}),
          std::min({span.high, static_cast<double>(highest_of(dtype)), kLargest})};
  if (!fits_literal(tensor)) return seed_data(tensor, choices.below(1 << 16), span);
  const auto low = static_cast<int64_t>(span.low);
  const auto high = static_cast<int64_t>(span.high);
  if (unique) return draw_unique(choices, tensor, low, high);
  const auto ends = choices.weighted<uint64_t>({{3, 30}, {2, 0}, {1, 100}});
  const std::optional<int64_t> same =
      choices.one_in(10) ? std::optional(choices.between(low, high)) : std::nullopt;
  fill_elements(tensor, [&](int64_t, int) {
    if (same) return *same;
    return choices.percent(ends) ? choices.pick({high, low}) : choices.between(low, high);
  });
}

}  // namespace

Interval::Interval(const Operand& input, DType dtype, const Variables& variables) {
  const bool real = is_float(dtype);
  if (input.from) {
    const double from = input.from->value(variables);
    low = real ? representable(dtype, from, 1, false) : std::ceil(from);
    if (!real && low > std::min<Number>(highest_of(dtype), 0x1p53)) low = std::nan("");
    if (!real && low < lowest_of(dtype)) low = static_cast<double>(lowest_of(dtype));
  }
  if (input.below) {
    const double below = input.below->value(variables);
    high = real ? representable(dtype, below, -1, true) : std::ceil(below) - 1;
    if (!real && high < std::max<Number>(lowest_of(dtype), -0x1p53)) high = std::nan("");
    if (!real && high > highest_of(dtype)) high = static_cast<double>(highest_of(dtype));
  }
}

Scale draw_scale(Choices& choices) {
  using enum Scale;
  // clang-format off
  return choices.weighted<Scale>({
      {28, kUnit}, {12, kWhole}, {14, kPositive}, {12, kSeveral}, {8, kHundreds},
      {4, kFarBelowZero}, {3, kOffset}, {5, kSmall}, {4, kTiny}, {10, kSpikes}});
  // clang-format on
}

void draw_values(Choices& choices, Tensor& tensor, const Interval& interval, Scale scale,
                 bool unique) {
  // One choice seeds all the values, which leaves a fuzzer's bytes for what steers the code.
  SeededChoices values(choices.below(1 << 16));
  if (tensor.empty()) return make_literal(tensor);
  if (is_float(component_of(tensor.dtype))) return draw_floats(values, tensor, interval, scale);
  draw_integers(values, tensor, interval, scale, unique);
}

}  // namespace tensorvet::declared
