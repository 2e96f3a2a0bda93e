// A fresh case has the attributes, dtypes and rank of a finding, but room for a mistake to show:
// unequal extents, distinct pixels and several points.

#include <cmath>

#include "ops/grid_sample/operation.hpp"

namespace tensorvet::grid_sample {
namespace {

/// A finding that is larger than this needs its size, so fresh cases keep it.
constexpr int64_t kLargestIncidentalExtent = 17;
constexpr int64_t kMostIncidentalPoints = 7;

class Builder {
 public:
  Builder(const Showcase& showcase, const Case& finding, const Draw& draw)
      : showcase_(showcase),
        old_(finding),
        draw_(draw),
        align_(old_.align),
        rank_(old_.spatial_rank) {
    if (!draw.wide) return;
    align_ ^= draw.shapes.one_in(3);
    if (rank_ < 3) rank_ += draw.shapes.below(4 - rank_);
  }

  std::optional<Case> build(const Case& finding) {
    Case c{finding.op, finding.attributes};
    if (align_ != old_.align) c.attributes.set("align_corners", int64_t{align_});
    const int64_t batch = count_like(old_.batch);
    for (size_t axis = 0; axis < rank_; ++axis) extents_.push_back(extent(axis));
    const Dims x_shape = image_shape(batch, count_like(old_.channels), extents_, old_.nhwc);
    const Dims grid_shape = image_shape(batch, static_cast<int64_t>(rank_), point_shape(), true);
    c.inputs = {showcase_.descriptor(finding, 0, x_shape, draw_),
                showcase_.descriptor(finding, 1, grid_shape, draw_)};

    Choices& values = draw_.values;
    const auto pixel = [&]() -> Number {
      return old_.x.dtype == DType::kBool ? values.one_in(2) : 1 + 99 * values.unit();
    };
    Tensor& grid = c.inputs[1];
    if (!fill_storage(c.inputs[0], pixel) ||
        !fill_storage(grid, [&]() -> Number { return values.unit() - 0.5; })) {
      return std::nullopt;
    }
    size_t flat = 0;
    for_each_element(grid, [&](int64_t at) {
      const int64_t n = extents_[rank_ - 1 - flat++ % rank_];
      store(grid.dtype, grid.data.data(), at, coordinate_of(position(n), n, align_));
    });
    return c;
  }

 private:
  int64_t count_like(int64_t old) {
    return old + (old > 1 || draw_.wide ? draw_.shapes.between(0, 1) : 0);
  }

  int64_t extent(size_t axis) {
    Choices& shapes = draw_.shapes;
    const int64_t old = axis < old_.spatial_rank ? old_.extent(axis) : 1;
    if (old > kLargestIncidentalExtent) return old;
    const bool roomy = rank_ < 3 && old_.x.dtype != DType::kBFloat16;
    // A tie is exact only where the scale is a power of two.
    if (showcase_.points == Showcase::Points::kTies) {
      return (int64_t{2} << shapes.between(rank_ < 4, rank_ < 4 ? 2 + roomy : 1)) + align_;
    }
    int64_t n = 0;
    do {
      n = shapes.between(rank_ < 4 ? 4 : 2, roomy ? 14 : rank_ < 4 ? 9 : 4);
    } while (axis > 0 && n == extents_.back());
    return n;
  }

  Dims point_shape() {
    const Dims& old = old_.grid.shape;
    Dims shape(rank_, 1);
    if (old_.points > kMostIncidentalPoints) {
      std::copy_backward(old.begin() + 1, old.end() - 1, shape.end());
    } else if (rank_ > 1 && draw_.shapes.percent(60)) {
      const size_t outer = draw_.shapes.below(rank_ - 1);
      shape[outer] = draw_.shapes.between(2, 3);
      shape.back() = 5 - shape[outer];
    } else {
      shape.back() = draw_.shapes.between(4, kMostIncidentalPoints);
    }
    return shape;
  }

  double position(int64_t extent) {
    using Points = Showcase::Points;
    Choices& values = draw_.values;
    const bool nearest = old_.mode == Mode::kNearest;
    // Clear of the ties and of the pixels' centres.
    double fraction = 0.1 + 0.3 * values.unit() + (values.one_in(2) ? 0.5 : 0);
    if (showcase_.points == Points::kTies && values.percent(60)) fraction = 0.5;
    if (showcase_.points == Points::kNearTies && nearest) {
      fraction =
          0.5 + values.sign() * std::ldexp(1 + values.unit(), -precision_of(showcase_.format) - 1);
    }
    const int64_t margin = extent >= 4 && showcase_.points != Points::kTies;
    int64_t cell = values.between(margin, extent - 2 - margin);
    // Ways to round differ most below zero.
    const bool edges = showcase_.points >= Points::kEdges || (draw_.wide && nearest);
    if (edges && values.percent(rank_ == 1 ? 60 : 40)) {
      cell = values.pick<int64_t>({-1, -1, -2, extent - 1, extent});
    }
    if (showcase_.points == Points::kOutside && values.percent(rank_ == 1 ? 40 : 25)) {
      cell = values.between(-3 * extent, 4 * extent);
    }
    return static_cast<double>(cell) + fraction;
  }

  const Showcase& showcase_;
  const Problem old_;
  const Draw& draw_;
  bool align_;
  size_t rank_;
  Dims extents_;
};

}  // namespace

std::optional<Case> Sampling::test_of(const Mistake& suspect, const Case& finding,
                                      const Draw& draw) const {
  const Showcase& showcase = catalog_.model_of(suspect).showcase;
  const Problem problem(finding);
  if (!problem.samples()) return std::nullopt;
  // Where positions are in doubt by half a pixel, a model with a wide bound explains anything.
  const bool about_pixels = showcase.points != Showcase::Points::kNearTies && !showcase.overlooked;
  for (const DType dtype : {problem.x.dtype, problem.grid.dtype}) {
    for (size_t axis = 0; about_pixels && is_half(dtype) && axis < problem.spatial_rank; ++axis) {
      if (problem.extent(axis) > int64_t{1} << (precision_of(dtype) - 3)) return std::nullopt;
    }
  }
  return Builder(showcase, finding, draw).build(finding);
}

}  // namespace tensorvet::grid_sample
