#include "run/results.hpp"

#include "core/case_file.hpp"
#include "core/json.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

Json rule_counts(const Ledger& ledger, Operations operations) {
  Json all = Json::object();
  for (const Operation* op : operations) {
    for (const Rule* rule : op->spec().rules) {
      const auto found = ledger.tally.rules.find(rule);
      const Tally::Counts counts =
          found == ledger.tally.rules.end() ? Tally::Counts{} : found->second;
      int64_t failed = 0;
      int64_t known = 0;
      for (const Finding& finding : ledger.findings) {
        if (&finding.rule() == rule) (ledger.is_known(finding) ? known : failed) += finding.count;
      }
      for (const auto& [id, its_rule] : ledger.known_ids) known += its_rule == rule;
      if (counts.passed + counts.unsupported + failed + known == 0) continue;
      Json& json = all[std::string(rule->id)] = {{"passed", counts.passed},
                                                 {"failed", failed},
                                                 {"unsupported", counts.unsupported},
                                                 {"known", known}};
      for (const Tally::ReadingSeen& seen : ledger.tally.readings) {
        if (seen.reading.rule == rule) json["readings"].push_back(seen.reading.reading().name);
      }
    }
  }
  return all;
}

Json spread_of(const Tally& tally, Operations operations) {
  Json spread = Json::object();
  for (const Operation* op : operations) {
    const auto counts = tally.operations.find(op);
    if (counts == tally.operations.end()) continue;
    Json features = Json::object();
    for (size_t i = 0; i < op->spec().features.size(); ++i) {
      features[op->spec().features[i].name] = counts->second.features[i];
    }
    spread[std::string(op->name())] = {{"cases", counts->second.cases}, {"features", features}};
  }
  return spread;
}

/// The ids of the cases from files, by what became of them.
Json case_lists(const Ledger& ledger) {
  std::map<std::string, std::string_view> failures;
  for (const auto& [id, rule] : ledger.known_ids) failures[id] = "known";
  for (const Finding& finding : ledger.findings) {
    const bool known = ledger.is_known(finding);
    for (const std::string& id : finding.ids) failures[id] = known ? "known" : "failed";
  }
  Json lists = Json::object();
  for (const char* list : {"passed", "failed", "unsupported", "known"}) lists[list] = Json::array();
  for (const auto& [id, kind] : ledger.tally.named) {
    const auto failure = failures.find(id);
    std::string_view list = kind > Kind::kUnsupported ? "failed" : name_of(kind);
    if (failure != failures.end()) list = failure->second;
    lists[std::string(list)].push_back(id);
  }
  return lists;
}

void add_findings(const Ledger& ledger, Json& json) {
  const KnownFailures& known = ledger.origin.settings.known;
  int64_t failed_count = 0;
  auto known_count = static_cast<int64_t>(ledger.known_ids.size());
  for (const char* list : {"findings", "known_findings", "known_cases", "unexpected_passes"}) {
    json[list] = Json::array();
  }
  for (const Finding& finding : ledger.findings) {
    const std::string* const reason = known.reason_for(finding);
    Json entry = to_json(finding, ledger.origin);
    if (reason) entry["reason"] = *reason;
    json[reason ? "known_findings" : "findings"].push_back(std::move(entry));
    (reason ? known_count : failed_count) += finding.count;
  }
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [id, rule] : ledger.known_ids) by_reason[*known.reason_for(id)].push_back(id);
  for (const auto& [reason, ids] : by_reason) {
    json["known_cases"].push_back({{"reason", reason}, {"id", ids}});
  }
  for (const auto& [id, kind] : ledger.tally.named) {
    if (kind == Kind::kPassed && known.reason_for(id)) json["unexpected_passes"].push_back(id);
  }
  json["failed"] = failed_count;
  json["known"] = known_count;
}

Json to_json(const Ledger& ledger, Operations operations) {
  const Tally& tally = ledger.tally;
  Json json{{"name", ledger.origin.name},
            {"version", ledger.origin.version},
            {"spec", ledger.origin.target.launch.spec},
            {"options", ledger.origin.target.options},
            {"passed", tally.total.passed},
            {"failed", 0},
            {"unsupported", tally.total.unsupported},
            {"known", 0},
            {"seconds", std::round(ledger.seconds * 1e4) / 1e4}};
  if (ledger.skipped) json["skipped"] = *ledger.skipped;
  add_findings(ledger, json);
  json["oracle_disagreements"] = tally.disputed;
  json["elements_judged"] = tally.elements_judged;
  json["elements_free"] = tally.elements_free;
  json["unsupported_features"] = tally.unsupported_features;
  json["rules"] = rule_counts(ledger, operations);
  if (ledger.fuzzed) {
    json["avoided"] = tally.avoided;
    json["spread"] = spread_of(tally, operations);
  } else {
    json["cases"] = case_lists(ledger);
  }
  return json;
}

Json to_json(const Difference& difference) {
  Json readings = Json::array();
  for (const Difference::Side& side : difference.sides) {
    readings.push_back({{"implementation", side.session->ledger().origin.name},
                        {"reading", side.reading.reading().name}});
  }
  return {{"rule", difference.sides[0].reading.rule->id},
          {"readings", readings},
          {"case", tensorvet::to_json(difference.c)}};
}

}  // namespace

Json to_json(const Rule& rule) {
  Json json{{"id", rule.id},
            {"op", rule.id.substr(0, rule.id.find('.'))},
            {"basis", rule.basis},
            {"text", rule.text},
            {"readings", Json::array()}};
  for (const Reading& reading : rule.readings) json["readings"].push_back(reading.name);
  return json;
}

Json to_results(std::string_view command, std::list<Session>& sessions,
                const std::vector<Difference>& differences, Operations operations) {
  Json json{{"format", kFormat},
            {"tensorvet", TENSORVET_VERSION},
            {"command", command},
            {"interrupted", interrupted()},
            {"implementations", Json::array()},
            {"differences", Json::array()},
            {"rules", Json::object()}};
  for (Session& session : sessions) {
    json["implementations"].push_back(to_json(session.ledger(), operations));
  }
  for (const Difference& difference : differences)
    json["differences"].push_back(to_json(difference));
  for (const Operation* op : operations) {
    for (const Rule* rule : op->spec().rules) json["rules"][std::string(rule->id)] = to_json(*rule);
  }
  return json;
}

}  // namespace tensorvet
