#include <fmt/format.h>

#include "core/text.hpp"
#include "ops/grid_sample/axis.hpp"
#include "ops/grid_sample_backward/operation.hpp"

namespace tensorvet::grid_sample_backward {
namespace {

constexpr size_t kMaxTermsShown = 12;

/// `pixel` is an index into x.
double weight_on(const Problem& problem, int64_t point, const Dims& pixel) {
  using Axis = grid_sample::Axis<double>;
  const grid_sample::Arithmetic arithmetic(problem);
  const grid_sample::Coordinates coordinates = problem.coordinates(point);
  double product = 1;
  for (size_t i = 0; i < problem.spatial_rank; ++i) {
    if (Axis::overflows(arithmetic, problem.extent(i), coordinates[i])) return 0;
    const Axis axis(problem, arithmetic, problem.extent(i), coordinates[i]);
    const int64_t own = pixel[problem.x_axis(i)];
    if (problem.mode == Mode::kNearest) {
      const grid_sample::Window window = axis.nearest(true);
      product *= window.low <= own && own <= window.high;
      continue;
    }
    product *= axis.taps(false).weight_on(own);
  }
  return product;
}

/// Returns the element of the forward output whose picture goes with it.
int64_t add_terms(const Case& c, int64_t element, std::vector<Picture>& pictures) {
  const Problem problem(c);
  const Tensor& upstream = c.inputs[kUpstream];
  const Dims pixel = unflatten(element, problem.x.shape);
  const int64_t channel = pixel[problem.channel_axis()];
  Picture picture{.title = fmt::format("The terms of grad_x at {}", to_text(pixel)),
                  .column_labels = {"weight", "grad_output", "product"}};
  int64_t shown = pixel[0] * problem.points;
  size_t count = 0;
  for (int64_t i = 0; i < problem.points; ++i) {
    const int64_t point = pixel[0] * problem.points + i;
    const double weight = weight_on(problem, point, pixel);
    if (weight == 0 || ++count > kMaxTermsShown) continue;
    if (count == 1) shown = point;
    const auto factor = upstream.at<double>(upstream.locate(problem.element_of(point, channel)));
    picture.row_labels.push_back(std::to_string(i));
    picture.rows.push_back({{fmt::format("{:.4g}", weight)},
                            {fmt::format("{:.4g}", factor)},
                            {fmt::format("{:.4g}", weight * factor)}});
  }
  picture.caption = fmt::format(
      "Each row is a point that has weight on this pixel, whose gradient is the sum of the "
      "products. {} of {} such points are shown.",
      picture.rows.size(), count);
  if (count == 0) {
    picture.caption = "No point has weight on this pixel, so its gradient is 0.";
    picture.column_labels.clear();
    picture.rows = {{{.text = "no terms", .look = Picture::Cell::Look::kOutside}}};
  }
  pictures.push_back(std::move(picture));
  return problem.element_of(shown, channel);
}

}  // namespace

void GridSampleBackward::illustrate(const Case& c, std::optional<ElementRef> element,
                                    std::vector<Picture>& pictures) const {
  const Problem problem(c);
  ElementRef sample;
  if (element && problem.samples() && !has_bad_upstream(problem, c)) {
    const auto rank = static_cast<int64_t>(problem.spatial_rank);
    sample.index = element->output == 0 ? add_terms(c, element->index, pictures)
                                        : problem.element_of(element->index / rank, 0);
  }
  Sampling::illustrate(c, sample, pictures);
}

}  // namespace tensorvet::grid_sample_backward
