#include "run/results.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

EntryUse use_of(const KnownEntry& entry, const Ledger& ledger,
                const std::set<std::string_view>& passed) {
  EntryUse use{&entry};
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

RunStatus::RunStatus(const Ledger& ledger) : known(std::ssize(ledger.known_cases)) {
  const Settings& settings = ledger.origin.settings;
  std::set<std::string_view> passed;
  for (const auto& [id, kind] : ledger.tally.named) {
    if (kind == Kind::kPassed) passed.insert(id);
  }
  for (const KnownEntry& entry : ledger.known.entries()) {
    const bool stale = !entries.emplace_back(use_of(entry, ledger, passed)).passing.empty();
    fails_as_stale |= stale && settings.fail_on_stale;
  }
  std::map<const KnownEntry*, EntryUse*> uses;
  for (EntryUse& use : entries) uses[use.entry] = &use;
  for (const FindingStore::KnownCase& c : ledger.known_cases) ++uses.at(c.entry)->absorbed;
  for (const Finding& finding : ledger.findings) {
    if (const auto use = uses.find(finding.known); use != uses.end()) {
      use->second->absorbed += finding.count;
      use->second->avoided += finding.avoided;
    }
    (finding.known ? known : failed) += finding.count;
    has_new_findings |= !finding.known;
  }
  judged = ledger.tally.total.passed + failed + known;
  too_few = judged < settings.min_cases;
}

}  // namespace tensorvet
