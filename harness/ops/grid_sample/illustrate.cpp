#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/text.hpp"
#include "ops/grid_sample/axis.hpp"
#include "ops/grid_sample/operation.hpp"

namespace tensorvet::grid_sample {
namespace {

/// An axis up to this long is shown whole.
constexpr int64_t kWholeExtent = 6;
/// Three pixels out, every tap is padding already.
constexpr int64_t kFurthestShown = 3;

/// One axis of the picture. Places count pixels, and go on into the padding.
struct Strip {
  int64_t extent = 1;
  int64_t first = 0;
  int64_t last = 0;
  /// The pixel that each place shows, or -1 for the zero padding.
  std::map<int64_t, int64_t> pixels{{0, 0}};
  /// Of the taps, by place.
  std::map<int64_t, double> weights{{0, 1}};
  /// After any reflection. It is not finite if the coordinate overflows.
  double position = 0;
  double drawn = 0;
};

Strip strip_of(const Problem& problem, int64_t extent, double coordinate) {
  const Arithmetic arithmetic(problem);
  const bool lost = Axis<double>::overflows(arithmetic, extent, coordinate);
  const Axis<double> axis(problem, arithmetic, extent, lost ? -1 : coordinate);
  Strip strip{.extent = extent, .pixels = {}, .weights = {}};
  strip.position = lost ? NAN : axis.position();
  strip.drawn = std::clamp<double>(axis.position(), -kFurthestShown, extent - 1 + kFurthestShown);
  const auto base = static_cast<int64_t>(std::floor(strip.drawn));
  if (!lost && problem.mode == Mode::kNearest) {
    const Window window = axis.nearest(true);
    const bool reflected = problem.padding == Padding::kReflection && window.low == window.high;
    strip.weights[reflected ? window.low : std::llrint(strip.drawn)] = 1;
  } else if (!lost) {
    const Taps<double> taps = axis.taps(false);
    for (int i = 0; i < taps.count; ++i)
      strip.weights[base - (taps.count == 4) + i] = taps.weight[i];
  }
  const bool whole = extent <= kWholeExtent;
  strip.first = std::min(whole ? -1 : std::max<int64_t>(base - 2, -1), base);
  strip.last = std::max(whole ? extent : std::min(base + 3, extent), base);
  for (const auto& [place, weight] : strip.weights) {
    strip.first = std::min(strip.first, place);
    strip.last = std::max(strip.last, place);
  }
  for (int64_t at = strip.first; at <= strip.last; ++at) strip.pixels[at] = axis.padded(at);
  return strip;
}

std::vector<std::string> labels_of(const Strip& strip) {
  std::vector<std::string> labels;
  for (int64_t at = strip.first; at <= strip.last; ++at) labels.push_back(std::to_string(at));
  return labels;
}

Picture empty_image(const Problem& problem) {
  return {.title = "The image",
          .caption = fmt::format("x has the shape {}. With an empty axis it has no pixel, so any "
                                 "tap lies outside it.",
                                 to_text(problem.x.shape)),
          .rows = {{{.text = "no pixels", .look = Picture::Cell::Look::kOutside}}}};
}

std::string caption_of(const Problem& problem, int64_t point, const std::vector<Strip>& strips) {
  std::vector<std::string> coordinates;
  std::vector<std::string> positions;
  bool lost = false;
  bool moved = false;
  for (size_t axis = 0; axis < strips.size(); ++axis) {
    coordinates.push_back(to_text(problem.grid.dtype, problem.coordinates(point)[axis]));
    positions.push_back(fmt::format("{:.6g}", strips[axis].position));
    lost |= std::isnan(strips[axis].position);
    moved |= strips[axis].position != strips[axis].drawn;
  }
  std::string text =
      fmt::format("The point ({}), outermost axis first, ", fmt::join(coordinates, ", "));
  if (lost) return text + "has no finite position.";
  text += fmt::format("lies at pixel ({}){}. The ring marks {}. ", fmt::join(positions, ", "),
                      problem.padding == Padding::kReflection ? " after reflection" : "",
                      moved ? "the side on which it is" : "it");
  text += fmt::format(
      "Cells with a thick border are its taps, each with its weight. Hatched cells "
      "are padding ({}).",
      name_of(problem.padding));
  if (strips.size() > 2) text += " Only the closest slice of the outer axes is shown.";
  return text;
}

}  // namespace

void Sampling::illustrate(const Case& c, std::optional<ElementRef> element,
                          std::vector<Picture>& pictures) const {
  const Problem problem(c);
  if (problem.well_formed() && problem.empty_image) pictures.push_back(empty_image(problem));
  if (!problem.samples()) return;
  const Tensor& x = problem.x;
  const int64_t point = problem.point_of(element ? element->index : 0);
  const int64_t channel = problem.channel_of(element ? element->index : 0);
  const int64_t entry = point / problem.points;
  const size_t rank = problem.spatial_rank;

  std::vector<Strip> strips;
  int64_t plane = x.origin() + entry * x.strides[0] + channel * x.strides[problem.channel_axis()];
  for (size_t axis = 0; axis < rank; ++axis) {
    const int64_t extent = problem.extent(axis);
    strips.push_back(strip_of(problem, extent, problem.coordinates(point)[axis]));
    const int64_t slice = std::clamp<int64_t>(std::llrint(strips[axis].drawn), 0, extent - 1);
    if (axis + 2 < rank) plane += slice * x.strides[problem.x_axis(axis)];
  }
  const Strip rows = rank > 1 ? strips[rank - 2] : Strip{};
  const Strip& columns = strips[rank - 1];
  const int64_t row_stride = rank > 1 ? x.strides[problem.x_axis(rank - 2)] : 0;
  const int64_t column_stride = x.strides[problem.x_axis(rank - 1)];

  Picture picture{.title = fmt::format("The image of batch entry {}, channel {}", entry, channel),
                  .caption = caption_of(problem, point, strips),
                  .row_labels = rank > 1 ? labels_of(rows) : std::vector<std::string>(),
                  .column_labels = labels_of(columns)};
  for (const auto& [i, row] : rows.pixels) {
    picture.rows.emplace_back();
    for (const auto& [j, column] : columns.pixels) {
      Picture::Cell& cell = picture.rows.back().emplace_back(Picture::Cell{.text = "0"});
      if (row >= 0 && column >= 0) {
        cell.text = to_text(x.dtype, x.at(plane + row * row_stride + column * column_stride));
      }
      if (i < 0 || i >= rows.extent || j < 0 || j >= columns.extent) {
        cell.look = Picture::Cell::Look::kOutside;
      }
      cell.highlighted = rows.weights.contains(i) && columns.weights.contains(j);
      if (cell.highlighted) {
        cell.note = fmt::format("\u00d7 {:.3g}", rows.weights.at(i) * columns.weights.at(j));
      }
    }
  }
  if (!std::isnan(rows.position + columns.position)) {
    picture.point = {rows.drawn - static_cast<double>(rows.first),
                     columns.drawn - static_cast<double>(columns.first)};
  }
  pictures.push_back(std::move(picture));
}

}  // namespace tensorvet::grid_sample
