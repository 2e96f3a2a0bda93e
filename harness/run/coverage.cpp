#include "run/coverage.hpp"

namespace tensorvet {

Coverage::Coverage(const Tally& tally)
    : tally_(tally), kinds_(tally.named.begin(), tally.named.end()) {}

Outcome Coverage::of(const Operation& op) const {
  const auto found = tally_.operations.find(&op);
  if (found == tally_.operations.end()) return Outcome::kNoCase;
  const Tally::OperationCounts& counts = found->second;
  if (counts.judged > 0)
    return counts.judged > counts.declined ? Outcome::kJudged : Outcome::kDeclined;
  return counts.undeclared == counts.cases ? Outcome::kUndeclared : Outcome::kUnsupported;
}

Outcome Coverage::of(std::span<const Rule* const> rules) const {
  Outcome outcome = Outcome::kNoCase;
  for (const Rule* rule : rules) {
    const auto found = tally_.rules.find(rule);
    if (found == tally_.rules.end()) continue;
    if (found->second.judged > 0) return Outcome::kJudged;
    outcome = Outcome::kUnsupported;
  }
  return outcome;
}

Outcome Coverage::of(std::span<const std::string> ids) const {
  Outcome outcome = Outcome::kNoCase;
  for (const std::string& id : ids) {
    const auto found = kinds_.find(id);
    if (found == kinds_.end()) continue;
    if (found->second != Kind::kUnsupported) return Outcome::kJudged;
    outcome = Outcome::kUnsupported;
  }
  return outcome;
}

}  // namespace tensorvet
