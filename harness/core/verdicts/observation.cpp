#include "core/verdicts/observation.hpp"

#include <algorithm>

#include "core/cases/choices.hpp"

namespace tensorvet {

std::optional<Event> Observation::last_sent() const {
  const auto last = std::find_if(events.rbegin(), events.rend(), [](Event event) {
    return event == Event::kSentVersioned || event == Event::kSentLegacy;
  });
  return last == events.rend() ? std::nullopt : std::optional(*last);
}

std::vector<int64_t> sample_of(int64_t count) {
  constexpr int64_t kRun = 1024;
  constexpr int64_t kStrata = 1 << 16;
  std::vector<int64_t> sample;
  const auto add_around = [&](int64_t centre) {
    const int64_t end = std::min(centre + kRun, count);
    for (int64_t i = std::max<int64_t>(centre - kRun, 0); i < end; ++i) sample.push_back(i);
  };
  add_around(count);
  for (int64_t power = kRun; power < count; power *= 2) add_around(power);
  SeededChoices choices(static_cast<uint64_t>(count));
  const int64_t width = count / kStrata;
  for (int64_t i = 0; i < kStrata && width > 0; ++i) {
    sample.push_back(i * width + choices.between(0, width - 1));
  }
  std::sort(sample.begin(), sample.end());
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  return sample;
}

}  // namespace tensorvet
