#include "report/memory_picture.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "core/text.hpp"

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

}  // namespace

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

}  // namespace tensorvet
