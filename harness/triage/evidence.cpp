#include "triage/evidence.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

constexpr size_t kKept = 1 << 16;
constexpr int kFewestFailures = 6;
constexpr double kRateRatio = 3;

}  // namespace

void Evidence::add(const Operation& op, const FeatureSet& features, Mismatch mismatch) {
  std::deque<Sample>& kept = samples_[&op];
  kept.push_back({features, mismatch});
  if (kept.size() > kKept) kept.pop_front();
}

bool Evidence::is_ample(const Operation& op, const FeatureSet& features) const {
  const auto kept = samples_.find(&op);
  const auto counts = [&](const Sample& seen) {
    return seen.failed() && contains(seen.features, features);
  };
  return kept != samples_.end() && std::ranges::count_if(kept->second, counts) >= kFewestFailures;
}

FeatureSet Evidence::in_every_case(const Operation& op) const {
  const auto kept = samples_.find(&op);
  if (kept == samples_.end()) return {};
  FeatureSet common = ~FeatureSet();
  for (const Sample& seen : kept->second) common &= seen.features;
  return common;
}

bool Evidence::stands_out(const Operation& op, const FeatureSet& narrow, const FeatureSet& wide,
                          std::optional<Mismatch> only) const {
  const auto kept = samples_.find(&op);
  if (kept == samples_.end()) return false;
  struct Count {
    double cases = 0;
    double failures = 0;
  } inside, around;
  for (const Sample& seen : kept->second) {
    if (!contains(seen.features, wide)) continue;
    if (only && seen.failed() && seen.mismatch != *only) continue;
    Count& count = contains(seen.features, narrow) ? inside : around;
    count.cases += 1;
    count.failures += seen.failed() ? 1 : 0;
  }
  // The added ones pull both rates together while there are few cases.
  return inside.failures >= kFewestFailures &&
         inside.failures / (inside.cases + 1) >=
             kRateRatio * (around.failures + 1) / (around.cases + 1);
}

}  // namespace tensorvet
