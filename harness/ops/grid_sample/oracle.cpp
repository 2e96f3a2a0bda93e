// What each output element may be. docs/oracle.md derives the bound.

#include "ops/grid_sample/oracle.hpp"

#include <limits>

#include "ops/grid_sample/image.hpp"
#include "ops/grid_sample/operation.hpp"
#include "ops/grid_sample/rules.hpp"

namespace tensorvet::grid_sample {
namespace {

constexpr int64_t kLevels = 256;
/// With so much doubt in pixels, the range of a blend is half that of its pixels, and on one axis
/// nearest is never sure of its pixel.
constexpr double kVagueBlend = 0.25;
constexpr double kVagueNearest = 0.5;

/// `Real` is wider than any type in the case.
template <class Real>
class Sampler final : public ElementOracle {
 public:
  explicit Sampler(const Problem& problem)
      : problem_(problem), arithmetic_(problem), rank_(problem.spatial_rank), images_(problem) {
    const bool cubic = problem.mode == Mode::kCubic;
    const auto r = static_cast<double>(rank_);
    const auto taps = static_cast<double>(1 << (cubic ? 2 * rank_ : rank_));
    for (size_t axis = 0; axis < rank_; ++axis) {
      if (cubic) gain_ *= kCubicGain;
      if (problem.departure) gain_ *= problem.departure->gain;
    }
    slope_ = cubic ? kCubicSlope * gain_ / kCubicGain : gain_;
    const double roundings = cubic ? (kCubicWeightError * r / kCubicGain + r + taps + 1) * gain_
                                   : std::max(5 * r, 2 * r + taps - 1) + 2;
    rounding_ = roundings * arithmetic_.roundoff;
    underflow_ = 2 * taps * arithmetic_.underflow;
    largest_pixel_ = arithmetic_.largest_pixel / (cubic ? 8 * gain_ : 2);
    for (size_t axis = 0; axis < rank_; ++axis) places_[axis] = &own_places_[axis];
    list_places();
  }

  /// All channels of a point in a row, so that each point is worked out once.
  int64_t element_at(int64_t step) const override {
    if (problem_.nhwc || problem_.channels == 1 || problem_.points == 1) return step;
    const int64_t point = step / problem_.channels;
    const int64_t image = point / problem_.points * problem_.channels + step % problem_.channels;
    return image * problem_.points + point % problem_.points;
  }

  void accept(int64_t element, int component, Acceptable& out) override {
    const bool one_channel = problem_.channels == 1;
    move_to(one_channel ? element : problem_.point_of(element));
    out.free = overflows_;
    if (out.free) return;
    const Tensor& x = problem_.x;
    const int64_t channel = one_channel ? 0 : problem_.channel_of(element);
    const int64_t image = entry_ + channel * x.strides[problem_.channel_axis()];
    // Complex arithmetic carries a non-finite part over to the other one.
    if (is_complex(x.dtype) && problem_.mode != Mode::kNearest) {
      images_.component = 1 - component;
      images_.scan(box_, image, [&](Real value) { out.free |= !std::isfinite(value); });
    }
    images_.component = component;
    if (problem_.mode == Mode::kNearest) {
      accept_nearest(image, out);
    } else {
      accept_blend(image, out);
    }
    if (arithmetic_.rounds_last) round_to_output(out);
    if (x.dtype == DType::kBool) cast_to_bool(out);
    if (is_integer(x.dtype)) cast_to_integer(out);
  }

  /// It shares the bound with accept(), and saves the divisions, the ranges and the casts.
  Screened screen(const std::byte* values, int64_t step, int64_t end) override {
    const DType dtype = problem_.x.dtype;
    Screened passed;
    if (!is_float(dtype) || step == end) return passed;
    const int64_t channels = problem_.channels;
    const int64_t channel_stride = problem_.x.strides[problem_.channel_axis()];
    const int64_t output_stride = problem_.nhwc ? 1 : problem_.points;
    for (int64_t point = step / channels, channel = step % channels; step < end;
         ++point, channel = 0) {
      move_to(point);
      if (!overflows_ && has_readings()) break;
      const int64_t first = problem_.nhwc ? point * channels
                                          : point + batch_entry_ * (channels - 1) * problem_.points;
      for (; channel < channels && step < end; ++channel, ++step) {
        const int64_t element = first + channel * output_stride;
        const Real value = load<Real>(dtype, values, element);
        const Fit fit = overflows_ ? Fit::kFree : fit_of(entry_ + channel * channel_stride, value);
        if (fit == Fit::kOutside) return passed;
        ++passed.count;
        passed.free += fit == Fit::kFree;
      }
    }
    return passed;
  }

 private:
  enum class Fit : uint8_t { kOutside, kInside, kFree };

  /// What follows from one coordinate on its axis.
  struct Place {
    Axis<Real> axis;
    Window window;
    Window other_window;
    Taps<Real> taps;
    Real doubt;
    bool overflows;
    bool clampable;
    bool outside;
  };

  /// The pixels within reach of an element.
  struct Pixels {
    Real low = std::numeric_limits<Real>::infinity();
    Real high = -std::numeric_limits<Real>::infinity();
    bool frees = false;

    Real magnitude() const { return std::max(-low, high); }
  };

  void find_place(size_t i, double coordinate, Place& place) const {
    place.overflows = Axis<Real>::overflows(arithmetic_, problem_.extent(i), coordinate);
    if (place.overflows) return;
    // This and the taps are built in place: copying what was just written stalls the processor.
    const Axis<Real>& axis =
        *std::construct_at(&place.axis, problem_, arithmetic_, problem_.extent(i), coordinate);
    place.doubt = axis.effective_doubt();
    place.clampable = place.outside = false;
    if (problem_.mode == Mode::kNearest) {
      place.window = axis.nearest(true);
      place.other_window =
          problem_.padding == Padding::kReflection ? axis.nearest(false) : place.window;
      return;
    }
    place.window = place.other_window = axis.reach();
    new (&place.taps) Taps<Real>(axis.taps(false));
    if (problem_.mode == Mode::kCubic && problem_.padding == Padding::kBorder &&
        axis.clamping_matters()) {
      (axis.surely_outside() ? place.outside : place.clampable) = true;
    }
  }

  /// A seeded grid has few values, so with many points each is worked out once.
  void list_places() {
    const Tensor& grid = problem_.grid;
    if (grid.storage != Tensor::Storage::kRandom || problem_.departure ||
        problem_.batch * problem_.points < 2 * kLevels) {
      return;
    }
    by_level_.resize(rank_ * kLevels);
    for (size_t i = 0; i < by_level_.size(); ++i) {
      const double value = grid.random.value_of(static_cast<int>(i % kLevels));
      find_place(i / kLevels, narrowed(grid.dtype, value), by_level_[i]);
    }
  }

  void move_to(int64_t point) {
    if (point == point_) return;
    point_ = point;
    batch_entry_ = problem_.points == 1 ? point : point / problem_.points;
    entry_ = problem_.x.origin() + batch_entry_ * problem_.x.strides[0];
    if (by_level_.empty()) {
      const auto coordinates = problem_.coordinates(point);
      for (size_t i = 0; i < rank_; ++i) find_place(i, coordinates[i], own_places_[i]);
    } else {
      const Tensor& grid = problem_.grid;
      const int64_t flat = point * static_cast<int64_t>(rank_);
      int64_t at = dense_grid_ ? grid.origin() + flat : grid.locate(flat);
      for (size_t i = rank_; i-- > 0; at += grid.strides.back()) {
        places_[i] = &by_level_[i * kLevels + grid.random.level(at)];
      }
    }
    doubt_ = 0;
    clampable_ = outside_ = 0;
    overflows_ = tied_ = false;
    for (size_t i = 0; i < rank_; ++i) {
      const Place& place = *places_[i];
      overflows_ = place.overflows;
      if (overflows_) return;
      box_[i] = place.window;
      if (problem_.mode == Mode::kNearest) {
        tied_ |= place.window != place.other_window;
        doubt_ = std::max(doubt_, place.doubt);
        continue;
      }
      stencil_[i] = place.taps;
      doubt_ += place.doubt;
      clampable_ |= static_cast<unsigned>(place.clampable) << i;
      outside_ |= static_cast<unsigned>(place.outside) << i;
    }
  }

  /// Whether an open rule applies to the current point.
  bool has_readings() const { return tied_ || outside_ != 0 || clampable_ != 0; }

  /// For a float x, at a point without readings.
  Fit fit_of(int64_t image, Real value) const {
    if (problem_.mode == Mode::kNearest) {
      bool frees = false;
      bool found = false;
      images_.scan(box_, image, [&](Real pixel) {
        frees |= !std::isfinite(pixel);
        found |= pixel == value;
      });
      if (frees) return Fit::kFree;
      if (!found) return Fit::kOutside;
      return is_vague_nearest(image) ? Fit::kFree : Fit::kInside;
    }
    const Pixels pixels = pixels_near(image);
    if (pixels.frees) return Fit::kFree;
    const auto [from, to] = range_of(pixels, stencil_, image);
    if (overflows_output(from, to)) return Fit::kFree;
    const DType dtype = problem_.x.dtype;
    const bool inside =
        (value >= from && value <= to) ||
        (arithmetic_.rounds_last && value == narrowed(dtype, value < from ? from : to));
    if (!inside) return Fit::kOutside;
    return is_loose(pixels, to - from) ? Fit::kFree : Fit::kInside;
  }

  /// Whether the last rounding may overflow, which a cast may or may not saturate.
  bool overflows_output(Real from, Real to) const {
    return arithmetic_.rounds_last && std::max(-from, to) > largest_output_;
  }

  /// Whether a range of this width is too wide to be a test: it is as wide as the pixels are large,
  /// or takes in half of a difference between them that rounding alone would not hide.
  bool is_loose(const Pixels& pixels, Real width) const {
    return width > pixels.magnitude() ||
           (doubt_ * slope_ >= kVagueBlend &&
            pixels.high - pixels.low > 2 * rounding_ * pixels.magnitude());
  }

  bool is_vague_nearest(int64_t image) const {
    if (doubt_ < kVagueNearest) return false;
    const Pixels pixels = pixels_near(image);
    return pixels.low != pixels.high;
  }

  Pixels pixels_near(int64_t image) const {
    Pixels pixels;
    images_.scan(box_, image, [&](Real value) {
      pixels.frees |= !(std::fabs(value) <= largest_pixel_);
      pixels.low = std::min(pixels.low, value);
      pixels.high = std::max(pixels.high, value);
    });
    return pixels;
  }

  std::pair<Real, Real> range_of(const Pixels& pixels, const Stencil<Real>& stencil,
                                 int64_t image) const {
    if (pixels.magnitude() == 0) return {0, 0};
    const auto [low, high, frees] = pixels;
    const Real rounding = rounding_ * pixels.magnitude() + underflow_;
    const Real shift = std::min<Real>(doubt_ * slope_, 2 * gain_) * (high - low);
    const Real overshoot = (gain_ - 1) * (high - low) / 2;
    const Real value = images_.blend(stencil, image);
    return {std::max(value - shift, low - overshoot) - rounding,
            std::min(value + shift, high + overshoot) + rounding};
  }

  void accept_nearest(int64_t image, Acceptable& out) const {
    const bool integer = is_integer(problem_.x.dtype);
    const auto add = [&](const Box& box, ReadingRef reading) {
      images_.scan(box, image, [&](Real value) {
        out.free |= !std::isfinite(value);
        // A large integer may lose digits on its way through floating point.
        const bool lossy = integer && std::fabs(value) > 0x1p24;
        if (!lossy) return out.allow(value, value, reading);
        const Number radius = std::fabs(value) * 0x1p-24L;
        out.allow(value - radius, value + radius, reading);
      });
    };
    out.loose |= is_vague_nearest(image);
    if (!tied_) return add(box_, {});
    add(box_, {&kReflectedTie, 0});
    Box other;
    for (size_t i = 0; i < rank_; ++i) other[i] = places_[i]->other_window;
    add(other, {&kReflectedTie, 1});
  }

  void accept_blend(int64_t image, Acceptable& out) const {
    const Pixels pixels = pixels_near(image);
    out.free |= pixels.frees;
    if (out.free) return;
    if (pixels.magnitude() == 0) return out.allow(0);

    const auto add = [&](const Stencil<Real>& stencil, ReadingRef reading) {
      const auto [from, to] = range_of(pixels, stencil, image);
      out.allow(from, to, reading);
      out.free |= overflows_output(from, to);
      out.loose |= is_loose(pixels, to - from);
    };
    add(stencil_, outside_ != 0 ? ReadingRef{&kCubicBorder, 0} : ReadingRef{});
    // Implementations that clamp the point differ on the outer half of the edge pixels, so each
    // axis that has its point there may go either way.
    for (unsigned chosen = clampable_;; chosen = (chosen - 1) & clampable_) {
      if ((chosen | outside_) != 0) {
        Stencil<Real> stencil;
        for (size_t i = 0; i < rank_; ++i)
          stencil[i] = places_[i]->axis.taps((chosen | outside_) >> i & 1U);
        add(stencil, {&kCubicBorder, 1});
      }
      if (chosen == 0) break;
    }
  }

  void round_to_output(Acceptable& out) const {
    for (Acceptable::Range& range : out.ranges) {
      range.low = narrowed(problem_.x.dtype, range.low);
      range.high = narrowed(problem_.x.dtype, range.high);
    }
  }

  static void cast_to_bool(Acceptable& out) {
    for (Acceptable::Range& range : out.ranges) {
      const bool can_be_false = range.low <= 0 && range.high >= 0;
      const bool can_be_true = range.low != 0 || range.high != 0;
      out.loose |= can_be_false && can_be_true;
      range = {can_be_false ? 0.0L : 1.0L, can_be_true ? 1.0L : 0.0L, range.reading};
    }
  }

  void cast_to_integer(Acceptable& out) const {
    for (size_t i = 0, count = out.ranges.size(); i < count; ++i) {
      const auto [low, high, reading] = out.ranges[i];
      out.ranges[i] = {round_inward(low), round_inward(high), reading};
      if (problem_.mode == Mode::kNearest) continue;
      // A tie may go either way. A range has one reading, and keeps the one that --like can pin.
      const Number first = round_up(low - 0.5L);
      const Number last = round_down(high + 0.5L);
      if (first == out.ranges[i].low && last == out.ranges[i].high) continue;
      if (!reading) out.ranges[i].reading = {&kIntegerCast, 0};
      out.allow(first, last, reading ? reading : ReadingRef{&kIntegerCast, 1});
    }
    const DType dtype = problem_.x.dtype;
    for (const Acceptable::Range& range : out.ranges) {
      out.free |= range.low < lowest_of(dtype) || range.high > highest_of(dtype);
    }
  }

  const Problem problem_;
  const Arithmetic arithmetic_;
  const size_t rank_;
  Images<Real> images_;
  Real gain_ = 1;
  Real slope_;
  Real rounding_;
  Real underflow_;
  Real largest_pixel_;
  const Real largest_output_ = static_cast<Real>(highest_of(problem_.x.dtype));
  const bool dense_grid_ = is_dense(problem_.grid);
  /// For each axis and each level of a seeded grid. Empty if that does not pay.
  std::vector<Place> by_level_;

  // The current point.
  int64_t point_ = -1;
  int64_t batch_entry_ = 0;
  int64_t entry_ = 0;
  bool overflows_ = false;
  /// The sum over the axes, or for nearest the largest.
  Real doubt_ = 0;
  /// One bit for each axis on which cubic with border may clamp the point, or under that reading
  /// must.
  unsigned clampable_ = 0;
  unsigned outside_ = 0;
  /// Whether nearest has a reflected tie.
  bool tied_ = false;
  std::array<const Place*, kMaxSpatialRank> places_;
  std::array<Place, kMaxSpatialRank> own_places_;
  Stencil<Real> stencil_;
  Box box_;
};

}  // namespace

std::unique_ptr<ElementOracle> make_sampler(const Problem& problem) {
  if (!problem.samples()) return make_oracle([](int64_t, int, Acceptable&) {});
  const DType x = component_of(problem.x.dtype);
  const bool long_integers = problem.mode == Mode::kNearest && is_integer(x) && size_of(x) == 8;
  if (x == DType::kFloat64 || problem.grid.dtype == DType::kFloat64 || long_integers) {
    return std::make_unique<Sampler<long double>>(problem);
  }
  return std::make_unique<Sampler<double>>(problem);
}

bool expect_errors(const Problem& problem, Expectation& expectation) {
  const auto error_if = [&](bool broken, ErrorClass error, std::string_view reason) {
    if (!broken) return;
    expectation.errors |= error_set(error);
    if (expectation.reason.empty()) expectation.reason = reason;
  };
  error_if(problem.bad_rank, ErrorClass::kRank, "inputs of the wrong rank");
  error_if(problem.bad_grid_shape, ErrorClass::kShape, "a grid with the wrong last extent");
  error_if(problem.bad_batch, ErrorClass::kShape, "unequal batch sizes");
  error_if(problem.bad_grid_dtype, ErrorClass::kDType, "a grid that is not of a float type");
  error_if(problem.bad_attribute, ErrorClass::kAttribute, "an invalid attribute");
  error_if(problem.bad_layout, ErrorClass::kLayout, {});
  error_if(problem.empty_image, ErrorClass::kEmptyInput, "an x with an empty spatial axis");

  // A rejection shows a reading only if no other open rule could explain it.
  int open_rules = 0;
  const auto open_if = [&](bool applies, ErrorClass error, const Rule& rule, std::string_view why) {
    error_if(applies, error, why);
    if (applies) expectation.open_rule = ++open_rules == 1 ? &rule : nullptr;
  };
  open_if(problem.empty_image, ErrorClass::kEmptyInput, kEmptyBoth, {});
  open_if(problem.odd_align, ErrorClass::kAttribute, kAlignValue, "this align_corners");
  open_if(problem.odd_opset16_rank, ErrorClass::kRank, kOpset16Rank, "this rank at opset 16");
  open_if(problem.early_bfloat16, ErrorClass::kDType, kBFloat16Opset, "bfloat16 at this opset");
  if (!problem.well_formed() || (problem.empty_image && !problem.empty_output())) {
    expectation.open_rule = nullptr;
    return false;
  }
  return true;
}

Expectation GridSample::oracle(const Case& c, const Policy& policy) const {
  Problem problem(c);
  problem.precision = policy.precision;
  Expectation expectation = Expectation::of({.dtype = problem.x.dtype});
  if (!expect_errors(problem, expectation)) return expectation;
  expectation.outputs[0].shape = problem.output_shape();
  expectation.outputs[0].elements = make_sampler(problem);
  return expectation;
}

}  // namespace tensorvet::grid_sample
