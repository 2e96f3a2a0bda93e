#include "report/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/finding_words.hpp"
#include "report/html_style.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

std::string anchor_of(size_t record, size_t finding) {
  return fmt::format("finding-{}-{}", record + 1, finding + 1);
}

std::string run_of(const Record& record) {
  return record.seed ? fmt::format("{}, seed {}", record.command, *record.seed) : record.command;
}

std::string scrolling_table(std::string_view id, std::string_view title, const std::string& rows) {
  return fmt::format(
      R"(<h2 id="{0}">{1}</h2><div class="scroll" tabindex="0" role="region" aria-labelledby="{0}">)"
      "\n<table>{2}</table></div>\n",
      id, title, rows);
}

std::string totals_table(const Records& records) {
  std::string rows = "<thead><tr>";
  for (const char* title :
       {"implementation", "run", "result", "passed", "failed", "unsupported", "known", "seconds"}) {
    rows += fmt::format(R"(<th scope="col">{}</th>)", title);
  }
  rows += "</tr></thead>\n";
  for (size_t i = 0; i < records.size(); ++i) {
    const Record& record = records[i];
    const char* style = record.counts.ran() == 0 || record.interrupted ? "known" : "passed";
    if (record.has_failed()) style = "failed";
    rows += fmt::format(
        R"(<tr><th scope="row"><a href="#run-{}">{}</a></th><td>{}</td><td class="{}">{}</td>)",
        i + 1, xml_text(record.title()), xml_text(run_of(record)), style, record.verdict());
    const CaseCounts& n = record.counts;
    for (const int64_t count : {n.passed, n.failed, n.unsupported, n.known}) {
      rows += fmt::format(R"(<td class="number">{}</td>)", count);
    }
    rows += fmt::format("<td class=\"number\">{:.1f}</td></tr>\n", record.seconds);
  }
  return scrolling_table("summary", "Summary", rows);
}

std::string matrix_cell(const Record& record, size_t index, const std::string& rule) {
  const auto found = record.rules.find(rule);
  if (found == record.rules.end()) {
    return fmt::format("<td><small>{}</small></td>", record.skipped ? "skipped" : "not run");
  }
  std::string lines;
  const auto add = [&](int64_t count, const char* sign, std::string_view word) {
    if (count == 0) return;
    std::string text = fmt::format("{} {} {}", sign, count, word);
    for (size_t i = 0; i < record.findings.size(); ++i) {
      const FindingRecord& finding = record.findings[i];
      if (finding.rule != rule || word != (finding.known ? "known" : "failed")) continue;
      text = fmt::format(R"(<a href="#{}">{}</a>)", anchor_of(index, i), text);
      break;
    }
    lines += fmt::format(R"(<span class="{}">{}</span>)", word, text);
  };
  const CaseCounts& n = found->second.counts;
  add(n.failed, "&#x2717;", "failed");
  add(n.known, "!", "known");
  add(n.passed, "&#x2713;", "passed");
  add(n.unsupported, "&ndash;", "unsupported");
  for (const std::string& reading : found->second.readings) {
    lines += fmt::format(R"(<span class="reading">behaviour: {}</span>)", xml_text(reading));
  }
  return fmt::format("<td{}>{}</td>", n.failed != 0 ? R"( class="broken")" : "", lines);
}

bool is_run_by_any(const Records& records, std::string_view op) {
  return std::ranges::any_of(records, [&](const Record& record) { return record.has_run(op); });
}

/// The rules of the operations that ran, in their order. Those of a later version come last.
std::vector<std::string> rules_in(const Records& records, Operations operations) {
  std::set<std::string> left;
  for (const Record& record : records) {
    for (const auto& [id, rule] : record.rules) {
      if (!record.operators.contains(operation_in(id))) left.insert(id);
    }
  }
  std::erase_if(left, [&](const auto& id) { return !is_run_by_any(records, operation_in(id)); });
  std::vector<std::string> ids;
  for (const Operation* op : operations) {
    for (const Rule* rule : op->spec().rules) {
      if (left.erase(std::string(rule->id))) ids.emplace_back(rule->id);
    }
  }
  ids.insert(ids.end(), left.begin(), left.end());
  return ids;
}

std::string head_row(const Records& records, std::string_view first) {
  std::string rows = fmt::format(R"(<thead><tr><th scope="col">{}</th>)", first);
  for (const Record& record : records) {
    rows += fmt::format(R"(<th scope="col">{}<br><small>{}</small></th>)", xml_text(record.title()),
                        xml_text(run_of(record)));
  }
  return rows + "</tr></thead>\n";
}

std::string matrix(const Records& records, Operations operations) {
  std::string rows = head_row(records, "rule");
  for (const std::string& id : rules_in(records, operations)) {
    std::string head = fmt::format("<code>{}</code>", xml_text(id));
    if (const Rule* rule = rule_named(operations, id)) {
      head = fmt::format("<details><summary>{} <small>{}</small></summary><p>{}</p></details>",
                         head, name_of(rule->basis), xml_text(rule->text));
    }
    rows += fmt::format(R"(<tr><th scope="row">{}</th>)", head);
    for (size_t i = 0; i < records.size(); ++i) rows += matrix_cell(records[i], i, id);
    rows += "</tr>\n";
  }
  return scrolling_table("rules", "Rules", rows);
}

std::string operator_cell(const Record& record, size_t index, const std::string& op) {
  if (!record.operators.contains(op)) return "<td><small>not run</small></td>";
  std::string lines;
  for (const bool known : {false, true}) {
    const auto first = std::ranges::find_if(record.findings, [&](const FindingRecord& finding) {
      return finding.op == op && finding.known.has_value() == known;
    });
    if (first == record.findings.end()) continue;
    lines += fmt::format(R"(<span class="{}"><a href="#{}">{} {}</a></span>)",
                         known ? "known" : "failed",
                         anchor_of(index, static_cast<size_t>(first - record.findings.begin())),
                         known ? "!" : "&#x2717;",
                         counted(record.findings_of(op, known), known ? "known fault" : "finding"));
  }
  const OperatorCounts& n = record.operators.at(op);
  if (n.judged != 0)
    lines += fmt::format("<span>{} judged, {} with a result</span>", n.judged, n.results);
  for (const auto& [count, word] : {std::pair(n.unsupported, "unsupported"), {n.heavy, "heavy"}}) {
    if (count != 0)
      lines += fmt::format(R"(<span class="unsupported">&ndash; {} {}</span>)", count, word);
  }
  return fmt::format("<td{}>{}</td>",
                     record.findings_of(op, false) != 0 ? R"( class="broken")" : "", lines);
}

std::string operator_matrix(const Records& records) {
  std::set<std::string> operators;
  for (const Record& record : records) {
    for (const auto& [op, counts] : record.operators) operators.insert(op);
  }
  std::string rows;
  for (const std::string& op : operators) {
    rows += fmt::format(R"(<tr><th scope="row"><code>{}</code></th>)", xml_text(op));
    for (size_t i = 0; i < records.size(); ++i) rows += operator_cell(records[i], i, op);
    rows += "</tr>\n";
  }
  return rows.empty()
             ? ""
             : scrolling_table("operators", "ONNX operators", head_row(records, "operator") + rows);
}

/// A case may fail or be declined for another of its features. One right result proves support.
std::string survey_cell(const SurveyCounts& n) {
  const char* verdict = R"(<span class="unsupported">&ndash; declines</span>)";
  if (n.taken > 0) verdict = R"(<span class="passed">&#x2713; takes</span>)";
  if (n.failed > n.taken) verdict = R"(<span class="failed">&#x2717; fails</span>)";
  return fmt::format("<td>{}<small>{} of {}</small></td>", verdict, n.taken,
                     n.taken + n.declined + n.failed);
}

std::string survey_table(const Records& records, Operations operations) {
  std::string rows;
  for (const Operation* op : operations) {
    if (!is_run_by_any(records, op->name())) continue;
    for (const std::string_view key : op->spec().keys.surveyed) {
      for (const Feature& feature : op->spec().features) {
        const std::pair id(std::string(op->name()), feature.name);
        const auto has = [&](const Record& record) { return record.survey.contains(id); };
        if (feature.key() != key || std::ranges::none_of(records, has)) continue;
        rows += fmt::format(R"(<tr><th scope="row"><code>{} {}</code></th>)", id.first, id.second);
        for (const Record& record : records) {
          rows +=
              has(record) ? survey_cell(record.survey.at(id)) : "<td><small>not run</small></td>";
        }
        rows += "</tr>\n";
      }
    }
  }
  if (rows.empty()) return {};
  return scrolling_table("takes", "DLPack features that each one takes",
                         head_row(records, "cases with") + rows) +
         "<p>The numbers count the cases that gave a right result. To decline is to refuse as the "
         "rules allow, to be unsupported, or to do without the keyword or version asked for.</p>\n";
}

std::string article(const FindingRecord& finding, const std::string& anchor) {
  std::string facts;
  for (const FindingRow& row : rows_of(finding, SIZE_MAX)) {
    std::string_view label = row.label;
    if (label == "acceptable") label = R"(<b class="passed">&#x2713; acceptable</b>)";
    if (label == "actual") label = R"(<b class="failed">&#x2717; actual</b>)";
    std::string text;
    for (const std::string& line : row.lines) text += xml_text(line) + "\n";
    facts += fmt::format("<dt>{0}</dt><dd><{1}>{2}</{1}></dd>", label,
                         row.form == FindingRow::Form::kProse ? "span" : "pre", text);
  }
  return fmt::format(
      "<article id=\"{}\" tabindex=\"-1\"><h3>{}{}</h3>\n<dl>{}</dl>\n<div>{}</div></article>\n",
      anchor, finding.known ? "Known: " : "", xml_text(finding.headline()), facts,
      figures_of(finding));
}

std::string section(const Record& record, size_t index) {
  std::string text =
      fmt::format("<h2 id=\"run-{}\">{}: {} <small>{}</small></h2>\n", index + 1,
                  xml_text(record.title()), record.verdict(), xml_text(run_of(record)));
  if (record.skipped) text += fmt::format("<p>{}</p>\n", xml_text(*record.skipped));
  for (const std::string& problem : record.problems) {
    text += fmt::format("<p class=\"failed\">{}</p>\n", xml_text(problem));
  }
  for (const std::string& warning : record.list_warnings) {
    text += fmt::format("<p class=\"known\">{}</p>\n", xml_text(warning));
  }
  for (size_t i = 0; i < record.findings.size(); ++i) {
    text += article(record.findings[i], anchor_of(index, i));
  }
  for (const NamedList& list : record.lists()) {
    text += fmt::format("<details><summary>{}</summary><ul>", list.title);
    for (const auto& [name, remark] : list.items) {
      text += fmt::format("<li><code>{}</code>: {}</li>", xml_text(name), xml_text(remark));
    }
    text += "</ul></details>\n";
  }
  return text;
}

}  // namespace

std::string to_html(const Records& records, Operations operations) {
  std::string sections;
  for (size_t i = 0; i < records.size(); ++i) sections += section(records[i], i);
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tensorvet report</title>
<style>{}</style>
</head>
<body>
<svg id="patterns" width="0" height="0" aria-hidden="true"><pattern id="hatch" width="8" height="8"
patternUnits="userSpaceOnUse"><path d="M0 8L8 0"/></pattern></svg>
<header><h1>tensorvet report</h1>
<nav><a href="#summary">Summary</a> <a href="#rules">Rules</a> <a href="#run-1">Findings</a></nav>
</header>
<main>
{}{}{}</main>
</body>
</html>
)",
      kHtmlStyle, totals_table(records),
      operator_matrix(records) + matrix(records, operations) + survey_table(records, operations),
      sections);
}

}  // namespace tensorvet
