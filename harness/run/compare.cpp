#include "run/compare.hpp"

#include <algorithm>

namespace tensorvet {
namespace {

Difference readings_on(const Case& c, const Rule* rule, std::list<Session>& sessions) {
  Difference difference{c, {}};
  for (Session& session : sessions) {
    if (session.ledger().skipped) continue;
    const Verdict verdict = session.try_case(c.bare());
    const auto shown =
        std::find_if(verdict.readings.begin(), verdict.readings.end(),
                     [&](const ReadingRef& reading) { return reading.rule == rule; });
    if (verdict.kind == Kind::kPassed && shown != verdict.readings.end()) {
      difference.sides.push_back({&session, *shown});
    }
  }
  return difference;
}

}  // namespace

std::vector<Difference> find_differences(std::list<Session>& sessions) {
  std::vector<Difference> differences;
  if (sessions.size() < 2) return differences;
  for (Session& session : sessions) {
    for (const Tally::ReadingSeen& seen : session.ledger().tally.readings) {
      if (!seen.reading.rule->changes_results) continue;
      const auto same_rule = [&](const Difference& d) {
        return d.sides[0].reading.rule == seen.reading.rule;
      };
      if (std::any_of(differences.begin(), differences.end(), same_rule)) continue;
      Difference difference = readings_on(seen.example, seen.reading.rule, sessions);
      const auto& sides = difference.sides;
      const auto differs = [&](const auto& side) { return side.reading != sides[0].reading; };
      if (std::any_of(sides.begin(), sides.end(), differs)) {
        differences.push_back(std::move(difference));
      }
    }
  }
  return differences;
}

void require_agreement(const Difference& difference) {
  const Difference::Side& first = difference.sides[0];
  const std::string& first_name = first.session->ledger().origin.name;
  for (const Difference::Side& side : difference.sides) {
    if (side.reading == first.reading) continue;
    Ledger& ledger = side.session->ledger();
    Trial trial{difference.c, {}, {.message = first_name}};
    trial.verdict = {.kind = Kind::kDisagreement,
                     .mismatch = Mismatch::kOtherReading,
                     .readings = {side.reading, first.reading}};
    Witness witness = Witness::unshrunk(std::move(trial));
    witness.recurrence = Recurrence::kSingular;
    witness.signature = witness.cause.needs = {};
    Finding finding(std::move(witness));
    finding.count = 1;
    finding.named_rule = side.reading.rule;
    finding.notes = {Note::kBothReadingsAllowed};
    finding.replay_flags = first.session->target().flags + " --agree ";
    if (!difference.c.id.empty()) finding.ids = {difference.c.id};
    // That one case was counted as passed.
    ledger.tally.total.passed -= ledger.tally.total.passed > 0;
    ledger.add(std::move(finding), ledger.origin.policy);
  }
}

}  // namespace tensorvet
