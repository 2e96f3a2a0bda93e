#include "run/standing.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

EntryUse use_of(const KnownEntry& entry, const Ledger& ledger,
                const std::set<std::string_view>& passed) {
  EntryUse use{&entry, std::ranges::count(ledger.known_cases, &entry, &Casebook::KnownCase::entry)};
  for (const Finding& finding : ledger.findings) {
    if (finding.known != &entry) continue;
    use.absorbed += finding.count;
    use.avoided += finding.avoided;
  }
  for (const std::string& id : entry.ids) {
    if (passed.contains(id)) use.passing.push_back(id);
  }
  const auto states = ledger.witnesses.find(&entry);
  for (size_t i = 0; states != ledger.witnesses.end() && i < states->second.size(); ++i) {
    if (states->second[i] == WitnessState::kPasses) {
      use.passing.push_back(entry.witnesses[i].witness.trial.c.id);
    }
    use.untested += states->second[i] == WitnessState::kUnsupported;
  }
  return use;
}

}  // namespace

Standing::Standing(const Ledger& ledger) : known(std::ssize(ledger.known_cases)) {
  const Settings& settings = ledger.origin.settings;
  std::set<std::string_view> passed;
  for (const auto& [id, kind] : ledger.tally.named) {
    if (kind == Kind::kPassed) passed.insert(id);
  }
  for (const KnownEntry& entry : ledger.known.entries()) {
    const bool stale = !entries.emplace_back(use_of(entry, ledger, passed)).passing.empty();
    fails_as_stale |= stale && settings.fail_on_stale;
  }
  for (const Finding& finding : ledger.findings) {
    (finding.known ? known : failed) += finding.count;
    has_new_findings |= !finding.known;
  }
  judged = ledger.tally.total.passed + failed + known;
  too_few = judged < settings.min_cases;
}

}  // namespace tensorvet
