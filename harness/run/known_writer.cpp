#include "run/known_writer.hpp"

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

void add_given_entries(std::list<Session>& sessions, Json& entries) {
  for (const KnownEntry& entry : sessions.front().ledger().known.entries()) {
    Json json{{"reason", entry.reason}};
    for (size_t i = 0; i < entry.witnesses.size(); ++i) {
      if (still_stands(entry, i, sessions))
        json["witnesses"].push_back(to_json(entry.witnesses[i]));
    }
    if (json.contains("witnesses")) entries.push_back(std::move(json));
  }
}

void add_findings_of(const Ledger& ledger, Json& entries) {
  for (const Finding& finding : ledger.findings) {
    if (finding.known && !finding.known->witnesses.empty()) continue;
    std::string reason = to_words(finding.example.trial, ledger.origin.policy).summary;
    if (const Mistake* mistake = finding.example.cause.mistake) reason = mistake->text;
    reason.insert(0, std::string(finding.rule().id) + ": ");
    Json json{{"reason", finding.known ? finding.known->reason : reason}};
    std::vector<Witness> all = finding.witnesses;
    all.insert(all.end(), finding.mixed.begin(), finding.mixed.end());
    for (const Witness& witness : all) {
      json["witnesses"].push_back(to_json(to_known(witness)));
    }
    entries.push_back(std::move(json));
  }
}

}  // namespace

std::string to_known_list(std::list<Session>& sessions) {
  Json entries = Json::array();
  add_given_entries(sessions, entries);
  for (Session& session : sessions) add_findings_of(session.ledger(), entries);
  return to_pretty({{"format", kFormat}, {"known", entries}});
}

}  // namespace tensorvet
