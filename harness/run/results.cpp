#include "run/results.hpp"

#include <fmt/format.h>

#include "core/files/case_file.hpp"
#include "core/files/json.hpp"
#include "core/text.hpp"
#include "report/record.hpp"
#include "report/wording.hpp"
#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

Json rule_counts(const Ledger& ledger, Operations operations) {
  std::map<const Rule*, int64_t> failures;
  std::map<const Rule*, int64_t> accepted;
  for (const Finding& finding : ledger.findings) {
    (finding.known ? accepted : failures)[&finding.rule()] +=
        std::max<int64_t>(finding.count, !finding.known);
  }
  for (const FindingStore::KnownCase& c : ledger.known_cases) ++accepted[c.rule];
  Json all = Json::object();
  for (const Operation* op : operations) {
    for (const Rule* rule : op->spec().rules) {
      const auto found = ledger.tally.rules.find(rule);
      const Tally::Counts counts =
          found == ledger.tally.rules.end() ? Tally::Counts{} : found->second;
      const int64_t failed = failures[rule];
      const int64_t known = accepted[rule];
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

/// A row for each operation from examples.
Json operator_rows(const Ledger& ledger) {
  std::map<std::string, Json> rows;
  for (const auto& [op, n] : ledger.tally.operations) {
    if (!op->spec().from_examples) continue;
    rows[std::string(op->name())] = {{"judged", n.judged},
                                     {"results", n.results},
                                     {"unsupported", n.cases - n.judged},
                                     {"heavy", n.heavy}};
  }
  return rows;
}

/// How many cases it took, declined and failed, for each feature in the DLPack matrix.
Json survey_of(const Tally& tally, Operations operations) {
  Json rows = Json::array();
  for (const Operation* op : operations) {
    const auto found = tally.operations.find(op);
    for (size_t i = 0; found != tally.operations.end() && i < op->spec().features.size(); ++i) {
      const Feature& feature = op->spec().features[i];
      const Tally::OperationCounts& n = found->second;
      if (n.features[i] == 0 || std::ranges::count(op->spec().keys.surveyed, feature.key()) == 0) {
        continue;
      }
      rows.push_back({{"op", op->name()},
                      {"feature", feature.name},
                      {"taken", n.taken[i]},
                      {"declined", n.features[i] - n.taken[i] - n.failed[i]},
                      {"failed", n.failed[i]}});
    }
  }
  return rows;
}

/// The ids of the cases from files, by what became of them.
Json case_lists(const Ledger& ledger) {
  std::map<std::string, std::string_view> failures;
  for (const FindingStore::KnownCase& c : ledger.known_cases) failures[c.id] = "known";
  for (const Finding& finding : ledger.findings) {
    for (const std::string& id : finding.ids) failures[id] = finding.known ? "known" : "failed";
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
  for (const char* list : {"findings", "known_findings", "known_cases"}) json[list] = Json::array();
  std::multimap<Harm, const Finding*> by_harm;
  for (const Finding& finding : ledger.findings) {
    const Trial& trial = finding.example.trial;
    const bool seen = finding.count > 0 || trial.verdict.mismatch != Mismatch::kNone;
    if (seen) by_harm.emplace(harm_of(finding.kind(), &trial.c), &finding);
  }
  for (const auto& [harm, finding] : by_harm) {
    Json entry = to_json(*finding, ledger.origin);
    if (finding->known) entry["reason"] = finding->known->reason;
    json[finding->known ? "known_findings" : "findings"].push_back(std::move(entry));
  }
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const FindingStore::KnownCase& c : ledger.known_cases)
    by_reason[c.entry->reason].push_back(c.id);
  for (const auto& [reason, ids] : by_reason) {
    json["known_cases"].push_back({{"reason", reason}, {"id", ids}});
  }
}

std::string update_command(const std::string& list, const Settings& settings) {
  return settings.command + " --write-known " + shell_word(list);
}

void add_entries(const RunStatus& run_status, const Settings& settings, Json& json) {
  json["known_entries"] = json["unexpected_passes"] = Json::array();
  for (const EntryUse& use : run_status.entries) {
    Json entry{{"file", use.entry->list->file}, {"index", use.entry->index},
               {"reason", use.entry->reason},   {"absorbed", use.absorbed},
               {"avoided", use.avoided},        {"witnesses", use.entry->witnesses.size()},
               {"untested", use.untested},      {"passing", use.passing},
               {"stale", !use.passing.empty()}};
    if (const auto warning = warning_about(*use.entry)) entry["warning"] = *warning;
    if ((entry.contains("warning") || !use.passing.empty()) && !settings.triage.exact) {
      entry["update"] = update_command(use.entry->list->file, settings);
    }
    json["known_entries"].push_back(std::move(entry));
    for (const std::string& id : use.passing) json["unexpected_passes"].push_back(id);
  }
}

std::vector<std::string> problems_of(const Ledger& ledger, const RunStatus& run_status) {
  std::vector<std::string> problems(ledger.errors.begin(), ledger.errors.end());
  if (run_status.too_few && !ledger.skipped) {
    problems.push_back(fmt::format("{} cases were judged, and --min-cases asks for {}",
                                   run_status.judged, ledger.origin.settings.min_cases));
  }
  if (run_status.fails_as_stale) {
    problems.emplace_back("a known entry is stale, and --fail-on-stale is given");
  }
  return problems;
}

Json unsupported_operations(const Ledger& ledger, Operations operations) {
  const Coverage coverage(ledger.tally);
  Json names = Json::array();
  for (const Operation* op : operations) {
    // A short fuzz run may draw only unsupported cases of an operation that has others.
    const bool declined = !ledger.fuzzed && coverage.of(*op) == Outcome::kUnsupported;
    if (declined || std::ranges::count(ledger.missing, op) != 0) names.push_back(op->name());
  }
  return names;
}

Json reasons_of(const Tally& tally) {
  std::map<std::string, int64_t> counts;
  for (const auto& [key, count] : tally.reasons) {
    counts[fmt::format("{}: {}", key.first->name(), to_words(key.second))] += count;
  }
  if (tally.other_reasons != 0) counts["other reasons"] = tally.other_reasons;
  return counts;
}

/// The limits to declare, for each operation whose findings or cases are mostly refusals.
Json suggested_limits(const Ledger& ledger, Operations operations) {
  Json all = Json::object();
  for (const Operation* op : operations) {
    const auto counts = ledger.tally.operations.find(op);
    if (counts == ledger.tally.operations.end()) continue;
    const std::vector<Limit> limits = counts->second.limits.limits();
    FeatureSet excluded;
    for (const Limit& limit : limits) excluded |= limit.excluded;
    int64_t found = 0;
    int64_t refusals = 0;
    for (const Finding& finding : ledger.findings) {
      if (finding.known || &finding.op() != op) continue;
      ++found;
      refusals += finding.example.trial.verdict.is_wrong_refusal() &&
                  (finding.example.trial.features() & excluded).any();
    }
    const bool wasted = ledger.fuzzed && 2 * counts->second.judged < counts->second.cases;
    if (!wasted && (refusals == 0 || 2 * refusals < found)) continue;
    for (const Limit& limit : limits)
      all[std::string(op->name())][std::string(limit.key)] = limit.values;
  }
  return all;
}

Json to_json(const Ledger& ledger, Operations operations) {
  const Tally& tally = ledger.tally;
  const RunStatus run_status(ledger);
  Json json{{"name", ledger.origin.name},
            {"version", ledger.origin.version},
            {"spec", ledger.origin.target.launch.spec},
            {"options", ledger.origin.target.options},
            {"passed", tally.total.passed},
            {"failed", run_status.failed},
            {"unsupported", tally.total.unsupported},
            {"known", run_status.known},
            {"seconds", std::round(ledger.seconds * 1e4) / 1e4}};
  json["precision"] = ledger.origin.policy.precision == Precision::kNative ? "native" : "strict";
  if (ledger.origin.emulated) json["emulated"] = true;
  if (ledger.skipped) json["skipped"] = *ledger.skipped;
  add_findings(ledger, json);
  add_entries(run_status, ledger.origin.settings, json);
  if (ledger.controls != 0) json["controls"] = ledger.controls;
  for (const auto& [file, count] : ledger.lapsed_controls) {
    json["lapsed_controls"].push_back({{"file", file},
                                       {"count", count},
                                       {"update", update_command(file, ledger.origin.settings)}});
  }
  if (const auto& baseline = ledger.origin.settings.baseline)
    json["baseline"] = baseline->launch.spec;
  if (ledger.stop) json["cut_short"] = true;
  json["problems"] = problems_of(ledger, run_status);
  json["slow"] = tally.slow;
  json["heavy"] = tally.heavy;
  if (Json rows = operator_rows(ledger); !rows.empty()) json["operators"] = std::move(rows);
  if (const auto& shard = ledger.origin.settings.shard)
    json["shard"] = {shard->first, shard->second};
  json["oracle_disagreements"] = tally.disputed;
  json["elements_judged"] = tally.elements_judged;
  json["elements_free"] = tally.elements_free;
  json["unsupported_operations"] = unsupported_operations(ledger, operations);
  json["unsupported_features"] = reasons_of(tally);
  if (Json limits = suggested_limits(ledger, operations); !limits.empty()) {
    json["suggested_supports"] = std::move(limits);
  }
  json["rules"] = rule_counts(ledger, operations);
  json["takes"] = survey_of(tally, operations);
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
            {"basis", name_of(rule.basis)},
            {"text", rule.text},
            {"readings", Json::array()}};
  if (!rule.source.empty()) json["source"] = rule.source;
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
