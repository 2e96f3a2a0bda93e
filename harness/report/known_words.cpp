#include "report/known_words.hpp"

#include <algorithm>

namespace tensorvet {

std::optional<std::string> warning_about(const KnownEntry& entry) {
  std::string text;
  if (std::ranges::count(entry.ids, "") != 0) {
    return "has an empty id, which names no case and so accepts nothing";
  }
  if (entry.pattern) {
    text = "is wide: it has no witnesses, and so accepts every fault that fits its pattern";
  } else if (!entry.ids.empty() && entry.kinds.empty()) {
    text = "is wide: it has no witnesses, and so accepts any kind of failure of its cases";
  } else {
    return std::nullopt;
  }
  return text + "; run with --known and --write-known to narrow it";
}

}  // namespace tensorvet
