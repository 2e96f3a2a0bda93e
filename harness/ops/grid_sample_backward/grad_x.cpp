// Each point gives each pixel in its reach a range of weights. A pixel's gradient is a sum of
// those.

#include <span>

#include "ops/grid_sample_backward/oracle.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

template <class Real>
class PixelGradients final : public ElementOracle {
 public:
  PixelGradients(const Problem& problem, const Tensor& upstream, const BackwardDeparture& slip)
      : problem_(problem), upstream_(upstream), sums_(problem, slip), overwrites_(slip.overwrites) {
    for (size_t axis = 0; axis < problem.spatial_rank; ++axis) plane_ *= problem.extent(axis);
    if (problem.mode == Mode::kNearest && problem.padding == Padding::kReflection) {
      open_rule_ = carried(&grid_sample::kReflectedTie);
    } else if (problem.mode == Mode::kCubic && problem.padding == Padding::kBorder) {
      open_rule_ = carried(&grid_sample::kCubicBorder);
    }
  }

  int64_t zeros_from(int64_t element) override {
    constexpr int64_t kSmallPlane = 64;
    if (plane_ <= kSmallPlane) return 0;
    const auto [channel, pixel] = locate(element);
    if (is_free_ || any_spoiled_) return 0;
    int64_t next = plane_;
    for (const Terms& terms : terms_) {
      const auto term = std::ranges::lower_bound(terms, pixel, {}, &Term::pixel);
      if (term != terms.end()) next = std::min(next, term->pixel);
    }
    if (next == pixel || !problem_.nhwc) return next - pixel;
    return (next - pixel) * problem_.channels - channel;
  }

  void accept(int64_t element, int, Acceptable& out) override {
    const auto [channel, pixel] = locate(element);
    out.free = is_free_ || spoiled_[static_cast<size_t>(channel)];
    if (out.free) return;
    add_up(terms_[0], pixel, channel, out);
    if (!readings_differ_ || out.free) return;
    const size_t first = out.ranges.size();
    add_up(terms_[1], pixel, channel, out);
    if (out.ranges[0].low == out.ranges[first].low &&
        out.ranges[0].high == out.ranges[first].high) {
      return out.ranges.resize(first);
    }
    for (size_t i = 0; i < out.ranges.size(); ++i) out.ranges[i].reading = {open_rule_, i >= first};
  }

 private:
  /// What one point gives one pixel, along one axis or along all.
  struct Term {
    int64_t pixel;
    /// The storage index of the point's grad_output in channel 0.
    int64_t upstream;
    Real low;
    Real high;
    /// Bounds on the magnitudes, in sum, and on the number of the taps that make it up.
    float size;
    int taps;

    bool operator==(const Term&) const = default;
  };
  using Terms = std::vector<Term>;

  /// The channel and the pixel of an element, whose batch entry becomes the current one.
  std::pair<int64_t, int64_t> locate(int64_t element) {
    const int64_t channels = problem_.channels;
    const int64_t size = channels * plane_;
    if (entry_ < 0 || element < entry_ * size || element - entry_ * size >= size) {
      move_to(element / size);
    }
    element -= entry_ * size;
    if (channels == 1) return {0, element};
    if (problem_.nhwc) return {element % channels, element / channels};
    return {element / plane_, element % plane_};
  }

  void move_to(int64_t entry) {
    entry_ = entry;
    is_free_ = any_spoiled_ = false;
    spoiled_.assign(static_cast<size_t>(problem_.channels), false);
    for (Terms& terms : terms_) terms.clear();
    const int64_t step = upstream_.strides[problem_.channel_axis()];
    for (int64_t i = 0; i < problem_.points && !is_free_; ++i) {
      const int64_t point = entry * problem_.points + i;
      const int64_t at = upstream_.locate(problem_.element_of(point, 0));
      for (int64_t c = 0; c < problem_.channels; ++c) {
        if (!std::isfinite(upstream_.at<Real>(at + c * step))) spoiled_[c] = any_spoiled_ = true;
      }
      add_point(problem_.coordinates(point), at);
    }
    readings_differ_ = open_rule_ && terms_[0] != terms_[1];
    for (Terms& terms : terms_) std::ranges::sort(terms, {}, &Term::pixel);
  }

  void add_point(const grid_sample::Coordinates& coordinates, int64_t upstream) {
    std::array<Axis<Real>, kMaxSpatialRank> axes;
    for (size_t i = 0; i < problem_.spatial_rank; ++i) {
      is_free_ = Axis<Real>::overflows(sums_.arithmetic, problem_.extent(i), coordinates[i]);
      if (is_free_) return;
      axes[i] = Axis<Real>(problem_, sums_.arithmetic, problem_.extent(i), coordinates[i]);
    }
    for (size_t reading = 0; reading < (open_rule_ ? 2U : 1U); ++reading) {
      double count = 1;
      for (size_t i = 0; i < problem_.spatial_rank; ++i) {
        list_shares(axes[i], reading, shares_[i]);
        count *= static_cast<double>(shares_[i].size());
      }
      // Only positions that are in doubt by many pixels get this far.
      is_free_ |= count + static_cast<double>(terms_[reading].size()) > 2 * kMaxTaps;
      if (!is_free_) multiply(0, {0, upstream, 1, 1, 1, 1}, terms_[reading]);
    }
  }

  void list_shares(const Axis<Real>& axis, size_t reading, Terms& shares) const {
    shares.clear();
    const bool nearest = problem_.mode == Mode::kNearest;
    const grid_sample::Window window = nearest ? axis.nearest(reading == 0) : axis.reach();
    if (nearest) {
      const bool certain = window.low == window.high && !window.zeros;
      for (int64_t i = window.low; i <= window.high; ++i) {
        shares.push_back({i, 0, static_cast<Real>(certain), 1, 1, 1});
      }
      return;
    }
    const bool may_clamp = reading == 1 && axis.clamping_matters();
    const Taps<Real> one = axis.taps(may_clamp && axis.surely_outside());
    const Taps<Real> other = may_clamp ? axis.taps(true) : one;
    const Real shift = sums_.slope * axis.effective_doubt();
    const Real rounding =
        (sums_.cubic ? grid_sample::kCubicWeightError : 3) * sums_.arithmetic.roundoff;
    const Real overshoot = (sums_.gain - 1) / 2;
    for (int64_t pixel = window.low; pixel <= window.high; ++pixel) {
      const auto [least, most] = std::minmax({one.weight_on(pixel), other.weight_on(pixel)});
      // Padding folds several taps onto the pixels near an edge. A kernel that overwrites may keep
      // any of them.
      const bool folds = problem_.padding != Padding::kZeros &&
                         2 * std::min<Real>(pixel, axis.last() - pixel) < sums_.taps;
      const Real leeway = folds && overwrites_ ? sums_.gain : shift;
      const Real low = std::max(least - leeway, -overshoot) - rounding;
      const Real high = std::min(most + leeway, 1 + overshoot) + rounding;
      const Real size = folds ? sums_.gain + rounding : std::max(-low, high);
      shares.push_back({pixel, 0, low, high, static_cast<float>(size), folds ? sums_.taps : 1});
    }
  }

  void multiply(size_t axis, const Term& outer, Terms& terms) const {
    if (axis == problem_.spatial_rank) return terms.push_back(outer);
    for (const Term& share : shares_[axis]) {
      const auto [low, high] = std::minmax({outer.low * share.low, outer.low * share.high,
                                            outer.high * share.low, outer.high * share.high});
      multiply(axis + 1,
               {outer.pixel * problem_.extent(axis) + share.pixel, outer.upstream, low, high,
                outer.size * share.size, outer.taps * share.taps},
               terms);
    }
  }

  void add_up(const Terms& all, int64_t pixel, int64_t channel, Acceptable& out) const {
    const auto terms = std::ranges::equal_range(all, pixel, {}, &Term::pixel);
    if (terms.empty()) return out.allow(0);
    if (!overwrites_) return add_sum({terms.begin(), terms.end()}, channel, out);
    for (const Term& term : terms) add_sum({&term, 1}, channel, out);
  }

  void add_sum(std::span<const Term> terms, int64_t channel, Acceptable& out) const {
    const int64_t offset = channel * upstream_.strides[problem_.channel_axis()];
    Real low = 0;
    Real high = 0;
    Real magnitude = 0;
    Real largest = 0;
    Real count = 0;
    for (const Term& term : terms) {
      const Real factor = upstream_.at<Real>(term.upstream + offset);
      low += factor * (factor < 0 ? term.high : term.low);
      high += factor * (factor < 0 ? term.low : term.high);
      magnitude += std::fabs(factor) * term.size;
      largest = std::max(largest, std::fabs(factor));
      count += term.taps;
    }
    out.free |= std::max(magnitude, largest) > sums_.largest;
    if (largest == 0) return out.allow(0);
    const auto products = static_cast<Real>(problem_.spatial_rank + 1);
    const Real rounding = (count + products) * sums_.roundoff * magnitude +
                          count * products * sums_.underflow * (1 + largest);
    low -= rounding;
    high += rounding;
    out.loose |= high - low > std::max(largest, std::fabs(low + high) / 2);
    allow_rounded(problem_.x.dtype, low, high, {}, out);
  }

  const Problem problem_;
  const Tensor& upstream_;
  const Sums sums_;
  const bool overwrites_;
  int64_t plane_ = 1;
  const Rule* open_rule_ = nullptr;

  // The current batch entry.
  int64_t entry_ = -1;
  bool is_free_ = false;
  bool readings_differ_ = false;
  /// The channels with a grad_output that is not finite.
  std::vector<bool> spoiled_;
  bool any_spoiled_ = false;
  /// By pixel, for each reading of the open rule.
  std::array<Terms, 2> terms_;
  std::array<Terms, kMaxSpatialRank> shares_;
};

}  // namespace

std::unique_ptr<ElementOracle> make_grad_x(const Problem& problem, const Tensor& upstream,
                                           const BackwardDeparture& slip) {
  return make_wide<PixelGradients>(problem, upstream, slip);
}

}  // namespace tensorvet::grid_sample_backward
