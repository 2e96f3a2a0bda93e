#include "report/known_writer.hpp"

#include "core/json.hpp"

namespace tensorvet {
namespace {

Json entry_for(const Json& finding) {
  Json entry{{"reason", finding.value("reason", finding.at("summary"))}};
  if (!finding.at("cases").empty()) entry["id"] = finding.at("cases");
  // Features say nothing about a failure that only one file's `expect` makes one.
  if (finding.value("oracle_disagrees", false)) return entry;
  // Which call is the first to suffer from stale state, and so its rule, is a matter of chance.
  if (finding.at("case").contains("after")) {
    entry.update(Json{{"op", finding.at("op")}, {"after", true}});
    return entry;
  }
  entry["rule"] = finding.at("rule");
  entry["kind"] = finding.at("kinds");
  entry["features"] = finding.at("features");
  return entry;
}

}  // namespace

std::string to_known_failures(const Json& results) {
  Json entries = Json::array();
  for (const Json& implementation : results.at("implementations")) {
    for (const char* list : {"findings", "known_findings"}) {
      for (const Json& finding : implementation.at(list)) entries.push_back(entry_for(finding));
    }
    for (const Json& known : implementation.at("known_cases")) entries.push_back(known);
  }
  return to_pretty({{"format", kFormat}, {"known", entries}});
}

}  // namespace tensorvet
