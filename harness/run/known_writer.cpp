#include "run/known_writer.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/json.hpp"
#include "report/wording.hpp"
#include "triage/known_file.hpp"

namespace tensorvet {
namespace {

/// A witness stays unless every implementation that replayed it did something else.
bool still_stands(const KnownEntry& entry, size_t witness, std::list<Session>& sessions) {
  bool refuted = false;
  for (Session& session : sessions) {
    const auto states = session.ledger().witnesses.find(&entry);
    if (states == session.ledger().witnesses.end()) continue;
    const WitnessState state = states->second[witness];
    if (state == WitnessState::kHolds) return true;
    refuted |= state == WitnessState::kPasses || state == WitnessState::kChanged;
  }
  return !refuted;
}

std::set<std::string_view> judged_ids(std::list<Session>& sessions) {
  std::set<std::string_view> ids;
  for (Session& session : sessions) {
    for (const auto& [id, kind] : session.ledger().tally.named) {
      if (kind != Kind::kUnsupported) ids.insert(id);
    }
  }
  return ids;
}

bool was_judged(const Operation& op, std::list<Session>& sessions) {
  return std::ranges::any_of(sessions, [&](Session& session) {
    const auto& counts = session.ledger().tally.operations;
    return counts.contains(&op) && counts.at(&op).judged != 0;
  });
}

/// Of an entry without witnesses, what was run is stale or has witnesses now. The rest stays.
void add_given_entries(std::list<Session>& sessions, Json& entries) {
  const std::set<std::string_view> judged = judged_ids(sessions);
  for (const KnownEntry& entry : sessions.front().ledger().known.entries()) {
    KnownEntry kept = entry;
    kept.witnesses.clear();
    for (size_t i = 0; i < entry.witnesses.size(); ++i) {
      if (still_stands(entry, i, sessions)) kept.witnesses.push_back(entry.witnesses[i]);
    }
    std::erase_if(kept.ids, [&](const std::string& id) { return judged.contains(id); });
    if (kept.pattern && was_judged(*kept.pattern->op, sessions)) kept.pattern.reset();
    if (!kept.witnesses.empty() || !kept.ids.empty() || kept.pattern) {
      entries.push_back(to_json(kept));
    }
  }
}

void add_findings_of(const Ledger& ledger, Json& entries) {
  for (const Finding& finding : ledger.findings) {
    if (finding.known && !finding.known->witnesses.empty()) continue;
    std::string reason = to_words(finding.example.trial, ledger.origin.policy).summary;
    if (const Mistake* mistake = finding.example.cause.mistake) reason = mistake->text;
    reason.insert(0, std::string(finding.rule().id) + ": ");
    KnownEntry entry{.reason = finding.known ? finding.known->reason : reason};
    for (const Witness& witness : finding.witnesses) entry.witnesses.push_back(to_known(witness));
    for (const Witness& witness : finding.mixed) entry.witnesses.push_back(to_known(witness));
    entries.push_back(to_json(entry));
  }
}

}  // namespace

std::string to_known_list(std::list<Session>& sessions) {
  Json entries = Json::array();
  add_given_entries(sessions, entries);
  for (Session& session : sessions) add_findings_of(session.ledger(), entries);
  Json list{{"format", kFormat}};
  const std::vector<std::string>& notes = sessions.front().ledger().known.notes;
  if (!notes.empty()) list["note"] = fmt::to_string(fmt::join(notes, " "));
  list["known"] = std::move(entries);
  return to_pretty(list);
}

}  // namespace tensorvet
