#include "report/svg.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/quote.hpp"

namespace tensorvet {
namespace {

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

}  // namespace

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

}  // namespace tensorvet
