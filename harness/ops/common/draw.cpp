#include "ops/common/draw.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace tensorvet {
namespace {

constexpr int64_t kMaxDrawnLiterals = 600;

enum class Twist : uint8_t {
  kGap,
  kPermute,
  kReverse,
  kBroadcast,
  kOverlap,
  kOffset,
  kIdle,
  kNull
};
enum class Palette : uint8_t { kWhole, kUnit, kBright, kScaled, kWide, kSpecial };

void permute(Choices& choices, Arrangement& arrangement) {
  if (arrangement.axes.size() > 2 && choices.one_in(3)) {  // Channels last, or first.
    const bool last = choices.one_in(2);
    arrangement.axes[0].depth = -2;
    arrangement.axes[last ? 1 : arrangement.axes.size() - 1].depth = last ? 1 : -1;
    return;
  }
  for (Arrangement::Axis& axis : arrangement.axes) axis.depth = static_cast<int>(choices.below(8));
}

/// Strides that address nothing: those of unit axes, and all of an empty tensor's.
void scramble_unused_strides(Choices& choices, const Dims& shape, Arrangement& arrangement) {
  const bool empty = count_of(shape) == 0;
  const bool all_zero = choices.one_in(3);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!empty && shape[axis] != 1) continue;
    arrangement.axes[axis].stride =
        all_zero ? 0 : choices.pick<int64_t>({1, 0, 2, 3, 7, -1, 1000, int64_t{1} << 33});
  }
}

void twist(Choices& choices, const Dims& shape, Arrangement& arrangement) {
  const auto kind = choices.weighted<Twist>({{4, Twist::kGap},
                                             {4, Twist::kPermute},
                                             {3, Twist::kReverse},
                                             {2, Twist::kBroadcast},
                                             {1, Twist::kOverlap},
                                             {4, Twist::kOffset},
                                             {count_of(shape) == 0 ? 16 : 3, Twist::kIdle},
                                             {2, Twist::kNull}});
  if (kind == Twist::kOffset) arrangement.lead = choices.pick<int64_t>({1, 2, 3, 5, 16, 64});
  if (kind == Twist::kNull) arrangement.null_strides = true;
  if (kind == Twist::kPermute) permute(choices, arrangement);
  if (kind == Twist::kIdle) scramble_unused_strides(choices, shape, arrangement);
  if (shape.empty()) return;

  size_t at = choices.below(shape.size());
  for (size_t tries = shape.size(); tries > 0 && shape[at] < 2; --tries) {
    at = (at + 1) % shape.size();
  }
  Arrangement::Axis& axis = arrangement.axes[at];
  if (kind == Twist::kGap) axis.gap = choices.between(1, 3);
  if (kind == Twist::kReverse) axis.reversed = true;
  if (kind == Twist::kBroadcast) axis.stride = 0;
  if (kind == Twist::kOverlap) axis.stride = choices.between(1, 2);
}

Number draw_integer(Choices& choices, DType dtype, Palette palette) {
  const Number low = lowest_of(dtype);
  const Number high = highest_of(dtype);
  if (palette == Palette::kWide) return low + (high - low) * choices.unit();
  if (palette == Palette::kSpecial && choices.one_in(4)) return choices.one_in(2) ? low : high;
  const int64_t least = low < 0 && palette != Palette::kWhole ? -100 : 1;
  return static_cast<Number>(choices.between(least, 100));
}

double draw_real(Choices& choices, DType dtype, Palette palette, double scale) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  if (palette == Palette::kWhole) return static_cast<double>(choices.between(1, 99));
  const double unit = 2 * choices.unit() - 1;
  if (palette == Palette::kBright) return 1000 + 8 * unit;
  if (palette == Palette::kScaled) return unit * scale;
  if (palette == Palette::kWide) return std::ldexp(unit, static_cast<int>(choices.between(-9, 9)));
  if (palette != Palette::kSpecial || !choices.one_in(10)) return unit;
  return choices.pick<double>({std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity, 0,
                               -0.0, static_cast<double>(highest_of(dtype))});
}

}  // namespace

DType draw_value_dtype(Choices& choices) { return static_cast<DType>(choices.below(kValueDTypes)); }

DType steered_dtype(Choices& choices, const Aim& aim, size_t first_feature, DType drawn,
                    size_t count) {
  const auto fits = [&](DType dtype) {
    return aim.allows(first_feature + static_cast<size_t>(dtype));
  };
  if (fits(drawn)) return drawn;
  return draw_until([&] { return static_cast<DType>(choices.below(count)); }, fits);
}

int64_t draw_small_extent(Choices& choices) {
  return choices.weighted<int64_t>({{5, 1}, {5, 2}, {4, 3}, {3, 4}, {2, 5}, {1, 7}});
}

int64_t draw_vector_count(Choices& choices) {
  const auto width =
      choices.weighted<int64_t>({{8, 4}, {16, 8}, {12, 16}, {4, 32}, {3, 64}, {1, 128}, {1, 256}});
  const int64_t count = width * (width <= 16 ? choices.between(1, 3) : 1);
  return count + choices.pick<int64_t>({1, 0, -1, 1, 2, 3});
}

int64_t draw_model_width(Choices& choices) {
  // clang-format off
  const auto power = choices.weighted<int64_t>({
      {10, 32}, {20, 64}, {20, 128}, {26, 256}, {30, 512}, {30, 1024}, {14, 2048}, {8, 4096},
      {2, 8192}, {1, 16384}});
  // clang-format on
  if (choices.one_in(16)) return power + choices.between(0, power - 1);
  // Beside powers of two come such as 768, 1,280, 224 and 576.
  const auto eighths = choices.weighted<int64_t>(
      {{24, 8}, {7, 12}, {4, 10}, {2, 14}, {1, 9}, {1, 11}, {1, 13}, {1, 15}});
  return power / 8 * eighths + choices.pick<int64_t>({0, 0, 0, 1, -1});
}

int64_t draw_16_bit_limit(Choices& choices) {
  return (choices.one_in(4) ? 1 << 16 : 1 << 15) + choices.pick<int64_t>({1, 1, 0, 2, 3, 8});
}

Arrangement draw_dense_arrangement(Choices& choices, const Dims& shape) {
  constexpr int64_t kWide = 32;
  Arrangement arrangement(shape.size());
  const auto is_wide = [](int64_t extent) { return extent >= kWide; };
  arrangement.null_strides = std::ranges::any_of(shape, is_wide) && choices.one_in(3);
  return arrangement;
}

Arrangement draw_arrangement(Choices& choices, const Dims& shape) {
  Arrangement arrangement(shape.size());
  const int twists = choices.weighted<int>({{7, 1}, {2, 2}, {1, 4}});
  for (int i = 0; i < twists; ++i) twist(choices, shape, arrangement);
  return arrangement;
}

Arrangement draw_sparse_arrangement(Choices& choices, const Dims& shape, DType dtype) {
  const auto element_size = static_cast<int64_t>(size_of(dtype));
  const int64_t limit = int64_t{1} << choices.pick({31, 31, 32});
  // Past the limit in elements where the span allows it, and otherwise in bytes.
  const bool in_elements = limit * element_size <= kMaxSpanBytes / 2 && !choices.one_in(4);
  const int64_t distance = (in_elements ? limit : limit / element_size) + choices.between(1, 9);
  Arrangement arrangement(shape.size());
  const size_t axis = choices.below(shape.size() + 1);
  if (axis == shape.size() || shape[axis] < 2) {
    arrangement.lead = distance;
  } else {
    arrangement.axes[axis].stride = distance / (shape[axis] - 1) + 1;
  }
  return arrangement;
}

void draw_data(Choices& choices, Tensor& tensor) {
  const DType dtype = tensor.dtype;
  const uint64_t seed = choices.below(1 << 16);
  if (!fits_literal(tensor) || count_of(tensor.shape) > kMaxDrawnLiterals) {
    tensor.storage = Tensor::Storage::kRandom;
    tensor.data.clear();
    tensor.random = {seed, 1, 100};
    if (dtype == DType::kBool) tensor.random = {seed, 0, 1};
    return;
  }
  const auto palette = choices.weighted<Palette>({{40, Palette::kWhole},
                                                  {38, Palette::kUnit},
                                                  {4, Palette::kBright},
                                                  {6, Palette::kScaled},
                                                  {7, Palette::kWide},
                                                  {5, Palette::kSpecial}});
  // One choice seeds all the values, which leaves a fuzzer's bytes for what steers the code.
  SeededChoices values(seed);
  const int range = std::ilogb(static_cast<double>(highest_of(dtype))) * 3 / 4;
  const double scale = std::ldexp(1.0, static_cast<int>(values.between(-range, range)));
  if (dtype == DType::kBool) {
    fill_elements(tensor, [&](int64_t, int) { return values.one_in(2); });
  } else if (is_integer(dtype)) {
    fill_elements(tensor, [&](int64_t, int) { return draw_integer(values, dtype, palette); });
  } else {
    fill_elements(tensor, [&](int64_t, int) { return draw_real(values, dtype, palette, scale); });
  }
}

}  // namespace tensorvet
