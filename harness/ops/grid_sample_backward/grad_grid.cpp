// A point's gradient along one axis is a blend in which that axis has slopes for weights.

#include "ops/grid_sample_backward/oracle.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

template <class Real>
class PointGradients final : public ElementOracle {
 public:
  PointGradients(const Problem& problem, const Tensor& upstream, const BackwardDeparture& slip)
      : problem_(problem),
        upstream_(upstream),
        slip_(slip),
        sums_(problem, slip),
        rank_(problem.spatial_rank),
        images_(problem),
        end_channel_(problem.channels) {
    if (slip.channel) {
      first_channel_ = (*slip.channel + problem.channels) % problem.channels;
      end_channel_ = first_channel_ + 1;
    }
    const auto r = static_cast<Real>(rank_);
    Real terms = static_cast<Real>(problem.channels) * sums_.taps;
    for (size_t axis = 1; axis < rank_; ++axis) other_gains_ *= sums_.gain, terms *= sums_.taps;
    const Real weights = sums_.cubic ? kCubicSlopeError / (2 * sums_.slope) +
                                           grid_sample::kCubicWeightError * (r - 1) / sums_.gain + r
                                     : 5 * r;
    rounding_ = ((terms + 3) * sums_.roundoff + weights * sums_.arithmetic.roundoff) * gain();
    underflow_ = terms * (r + 2) * sums_.underflow;
  }

  void accept(int64_t element, int, Acceptable& out) override {
    const auto rank = static_cast<int64_t>(rank_);
    move_to(element / rank);
    const auto listed = static_cast<size_t>(element % rank);
    const size_t axis = slip_.reverses ? listed : rank_ - 1 - listed;
    const auto size = static_cast<Real>(problem_.extent(axis) - problem_.align);
    scale_ = slip_.scale ? slip_.scale(problem_, axis) : size / 2;
    out.free = is_free_;
    if (out.free) return;
    if (problem_.mode == Mode::kNearest) return out.allow(0);
    const Real largest = std::max({magnitude_, largest_pixel_, largest_upstream_});
    out.free = largest * 4 * gain() * std::max<Real>(std::fabs(scale_), 1) > sums_.largest;
    if (out.free) return;
    if (magnitude_ == 0) return out.allow(0);

    const Axis<Real>& own = axes_[axis];
    Real low = own.position() - own.doubt();
    Real high = own.position() + own.doubt();
    if (problem_.padding != Padding::kReflection) {
      // Three pixels out, the image is flat.
      low = std::clamp<Real>(low, -3, own.last() + 3);
      high = std::clamp<Real>(high, -3, own.last() + 3);
    }
    sums_.cubic ? accept_cubic(axis, out) : accept_linear(axis, low, high, out);
    for (const Real edge : {Real{0}, own.last()}) {
      if (low <= edge && edge <= high) return out.allow(0);
    }
  }

 private:
  using Stencil = grid_sample::Stencil<Real>;

  /// The largest sum of the magnitudes of a slope's weights.
  Real gain() const { return 2 * sums_.slope * other_gains_; }

  void move_to(int64_t point) {
    if (point == point_) return;
    point_ = point;
    const auto coordinates = problem_.coordinates(point);
    grid_sample::Box box;
    for (size_t i = 0; i < rank_; ++i) {
      is_free_ = Axis<Real>::overflows(sums_.arithmetic, problem_.extent(i), coordinates[i]);
      if (is_free_) return;
      axes_[i] = Axis<Real>(problem_, sums_.arithmetic, problem_.extent(i), coordinates[i]);
      box[i] = axes_[i].reach();
      if (problem_.mode != Mode::kNearest) stencil_[i] = axes_[i].taps(false);
    }
    entry_ = problem_.x.origin() + point / problem_.points * problem_.x.strides[0];
    first_upstream_ = upstream_.locate(problem_.element_of(point, 0));
    magnitude_ = spread_ = largest_pixel_ = largest_upstream_ = 0;
    for_each_channel([&](int64_t image, Real factor) {
      Real low = std::numeric_limits<Real>::infinity();
      Real high = -low;
      images_.scan(box, image, [&](Real value) {
        is_free_ |= !std::isfinite(value);
        low = std::min(low, value);
        high = std::max(high, value);
      });
      is_free_ |= !std::isfinite(factor);
      magnitude_ += std::fabs(factor) * std::max(-low, high);
      spread_ += std::fabs(factor) * (high - low);
      largest_pixel_ = std::max({largest_pixel_, -low, high});
      largest_upstream_ = std::max(largest_upstream_, std::fabs(factor));
    });
  }

  template <class Visit>
  void for_each_channel(Visit visit) const {
    const size_t axis = problem_.channel_axis();
    for (int64_t c = first_channel_; c < end_channel_; ++c) {
      visit(entry_ + c * problem_.x.strides[axis],
            upstream_.at<Real>(first_upstream_ + c * upstream_.strides[axis]));
    }
  }

  /// One range for each cell that a position from `low` to `high` may be taken to lie in.
  void accept_linear(size_t axis, Real low, Real high, Acceptable& out) const {
    constexpr Real kMostCells = 8;
    if (high - low > kMostCells) return add(0, std::numeric_limits<Real>::infinity(), {}, out);
    const Axis<Real>& own = axes_[axis];
    Stencil stencil = stencil_;
    const auto last = static_cast<int64_t>(grid_sample::round_down(high));
    for (auto cell = static_cast<int64_t>(grid_sample::round_up(low)) - 1; cell <= last; ++cell) {
      stencil[axis] = {{own.padded(cell), own.padded(cell + 1)}, {-1, 1}, 2};
      add(slope_along(axis, stencil), shift_of(axis), {}, out);
    }
  }

  void accept_cubic(size_t axis, Acceptable& out) const {
    unsigned clampable = 0;
    unsigned outside = 0;
    for (size_t i = 0; i < rank_ && problem_.padding == Padding::kBorder; ++i) {
      if (axes_[i].clamping_matters()) (axes_[i].surely_outside() ? outside : clampable) |= 1U << i;
    }
    const auto add_clamped = [&](unsigned clamped, ReadingRef reading) {
      if (clamped >> axis & 1U) return add(0, 0, reading, out);
      Stencil stencil;
      for (size_t i = 0; i < rank_; ++i) {
        stencil[i] = i == axis ? cubic_slopes(axes_[i]) : axes_[i].taps(clamped >> i & 1U);
      }
      add(slope_along(axis, stencil), shift_of(axis), reading, out);
    };
    const Rule* const rule = carried(&grid_sample::kCubicBorder);
    add_clamped(0, outside != 0 ? ReadingRef{rule, 0} : ReadingRef{});
    // As in the forward oracle, each axis with its point on the outer half of an edge pixel may go
    // either way.
    for (unsigned chosen = clampable;; chosen = (chosen - 1) & clampable) {
      if ((chosen | outside) != 0) add_clamped(chosen | outside, {rule, 1});
      if (chosen == 0) break;
    }
  }

  /// The derivative of Keys' kernel, at each tap's distance from the point.
  Taps<Real> cubic_slopes(const Axis<Real>& axis) const {
    const Real a = problem_.departure ? problem_.departure->cubic_coefficient : -0.75;
    const Real at = std::clamp<Real>(axis.position(), -3, axis.last() + 3);
    const auto base = static_cast<int64_t>(grid_sample::round_down(at));
    Taps<Real> taps{.count = 4};
    for (int k = 0; k < 4; ++k) {
      const Real d = std::fabs(at - static_cast<Real>(base + k - 1));
      const Real slope =
          k == 0 || k == 3 ? a * (d - 2) * (3 * d - 4) : d * (3 * (a + 2) * d - 2 * (a + 3));
      taps.index[k] = axis.padded(base + k - 1);
      taps.weight[k] = k < 2 ? slope : -slope;
    }
    return taps;
  }

  Real slope_along(size_t axis, const Stencil& stencil) const {
    Real sum = 0;
    for_each_channel(
        [&](int64_t image, Real factor) { sum += factor * images_.blend(stencil, image); });
    return slip_.keeps_sign ? sum : sum * axes_[axis].direction();
  }

  /// How far the doubt in the position can move the slope, within one cell.
  Real shift_of(size_t axis) const {
    Real shift = sums_.cubic ? kCubicCurvature * axes_[axis].effective_doubt() : 0;
    for (size_t i = 0; i < rank_; ++i) {
      if (i != axis)
        shift += 2 * sums_.slope * sums_.slope / sums_.gain * axes_[i].effective_doubt();
    }
    return spread_ == 0 ? 0 : shift * other_gains_ * spread_;
  }

  void add(Real slope, Real shift, ReadingRef reading, Acceptable& out) const {
    const Real steepest = sums_.slope * other_gains_ * spread_;
    const Real size = std::fabs(scale_);
    const Real rounding = rounding_ * magnitude_ * size + underflow_ * std::max<Real>(size, 1) *
                                                              (1 + largest_pixel_) *
                                                              (1 + largest_upstream_);
    const Real one = scale_ * std::max(slope - shift, -steepest);
    const Real other = scale_ * std::min(slope + shift, steepest);
    const Real low = std::min(one, other) - rounding;
    const Real high = std::max(one, other) + rounding;
    out.loose |= high - low > magnitude_ * std::max<Real>(size, 0.5);
    allow_rounded(problem_.grid.dtype, low, high, reading, out);
  }

  const Problem problem_;
  const Tensor& upstream_;
  const BackwardDeparture slip_;
  const Sums sums_;
  const size_t rank_;
  const grid_sample::Images<Real> images_;
  int64_t first_channel_ = 0;
  int64_t end_channel_;
  /// The product of the gains of all axes but one.
  Real other_gains_ = 1;
  Real rounding_;
  Real underflow_;

  // The current point.
  int64_t point_ = -1;
  int64_t entry_ = 0;
  int64_t first_upstream_ = 0;
  bool is_free_ = false;
  /// Sums over the channels of |grad_output| times the largest |pixel| within reach, and times the
  /// range of those pixels.
  Real magnitude_ = 0;
  Real spread_ = 0;
  Real largest_pixel_ = 0;
  Real largest_upstream_ = 0;
  std::array<Axis<Real>, kMaxSpatialRank> axes_;
  Stencil stencil_;
  /// Of the current element's axis.
  Real scale_ = 1;
};

}  // namespace

std::unique_ptr<ElementOracle> make_grad_grid(const Problem& problem, const Tensor& upstream,
                                              const BackwardDeparture& slip) {
  return make_wide<PointGradients>(problem, upstream, slip);
}

}  // namespace tensorvet::grid_sample_backward
