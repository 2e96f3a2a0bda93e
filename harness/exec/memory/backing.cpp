#include "exec/memory/backing.hpp"

#include <algorithm>

namespace tensorvet {

Run PageMap::run_of(int64_t first_page, int64_t end_page) const {
  const auto element_at = [&](int64_t page) {
    return std::clamp<int64_t>((page * page_bytes - lead) / element_bytes, 0, elements);
  };
  return {element_at(first_page), element_at(end_page) - element_at(first_page)};
}

Runs PageMap::whole_pages(const Runs& runs) const {
  const auto page_of = [&](int64_t element) {
    return (lead + element * element_bytes) / page_bytes;
  };
  Runs widened{run_of(0, 1)};
  const auto add = [&](const Run& run) {
    const Run pages = run_of(page_of(run.first), page_of(run.first + run.count - 1) + 1);
    Run& last = widened.back();
    if (pages.first > last.first + last.count) return widened.push_back(pages);
    last.count = std::max(last.count, pages.first + pages.count - last.first);
  };
  std::ranges::for_each(runs, add);
  add({elements - 1, 1});
  return widened;
}

Runs PageMap::runs_on(std::span<const uint8_t> flags) const {
  const uint8_t* const bytes = flags.data();
  Runs runs;
  // Nearly all flags are 0, and memchr() passes over those fastest.
  for (size_t page = 0; page < flags.size();) {
    const void* const found = std::memchr(bytes + page, 1, flags.size() - page);
    if (!found) break;
    const auto first = static_cast<size_t>(static_cast<const uint8_t*>(found) - bytes);
    for (page = first; page < flags.size() && flags[page] == 1;) ++page;
    runs.push_back(run_of(static_cast<int64_t>(first), static_cast<int64_t>(page)));
  }
  return runs;
}

int64_t elements_in(const Runs& runs) {
  int64_t total = 0;
  for (const Run& run : runs) total += run.count;
  return total;
}

}  // namespace tensorvet
