#include "run/ledger.hpp"

namespace tensorvet {

Finding* Ledger::match(const Failure& failure, const FeatureSet& features) {
  const std::string symptom = symptom_of(failure.verdict);
  Finding* best = nullptr;
  for (Finding& finding : findings) {
    if (!finding.covers(*failure.c.op, features) || !finding.symptoms.contains(symptom)) continue;
    if (!best || finding.signature.count() > best->signature.count()) best = &finding;
  }
  return best;
}

Finding& Ledger::add(Finding finding) {
  Finding* home = nullptr;
  std::vector<Finding> files;
  const auto merge = [&](Finding other) {
    files.push_back({.file = other.file, .owns_file = other.owns_file});
    home->absorb(std::move(other));
  };
  for (auto other = findings.begin(); other != findings.end();) {
    if (!home && other->same_cause(finding, evidence)) {
      home = &*other++;
      merge(finding);
    } else if (home && other->same_cause(*home, evidence)) {
      merge(std::move(*other));
      other = findings.erase(other);
    } else {
      ++other;
    }
  }
  const bool is_new = !home;
  if (is_new) home = &findings.emplace_back(std::move(finding));

  if (is_known(*home)) {
    discard_file(*home);
    home->file.clear();
    home->owns_file = false;
  } else {
    save(*home, origin);
    if (origin.settings.fail_fast) stop = true;
    if (is_new && on_finding) on_finding(*home);
  }
  for (const Finding& merged : files) {
    if (merged.file != home->file) discard_file(merged);
  }
  return *home;
}

}  // namespace tensorvet
