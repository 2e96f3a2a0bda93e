#include "run/results.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "report/wording.hpp"
#include "triage/known_file.hpp"

namespace tensorvet {
namespace {

class ListWriter {
 public:
  ListWriter(std::list<Session>& sessions, const std::filesystem::path& path)
      : known_(sessions.front().ledger().known) {
    std::error_code ignored;
    for (const auto& list : known_.lists) {
      if (std::filesystem::equivalent(list->file, path, ignored)) sources_ = {list};
    }
    if (sources_.empty()) sources_ = known_.lists;
    for (Session& session : sessions) ledgers_.push_back(&session.ledger());
    for (const Ledger* ledger : ledgers_) {
      for (const auto& [id, kind] : ledger->tally.named) {
        if (kind != Kind::kUnsupported) judged_ids_.insert(id);
      }
    }
    for (const KnownEntry& entry : known_.entries()) {
      if (entry.pattern) patterns_.push_back(&entry);
    }
  }

  std::string text() && {
    for (const KnownEntry& entry : known_.entries()) {
      if (std::ranges::count(sources_, entry.list) != 0) keep(entry);
    }
    for (const Ledger* ledger : ledgers_) {
      for (const Finding& finding : ledger->findings) {
        if (!finding.known) add(finding, ledger->origin.policy);
      }
    }
    std::vector<std::string> notes;
    for (const auto& source : sources_) {
      if (!source->note.empty()) notes.push_back(source->note);
    }
    return to_text({.note = fmt::to_string(fmt::join(notes, " ")), .passed = passed()}, entries_);
  }

 private:
  /// A witness stays unless every implementation that replayed it did something else.
  bool still_stands(const KnownEntry& entry, size_t witness) const {
    bool refuted = !entry.witnesses[witness].can_be_known();
    for (const Ledger* ledger : ledgers_) {
      const auto states = ledger->witnesses.find(&entry);
      if (states == ledger->witnesses.end()) continue;
      const WitnessState state = states->second[witness];
      if (state == WitnessState::kHolds) return true;
      refuted |= state == WitnessState::kPasses || state == WitnessState::kChanged;
    }
    return !refuted;
  }

  bool was_judged(const Operation& op) const {
    return std::ranges::any_of(ledgers_, [&](const Ledger* ledger) {
      const auto& counts = ledger->tally.operations;
      return counts.contains(&op) && counts.at(&op).judged != 0 && !ledger->stop;
    });
  }

  /// An id or a pattern is dropped if this run has tested it: it then passes, or its failure
  /// gets an entry with witnesses.
  void keep(const KnownEntry& entry) {
    KnownEntry kept = entry;
    kept.witnesses.clear();
    for (size_t i = 0; i < entry.witnesses.size(); ++i) {
      if (still_stands(entry, i)) kept.witnesses.push_back(entry.witnesses[i]);
    }
    std::erase_if(kept.ids, [&](const std::string& id) { return judged_ids_.contains(id); });
    if (kept.pattern && was_judged(*kept.pattern->op)) kept.pattern.reset();
    if (!kept.witnesses.empty() || !kept.ids.empty() || kept.pattern) {
      entries_.push_back(std::move(kept));
    }
  }

  static bool names(const KnownEntry& entry, const Finding& finding) {
    const KnownEntry::Pattern& pattern = *entry.pattern;
    return std::ranges::any_of(finding.witnesses, [&](const Witness& witness) {
      const Finding own(witness);
      return pattern.op == &own.op() && entry.takes(own.kind()) &&
             (!pattern.only_after_calls || witness.key.depends_on_history()) &&
             (!pattern.rule || pattern.rule == &own.rule() ||
              pattern.rule == &own.rule_of_features()) &&
             contains(witness.trial.features(), pattern.features);
    });
  }

  /// The reasons of the ids and patterns that named this finding, or else a summary of it.
  std::string reason_for(const Finding& finding, const Policy& policy) const {
    std::set<std::string_view> reasons;
    Trial named = finding.example.trial;
    for (const std::string& id : finding.ids) {
      named.c.id = id;
      if (const KnownEntry* entry = known_.by_id(named)) reasons.insert(entry->reason);
    }
    for (const KnownEntry* entry : patterns_) {
      if (names(*entry, finding)) reasons.insert(entry->reason);
    }
    if (!reasons.empty()) return fmt::to_string(fmt::join(reasons, " "));
    const Mistake* const mistake = finding.example.key.mistake;
    return fmt::format("{}: {}", finding.rule().id,
                       mistake ? mistake->text : to_words(finding.example.trial, policy).summary);
  }

  void add(const Finding& finding, const Policy& policy) {
    KnownEntry entry{.reason = reason_for(finding, policy)};
    for (const Witness& witness : finding.witnesses) {
      KnownWitness known = to_known(witness);
      if (known.can_be_known() && !witness.contradicts_list) {
        entry.witnesses.push_back(std::move(known));
      }
    }
    if (!entry.witnesses.empty()) entries_.push_back(std::move(entry));
  }

  /// For an operation that was run, what no implementation has failed. For the others, as it was.
  Passed passed() const {
    Passed all;
    for (const auto& source : sources_) all.insert(source->passed.begin(), source->passed.end());
    Passed fresh;
    for (const Ledger* ledger : ledgers_) {
      for (const auto& [op, digests] : ledger->passed)
        fresh[op].insert(digests.begin(), digests.end());
    }
    for (auto& [op, digests] : fresh) all[op] = std::move(digests);
    for (const Ledger* ledger : ledgers_) {
      for (const auto& [op, outcomes] : ledger->outcomes) {
        for (const auto& [digest, always] : outcomes) {
          if (!always) all[op].erase(digest);
        }
      }
    }
    std::set<const Operation*> listed;
    for (const KnownEntry& entry : entries_) {
      for (const KnownWitness& known : entry.witnesses) listed.insert(&known.witness.op());
    }
    std::erase_if(all,
                  [&](const auto& of) { return of.second.empty() || !listed.contains(of.first); });
    return all;
  }

  const KnownFailures& known_;
  std::vector<std::shared_ptr<const KnownList>> sources_;
  std::vector<const Ledger*> ledgers_;
  std::set<std::string_view> judged_ids_;
  std::vector<const KnownEntry*> patterns_;
  std::vector<KnownEntry> entries_;
};

}  // namespace

std::string to_known_list(std::list<Session>& sessions, const std::filesystem::path& path) {
  return ListWriter(sessions, path).text();
}

}  // namespace tensorvet
