// The pictures of a finding in the HTML report, as SVG.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/parts.hpp"
#include "core/text.hpp"
#include "report/finding_words.hpp"
#include "report/quote.hpp"
#include "report/wording.hpp"

namespace tensorvet {
namespace {

using Look = Picture::Cell::Look;

constexpr int64_t kMaxElementsShown = 32;
constexpr int kLongestGapShown = 3;
constexpr size_t kCellsInRow = 8;

/// The indices of the first elements, by their places. A descriptor's strides may be anything, so
/// places have 128 bits.
std::map<__int128_t, std::vector<std::string>> places_of(const Tensor& tensor, int64_t count) {
  std::map<__int128_t, std::vector<std::string>> places;
  for (int64_t flat = 0; flat < count; ++flat) {
    const Dims index = unflatten(flat, tensor.shape);
    __int128_t place = tensor.origin();
    for (size_t axis = 0; axis < index.size(); ++axis) {
      place += static_cast<__int128_t>(index[axis]) * tensor.strides[axis];
    }
    places[place].push_back(fmt::format("[{}]", fmt::join(index, ",")));
  }
  return places;
}

/// The memory behind a tensor's data pointer, with the elements that lie in it.
Picture memory_picture(std::string_view name, const Tensor& tensor) {
  Picture picture{.title = fmt::format("The memory that {} touches", name)};
  const std::string layout =
      fmt::format("Shape {}, strides {}, byte_offset {}.", to_text(tensor.shape),
                  tensor.null_strides ? "NULL" : to_text(tensor.strides), tensor.byte_offset);
  const std::optional<int64_t> count = checked_count(tensor.shape);
  if (count.value_or(0) == 0) {
    picture.caption = layout + (count ? " It has no element, so its strides address nothing."
                                      : " No tensor can have that shape.");
    picture.rows = {{{.text = "nothing", .look = Look::kOutside}}};
    return picture;
  }

  const auto add = [&](Picture::Cell cell) {
    if (picture.rows.empty() || picture.rows.back().size() == kCellsInRow)
      picture.rows.emplace_back();
    picture.rows.back().push_back(std::move(cell));
  };
  const auto places = places_of(tensor, std::min(*count, kMaxElementsShown));
  __int128_t next = std::min<__int128_t>(places.begin()->first, 0);
  for (const auto& [place, indices] : places) {
    if (place - next > kLongestGapShown) {
      add({.text = "\u2026", .note = fmt::format("{} more", place - next), .look = Look::kOmitted});
      next = place;
    }
    for (; next < place; ++next) add({.note = fmt::format("at {}", next), .look = Look::kOutside});
    const std::string others = indices.size() > 1 ? fmt::format(" +{}", indices.size() - 1) : "";
    add({.text = indices[0] + others, .note = fmt::format("at {}", next++), .highlighted = true});
  }
  picture.caption =
      layout +
      " Cells count elements from the data pointer. One with a thick border names the "
      "element that lies there, and how many more share it. Hatched ones hold none.";
  if (*count > kMaxElementsShown) {
    picture.caption += fmt::format(" Only the first {} elements are shown.", kMaxElementsShown);
  }
  return picture;
}

/// These say more of a tensor, and are no steps in its passing.
bool is_remark(Event event) {
  return event == Event::kUnaligned || event == Event::kEmptyHasData ||
         event == Event::kBufferError || event == Event::kHeldLocked;
}

bool is_by_harness(Event event) {
  using enum Event;
  constexpr Event kOwn[] = {kSentVersioned,    kSentLegacy,    kNamesOtherDevice, kSentCopy,
                            kSentRefusal,      kSentTypeError, kOfferedTable,     kResultDropped,
                            kAskedOtherDevice, kArrayDropped,  kReleased};
  return std::ranges::count(kOwn, event) != 0;
}

/// The events from top to bottom, in a column for each of the two sides. `failure` comes last, if
/// no event is the `culprit`.
Picture timeline(const std::vector<Event>& events, std::optional<Event> culprit,
                 const std::string& failure) {
  constexpr size_t kMaxCellBytes = 72;
  Picture picture{.title = "The life of the managed tensor",
                  .caption = "Time runs downward. The step with a thick border breaks the rule.",
                  .column_labels = {"tensorvet", "the implementation"}};
  const auto add = [&](bool by_harness, std::string_view words, bool highlighted) {
    picture.row_labels.push_back(std::to_string(picture.rows.size() + 1));
    auto& row = picture.rows.emplace_back(2, Picture::Cell{.look = Look::kOmitted});
    row[by_harness ? 0 : 1] = {.text = std::string(words.substr(0, kMaxCellBytes)),
                               .highlighted = highlighted};
  };
  // The harness is the consumer of an export, and so the one that ends its capsule.
  const bool exports = std::ranges::any_of(events, [](Event event) {
    return event == Event::kGaveVersioned || event == Event::kGaveLegacy;
  });
  for (const Event event : events) {
    if (is_remark(event) && event != culprit) continue;
    const bool ends_capsule = event == Event::kCapsuleTaken || event == Event::kCapsuleDropped;
    add(is_by_harness(event) || (exports && ends_capsule), to_words(event), event == culprit);
  }
  if (!culprit) add(false, failure, true);
  return picture;
}

constexpr double kCellHeight = 44;
constexpr double kLeastCellWidth = 56;
/// Of the monospace font at the size that the style sheet gives it.
constexpr double kCharacterWidth = 7.3;
constexpr double kMargin = 2;

double width_of(size_t characters) {
  return static_cast<double>(characters) * kCharacterWidth + 12;
}

double cell_width(const Picture& picture) {
  size_t longest = 0;
  for (const auto& row : picture.rows) {
    for (const Picture::Cell& cell : row)
      longest = std::max({longest, cell.text.size(), cell.note.size()});
  }
  return std::max(kLeastCellWidth, width_of(longest));
}

std::string text_at(double x, double y, std::string_view style, std::string_view text) {
  if (text.empty()) return {};
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" class="{}">{}</text>)", x, y, style,
                     xml_text(text));
}

std::string to_figure(const Picture& picture) {
  constexpr const char* kLooks[] = {"inside", "outside", "omitted"};
  const double width = cell_width(picture);
  const double top = picture.column_labels.empty() ? kMargin : 20;
  double left = kMargin;
  for (const std::string& label : picture.row_labels) left = std::max(left, width_of(label.size()));
  const auto x_of = [&](auto column) { return left + width * (static_cast<double>(column) + 0.5); };
  const auto y_of = [&](auto row) { return top + kCellHeight * (static_cast<double>(row) + 0.5); };

  // Later layers are drawn over earlier ones.
  std::string cells;
  std::string marks;
  std::string words;
  size_t columns = 0;
  for (size_t i = 0; i < picture.rows.size(); ++i) {
    columns = std::max(columns, picture.rows[i].size());
    for (size_t j = 0; j < picture.rows[i].size(); ++j) {
      const Picture::Cell& cell = picture.rows[i][j];
      const auto box = [&](const char* style) {
        return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" class="{}"/>)",
                           x_of(j) - width / 2, y_of(i) - kCellHeight / 2, width, kCellHeight,
                           style);
      };
      cells += box(kLooks[static_cast<size_t>(cell.look)]);
      if (cell.highlighted) marks += box("marked");
      words += text_at(x_of(j), y_of(i) - 8, "value", cell.text);
      words += text_at(x_of(j), y_of(i) + 17, "small", cell.note);
    }
  }
  for (size_t i = 0; i < picture.row_labels.size(); ++i) {
    words += text_at(left / 2, y_of(i) + 4, "small", picture.row_labels[i]);
  }
  for (size_t j = 0; j < picture.column_labels.size(); ++j) {
    words += text_at(x_of(j), 13, "small", picture.column_labels[j]);
  }
  if (picture.point) {
    marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" class="point"/>)",
                         x_of(picture.point->column), y_of(picture.point->row));
  }
  return fmt::format(
      R"(<figure><div class="scroll" tabindex="0" role="group" aria-label="{0}">)"
      R"(<svg role="img" aria-label="{0}" width="{1:.0f}" height="{2:.0f}">{3}{4}{5}</svg></div>)"
      "<figcaption><b>{0}.</b> {6}</figcaption></figure>\n",
      xml_text(picture.title), x_of(columns) - width / 2 + kMargin,
      y_of(picture.rows.size()) - kCellHeight / 2 + kMargin, cells, marks, words,
      xml_text(picture.caption));
}

}  // namespace

std::string figures_of(const FindingRecord& finding) {
  if (!finding.c)
    return fmt::format("<small>No picture: {}</small>", xml_text(finding.case_problem));
  const Case& c = *finding.c;
  std::vector<Picture> pictures;
  c.op->part<Pictures>().illustrate(c, finding.element, pictures);
  // Plain memory is worth a picture only where there is nothing else to show.
  const bool all = pictures.empty();
  for (size_t i = 0; i < c.inputs.size(); ++i) {
    const Tensor& tensor = c.inputs[i];
    if (all || tensor.byte_offset != 0 || tensor.strides != dense_strides(tensor.shape)) {
      pictures.push_back(memory_picture(input_names(c)[i], tensor));
    }
  }
  if (!finding.events.empty()) {
    pictures.push_back(timeline(finding.events, finding.event, finding.summary));
  }
  std::string figures;
  for (const Picture& picture : pictures) figures += to_figure(picture);
  return figures;
}

}  // namespace tensorvet
