#include "core/verdicts/policy.hpp"

#include <algorithm>

namespace tensorvet {

bool Policy::allows(const ReadingRef& reading) const {
  if (like.empty() || !reading) return true;
  const auto taken = [&](const Reading& candidate) {
    return std::count(candidate.takers.begin(), candidate.takers.end(), like) != 0;
  };
  const std::vector<Reading>& all = reading.rule->readings;
  return taken(reading.reading()) || std::none_of(all.begin(), all.end(), taken);
}

}  // namespace tensorvet
