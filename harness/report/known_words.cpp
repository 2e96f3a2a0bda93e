#include "report/known_words.hpp"

#include <algorithm>

namespace tensorvet {

std::optional<std::string> warning_about(const KnownEntry& entry) {
  if (std::ranges::count(entry.ids, "") != 0) {
    return "has an empty id, which names no case and so accepts nothing";
  }
  if (entry.pattern) return "has a rule or an op in place of witnesses, and that accepts nothing";
  if (!entry.ids.empty() && entry.kinds.empty()) {
    return "is wide: it has no witnesses, and so accepts any kind of failure of its cases";
  }
  if (!std::ranges::all_of(entry.witnesses, &KnownWitness::can_be_known)) {
    return "has a witness that does not recur and has no stack, and that accepts nothing";
  }
  return std::nullopt;
}

}  // namespace tensorvet
