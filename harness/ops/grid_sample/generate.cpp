#include <cmath>
#include <tuple>

#include "ops/common/draw.hpp"
#include "ops/grid_sample/features.hpp"
#include "ops/grid_sample/operation.hpp"
#include "ops/grid_sample/points.hpp"

namespace tensorvet::grid_sample {
namespace {

// clang-format off
enum class Size : uint8_t {
  kTiny, kRoomy, kChannels, kPoints, kLongAxis, kPlane, kSparse, kModelWidth, k16BitLimit
};
enum class Flaw : uint8_t {
  kNone, kEmptyOutput, kEmptyImage, kEmptyBoth, kLowRank, kUnequalRanks, kGridShape, kBatch,
  kGridDType, kMode, kPadding, kAlignValue, kOpset16Rank, kEarlyBFloat16
};
// clang-format on

/// A valid case, before it has tensors.
struct Sketch {
  int64_t batch = 1;
  int64_t channels = 1;
  Dims extents;
  Dims points;
  DType x = DType::kFloat32;
  DType grid = DType::kFloat32;
  bool nhwc = false;
  bool align = false;
};

int64_t& any_entry(Choices& choices, Dims& dims) { return dims[choices.below(dims.size())]; }

DType draw_float(Choices& choices) {
  return choices.pick({DType::kFloat32, DType::kFloat64, DType::kFloat16, DType::kBFloat16});
}

using DTypes = std::pair<DType, DType>;

DTypes draw_any_dtypes(Choices& choices, uint64_t other_share) {
  if (!choices.percent(other_share)) return {DType::kFloat32, DType::kFloat32};
  if (choices.percent(45)) {
    const DType x = choices.one_in(2) ? draw_float(choices) : draw_value_dtype(choices);
    return {x, choices.one_in(2) || is_float(x) ? draw_float(choices) : DType::kFloat32};
  }
  const auto both =
      choices.weighted<DType>({{4, DType::kFloat64}, {3, DType::kFloat16}, {2, DType::kBFloat16}});
  return {both, both};
}

/// Of x and of the grid.
DTypes draw_dtypes(Choices& choices, const Aim& aim, uint64_t other_share) {
  const auto fits = [&](DTypes dtypes) {
    if (aim.avoided.none()) return true;
    FeatureSet set;
    mark_dtypes(dtypes.first, dtypes.second, set);
    return (set & aim.avoided).none();
  };
  const DTypes usual = draw_until([&] { return draw_any_dtypes(choices, other_share); }, fits);
  if (fits(usual)) return usual;
  const auto even = [&] {
    const DType x = draw_value_dtype(choices);
    return DTypes(x, draw_float(choices));
  };
  return draw_until(even, fits);
}

/// The number of spatial axes.
size_t draw_rank(Choices& choices, const Aim& aim, bool large) {
  const auto fits = [&](size_t rank) { return aim.allows(bits().rank.bit_of(rank + 2)); };
  const size_t usual = draw_until(
      [&] { return choices.weighted<size_t>({{56, 2}, {17, 1}, {23, 3}, {large ? 0 : 4, 4}}); },
      fits);
  if (fits(usual)) return usual;
  return draw_until([&] { return 1 + choices.below(kMaxSpatialRank); }, fits);
}

/// Just past a count that a narrow integer or float can hold, or anywhere up to twice that.
int64_t just_past(Choices& choices, int64_t limit) {
  return limit + choices.between(1, choices.one_in(3) ? limit : 8);
}

void draw_tiny_sizes(Choices& choices, size_t rank, Sketch& sketch) {
  sketch.batch = choices.weighted<int64_t>({{14, 1}, {5, 2}, {1, 3}});
  sketch.channels = choices.weighted<int64_t>({{11, 1}, {5, 2}, {3, 3}, {1, 4}});
  sketch.extents.resize(rank);
  sketch.points.assign(rank, 1);
  for (int64_t& extent : sketch.extents) {
    extent = rank > 2 ? choices.between(1, rank > 3 ? 3 : 4) : draw_small_extent(choices);
  }
  for (int64_t i = choices.between(0, 2); i > 0; --i) {
    any_entry(choices, sketch.points) = choices.between(2, 3);
  }
}

/// Gives one axis of x or of the grid this width. The others stay short, to keep the case cheap,
/// but one may be 2, so that a stride which has the width as a factor counts.
void widen(Choices& choices, int64_t width, Sketch& sketch) {
  std::vector<int64_t*> axes{&sketch.channels, &sketch.batch};
  for (int64_t& extent : sketch.points) axes.push_back(&extent);
  for (int64_t* extent : axes) *extent = 1;
  for (int64_t& extent : sketch.extents) {
    extent = choices.between(1, 2);
    axes.push_back(&extent);
  }
  *axes[choices.below(axes.size())] = 2;
  // Libraries most often pick a kernel by the channels, so that axis is drawn twice as often.
  *axes[choices.below(axes.size() + 1) % axes.size()] = width;
}

void enlarge(Choices& choices, Size size, Sketch& sketch) {
  const size_t rank = sketch.extents.size();
  if (size == Size::kTiny || size == Size::kSparse) return;
  if (size == Size::kModelWidth) return widen(choices, draw_model_width(choices), sketch);
  if (size == Size::k16BitLimit) return widen(choices, draw_16_bit_limit(choices), sketch);
  if (size != Size::kRoomy && !choices.one_in(8)) sketch.batch = sketch.channels = 1;
  const auto few = [&](Dims& dims) {
    for (int64_t& extent : dims) extent = choices.between(1, 2);
  };
  if (size == Size::kRoomy) {
    // Room for cubic to stay inside the image, and for more kinds of ties.
    for (int64_t& extent : sketch.extents) extent = choices.between(4, rank > 2 ? 5 : 12);
    if (choices.one_in(4)) any_entry(choices, sketch.extents) = draw_vector_count(choices);
  } else if (size == Size::kChannels) {
    sketch.channels = draw_vector_count(choices);
    few(sketch.points);
  } else if (size == Size::kPoints) {
    few(sketch.points);
    any_entry(choices, sketch.points) = draw_vector_count(choices);
  } else if (size == Size::kLongAxis) {
    few(sketch.extents);
    const int bits = choices.weighted<int>({{12, 8}, {3, 10}, {10, 11}, {1, 15}, {1, 16}});
    any_entry(choices, sketch.extents) = just_past(choices, int64_t{1} << bits);
  } else {
    const double area = choices.one_in(3) ? 0x1p16 : 0x1p15;
    const auto side = static_cast<int64_t>(std::pow(area, 1 / static_cast<double>(rank)));
    for (int64_t& extent : sketch.extents) extent = side + choices.between(1, side / 8);
  }
}

Flaw draw_any_flaw(Choices& choices) {
  // clang-format off
  return choices.weighted<Flaw>({
      {820, Flaw::kNone}, {40, Flaw::kEmptyOutput}, {40, Flaw::kEmptyImage}, {12, Flaw::kEmptyBoth},
      {7, Flaw::kLowRank}, {9, Flaw::kUnequalRanks}, {12, Flaw::kGridShape}, {12, Flaw::kBatch},
      {8, Flaw::kGridDType}, {16, Flaw::kMode}, {8, Flaw::kPadding}, {7, Flaw::kAlignValue},
      {7, Flaw::kOpset16Rank}, {2, Flaw::kEarlyBFloat16}});
  // clang-format on
}

/// What a case with this flaw is sure to have.
FeatureSet features_with(Flaw flaw) {
  const Features& bit = bits();
  const auto invalid = [&](size_t how) { return FeatureSet().set(bit.not_valid).set(how); };
  const auto valid = [&](size_t how) { return FeatureSet().set(bit.valid).set(how); };
  // clang-format off
  switch (flaw) {
    case Flaw::kEmptyOutput: return valid(bit.empty_output);
    case Flaw::kEmptyImage: return invalid(bit.empty_input);
    case Flaw::kEmptyBoth: return valid(bit.empty_both);
    case Flaw::kLowRank: case Flaw::kUnequalRanks: return invalid(bit.bad_rank);
    case Flaw::kGridShape: return invalid(bit.bad_grid_shape);
    case Flaw::kBatch: return invalid(bit.bad_batch);
    case Flaw::kGridDType: return invalid(bit.bad_grid_dtype).set(bit.other_grid_dtype);
    case Flaw::kMode: return invalid(bit.bad_attribute).set(bit.other_mode);
    case Flaw::kPadding: return invalid(bit.bad_attribute).set(bit.other_padding);
    case Flaw::kAlignValue: return valid(bit.odd_align);
    case Flaw::kOpset16Rank: return valid(bit.odd_opset16_rank);
    case Flaw::kEarlyBFloat16: return valid(bit.early_bfloat16);
    default: return valid(bit.valid);
  }
  // clang-format on
}

Flaw draw_flaw(Choices& choices, const Aim& aim) {
  if (aim.is_open()) return draw_any_flaw(choices);
  if (aim.wanted.any()) {
    const auto any = static_cast<Flaw>(choices.below(static_cast<int>(Flaw::kEarlyBFloat16) + 1));
    if (aim.admits(features_with(any))) return any;
  }
  return draw_until([&] { return draw_any_flaw(choices); },
                    [&](Flaw flaw) { return (features_with(flaw) & aim.avoided).none(); });
}

void make_empty(Choices& choices, Flaw flaw, Sketch& sketch) {
  if (flaw == Flaw::kEmptyImage || flaw == Flaw::kEmptyBoth) any_entry(choices, sketch.extents) = 0;
  if (flaw != Flaw::kEmptyOutput && flaw != Flaw::kEmptyBoth) return;
  int64_t& point_extent = any_entry(choices, sketch.points);
  *choices.pick({&point_extent, &point_extent, &sketch.batch, &sketch.channels}) = 0;
}

int64_t draw_opset(Choices& choices, Flaw flaw, const Sketch& sketch) {
  const bool bfloat16 = sketch.x == DType::kBFloat16 || sketch.grid == DType::kBFloat16;
  if (flaw == Flaw::kOpset16Rank && !bfloat16) return 16;
  if (bfloat16 && flaw != Flaw::kEarlyBFloat16) return 22;
  return choices.weighted<int64_t>({{5, 22}, {3, 20}, {sketch.extents.size() == 2 ? 3 : 0, 16}});
}

Mode draw_mode(Choices& choices, const Aim& aim, const Sketch& sketch) {
  const Mode mode = draw_until(
      [&] {
        return choices.weighted<Mode>({{4, Mode::kLinear}, {3, Mode::kNearest}, {3, Mode::kCubic}});
      },
      [&](Mode drawn) { return aim.allows(bits().of(drawn)); });
  if (mode != Mode::kCubic) return mode;
  // Cubic on many points in many dimensions takes long, so it is rarer there.
  const int64_t work = sketch.batch * sketch.channels * count_of(sketch.points);
  const int64_t taps = work << (2 * sketch.extents.size());
  const bool skipped =
      taps > 1 << 21 || (taps > 1 << 15 && aim.allows(bits().linear) && !choices.one_in(3));
  return skipped ? Mode::kLinear : mode;
}

Attributes draw_attributes(Choices& choices, const Aim& aim, Flaw flaw, const Sketch& sketch) {
  const int64_t opset =
      draw_until([&] { return draw_opset(choices, flaw, sketch); },
                 [&](int64_t drawn) { return aim.allows(bits().of_opset(drawn)); });
  const Mode mode = draw_mode(choices, aim, sketch);
  const Padding padding = draw_until([&] { return static_cast<Padding>(choices.below(3)); },
                                     [&](Padding drawn) { return aim.allows(bits().of(drawn)); });

  Attributes attributes;
  const bool terse = choices.one_in(6);
  const auto give = [&](bool is_default) { return !(is_default && terse) || choices.one_in(4); };
  if (give(!sketch.align)) attributes.set("align_corners", int64_t{sketch.align});
  if (sketch.nhwc) attributes.set("layout", "nhwc");
  if (give(mode == Mode::kLinear)) attributes.set("mode", name_of(mode, opset));
  attributes.set("opset", opset);
  if (give(padding == Padding::kZeros)) attributes.set("padding_mode", name_of(padding));

  if (flaw == Flaw::kAlignValue)
    attributes.set("align_corners", choices.pick<int64_t>({2, -1, 256}));
  if (flaw == Flaw::kPadding) {
    attributes.set("padding_mode",
                   choices.pick({"wrap", "zero", "reflect", "Border", "zeros ", ""}));
  }
  if (flaw == Flaw::kMode && choices.one_in(2)) {
    attributes.set("mode",
                   choices.pick({"area", "trilinear", "Linear", "near", "nearest-exact", ""}));
  } else if (flaw == Flaw::kMode) {
    const Mode renamed = choices.one_in(2) ? Mode::kCubic : Mode::kLinear;
    attributes.set("mode", name_of(renamed, opset < 20 ? 20 : 16));
  }
  return attributes;
}

void break_shapes(Choices& choices, Flaw flaw, Dims& x, Dims& grid) {
  const auto other_than = [&](int64_t extent) {
    return choices.pick<int64_t>({extent + 1, extent - 1, extent == 1 ? 3 : 1, 0});
  };
  if (flaw == Flaw::kGridShape) grid.back() = other_than(grid.back());
  if (flaw == Flaw::kBatch) {
    int64_t& batch = choices.one_in(2) ? x[0] : grid[0];
    batch = other_than(batch);
  }
  if (flaw == Flaw::kLowRank) {
    x.resize(static_cast<size_t>(2 - choices.between(0, 2)));
    grid.resize(x.size());
  }
  if (flaw == Flaw::kUnequalRanks) {
    Dims& shape = choices.one_in(2) ? x : grid;
    if (choices.one_in(2)) {
      shape.erase(shape.begin() + 1);
    } else {
      shape.insert(shape.begin() + 1, 1);
    }
  }
}

}  // namespace

Tensor draw_descriptor(Choices& choices, const Aim& aim, DType dtype, Dims shape, bool arranged,
                       bool sparse) {
  const Features& bit = bits();
  if (!arranged && !sparse) {
    if (!aim.allows(bit.not_canonical)) return describe(dtype, std::move(shape));
    const Arrangement dense = draw_dense_arrangement(choices, shape);
    return describe(dtype, std::move(shape), dense);
  }
  const auto draw = [&] {
    return describe(
        dtype, shape,
        sparse ? draw_sparse_arrangement(choices, shape, dtype) : draw_arrangement(choices, shape));
  };
  return draw_until(draw, [&](const Tensor& tensor) {
    return (aim.allows(bit.strided) || is_dense(tensor)) &&
           (aim.allows(bit.not_canonical) || has_canonical_strides(tensor));
  });
}

Case Sampling::generate(Choices& choices, const Aim& aim) const {
  const Features& bit = bits();
  // clang-format off
  const auto size = choices.weighted<Size>({
      {7562, Size::kTiny}, {200, Size::kModelWidth}, {1200, Size::kRoomy}, {300, Size::kChannels},
      {300, Size::kPoints}, {290, Size::kLongAxis}, {90, Size::kPlane}, {50, Size::kSparse},
      {8, Size::k16BitLimit}});
  // clang-format on
  const bool large = size >= Size::kLongAxis;
  const Flaw flaw = large ? Flaw::kNone : draw_flaw(choices, aim);
  size_t rank = draw_rank(choices, aim, large);
  if (flaw == Flaw::kOpset16Rank) rank = choices.pick<size_t>({3, 1});

  Sketch sketch{.nhwc = choices.percent(22), .align = choices.one_in(2)};
  if (!aim.allows(sketch.nhwc ? bit.nhwc : bit.nchw)) sketch.nhwc = !sketch.nhwc;
  if (!aim.allows(sketch.align ? bit.aligned : bit.unaligned)) sketch.align = !sketch.align;
  draw_tiny_sizes(choices, rank, sketch);
  enlarge(choices, size, sketch);
  make_empty(choices, flaw, sketch);
  // Other types than float32 take longer to judge.
  std::tie(sketch.x, sketch.grid) = draw_dtypes(choices, aim, size >= Size::kModelWidth ? 24 : 48);
  if (flaw == Flaw::kEarlyBFloat16) sketch.x = sketch.grid = DType::kBFloat16;
  if (flaw == Flaw::kGridDType) {
    sketch.grid = choices.pick({DType::kInt32, DType::kInt64, DType::kUInt8, DType::kBool});
  }

  Dims x_shape = image_shape(sketch.batch, sketch.channels, sketch.extents, sketch.nhwc);
  Dims grid_shape = image_shape(sketch.batch, static_cast<int64_t>(rank), sketch.points, true);
  break_shapes(choices, flaw, x_shape, grid_shape);

  const bool sparse_grid = size == Size::kSparse && choices.one_in(3);
  const bool sparse_x = size == Size::kSparse && !sparse_grid;
  Case c{this, draw_attributes(choices, aim, flaw, sketch)};
  c.inputs.reserve(2);
  Tensor& x = c.inputs.emplace_back(draw_descriptor(choices, aim, sketch.x, std::move(x_shape),
                                                    choices.percent(large ? 5 : 18), sparse_x));
  Tensor& grid =
      c.inputs.emplace_back(draw_descriptor(choices, aim, sketch.grid, std::move(grid_shape),
                                            choices.percent(large ? 3 : 14), sparse_grid));
  draw_data(choices, x);
  // On a large image the highest indices matter, and a far reflection would make the oracle read
  // all of it.
  const Spread spread =
      large ? choices.pick({Spread::kEnds, Spread::kInside, Spread::kEdges}) : draw_spread(choices);
  draw_points(choices, spread, sketch.extents, sketch.align, grid);
  return c;
}

Case Sampling::refill(const Case& old, Choices& choices) const {
  Case c = old.bare();
  const Problem problem(c);
  draw_data(choices, c.inputs[0]);
  if (problem.bad_rank) return c;
  Dims extents(problem.spatial_rank);
  for (size_t axis = 0; axis < extents.size(); ++axis) extents[axis] = problem.extent(axis);
  draw_points(choices, draw_spread(choices), extents, problem.align, c.inputs[1]);
  return c;
}

Case Sampling::follow(const Case& previous, Choices& choices, const Aim& aim) const {
  const Problem before(previous);
  const auto small = [](const Tensor& tensor) {
    return tensor.storage == Tensor::Storage::kLiteral;
  };
  if (!before.samples() || !small(before.x) || !small(before.grid)) {
    return Sampling::generate(choices, aim);
  }
  Case c = previous.bare();
  const auto next = [&](auto value) {
    return static_cast<decltype(value)>((static_cast<int>(value) + choices.between(1, 2)) % 3);
  };
  const uint64_t change = choices.below(7);
  if (change == 0) c.attributes.set("mode", name_of(next(before.mode), before.opset));
  if (change == 1) c.attributes.set("padding_mode", name_of(next(before.padding)));
  if (change == 2) c.attributes.set("align_corners", int64_t{!before.align});
  if (change == 3) c.attributes.set("layout", before.nhwc ? "nchw" : "nhwc");
  if (change == 4) {
    const DType dtype = before.x.dtype == DType::kFloat32 ? DType::kFloat64 : DType::kFloat32;
    for (Tensor& tensor : c.inputs) tensor = describe(dtype, tensor.shape);
  }
  if (change == 5) {
    c.inputs[0] =
        describe(before.x.dtype, before.x.shape, draw_arrangement(choices, before.x.shape));
  }
  return change >= 4 || choices.one_in(2) ? Sampling::refill(c, choices) : std::move(c);
}

}  // namespace tensorvet::grid_sample
