#include "report/reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "report/finding_words.hpp"
#include "report/quote.hpp"

namespace tensorvet {
namespace {

/// GitHub drops a job summary of more than 1 MiB.
constexpr size_t kMaxMarkdownBytes = 900'000;

std::string details_of(const FindingRecord& finding) {
  std::string text;
  for (const FindingRow& row : rows_of(finding)) {
    text += fmt::format("{:<12}{}\n", row.label, fmt::join(row.lines, "\n            "));
  }
  return text;
}

struct TestCounts {
  int64_t tests = 0;
  int64_t failures = 0;
  int64_t errors = 0;
  int64_t skipped = 0;
  double seconds = 0;

  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}" time="{:.3f}")", tests,
                       failures, errors, skipped, seconds);
  }
};

/// CI systems keep one result for each key, so a failure could hide behind a pass of the same name.
class UniqueNames {
 public:
  std::string take(const std::string& wanted) {
    std::string name = wanted;
    while (!taken_.insert(name).second)
      name = fmt::format("{} #{}", wanted, ++repeats_[wanted] + 1);
    return name;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, int64_t> repeats_;
};

class Suite {
 public:
  Suite(const Record& record, std::string title, std::string classname, TestCounts& all)
      : record_(record), title_(std::move(title)), classname_(std::move(classname)), all_(all) {}

  std::string render() && {
    own_.seconds = record_.seconds;
    all_.seconds += record_.seconds;
    if (record_.skipped) {
      skip("run", *record_.skipped);
    } else {
      add_failures();
      add_passes();
      add_skipped();
      if (record_.counts.ran() == 0) error("run", "no case ran");
      for (const std::string& problem : record_.problems) error("run", problem);
      if (record_.interrupted) error("completion", "the run was interrupted");
    }
    return fmt::format("  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n", title_,
                       own_.attributes(), body_);
  }

 private:
  void count(int64_t TestCounts::* what) {
    ++(own_.*what);
    ++(all_.*what);
  }

  void test(std::string_view name, const std::string& outcome = {}) {
    count(&TestCounts::tests);
    body_ += fmt::format(R"(    <testcase classname="{}" name="{}")", classname_,
                         names_.take(xml_text(name)));
    body_ += outcome.empty() ? "/>\n" : ">" + outcome + "</testcase>\n";
  }

  void skip(std::string_view name, std::string_view why) {
    count(&TestCounts::skipped);
    test(name, fmt::format(R"(<skipped message="{}"/>)", xml_text(why)));
  }

  void error(std::string_view name, std::string_view why) {
    count(&TestCounts::errors);
    test(name, fmt::format(R"(<error message="{}"/>)", xml_text(why)));
  }

  void fail(std::string_view name, const FindingRecord& finding) {
    count(&TestCounts::failures);
    test(name,
         fmt::format(R"(<failure type="{}" message="{}">{}</failure>)", xml_text(finding.kind),
                     xml_text(finding.headline()),
                     xml_lines("The smallest case with this cause:\n" + details_of(finding))));
  }

  void add_failures() {
    std::set<std::string> explained;
    for (const FindingRecord& finding : record_.findings) {
      if (finding.known) continue;
      if (finding.ids.empty()) fail(finding.c ? finding.c->id : finding.rule, finding);
      for (const std::string& id : finding.ids) {
        if (explained.insert(id).second) fail(id, finding);
      }
    }
    for (const auto& [id, fate] : record_.cases) {
      if (fate != Fate::kFailed || explained.contains(id)) continue;
      error(id, "failed, and the run ended before its cause was found");
    }
  }

  void add_passes() {
    for (const auto& [id, fate] : record_.cases) {
      if (fate == Fate::kPassed) test(id);
    }
    if (!record_.cases.empty()) return;
    for (const auto& [id, rule] : record_.rules) {
      if (rule.counts.passed != 0 && rule.counts.passed == rule.counts.ran()) test(id);
    }
  }

  void add_skipped() {
    std::map<std::string, int64_t> known;
    for (const auto& [id, reason] : record_.known_reasons) ++known[reason];
    for (const FindingRecord& finding : record_.findings) {
      if (finding.known) known[*finding.known] += finding.count;
    }
    for (const auto& [reason, cases] : known) {
      skip("known: " + reason, counted(cases, "case") + " of a known failure: " + reason);
    }
    std::map<std::string, std::pair<int64_t, std::string>> unsupported;
    for (const std::string& op : record_.unsupported_operations) unsupported[op];
    for (const auto& [reason, cases] : record_.unsupported_features) {
      auto& [sum, reasons] = unsupported[operation_in(reason)];
      sum += cases;
      reasons += fmt::format("; {} ({})", reason, cases);
    }
    for (const auto& [op, of_op] : unsupported) {
      const auto& [sum, reasons] = of_op;
      skip("unsupported: " + op,
           sum == 0 ? "all cases are unsupported" : counted(sum, "unsupported case") + reasons);
    }
  }

  const Record& record_;
  /// These are XML already.
  std::string title_;
  std::string classname_;
  UniqueNames names_;
  TestCounts& all_;
  TestCounts own_;
  std::string body_;
};

std::string summary_table(const Records& records) {
  std::string text =
      "| implementation | result | passed | failed | unsupported | known | seconds |\n"
      "| --- | --- | ---: | ---: | ---: | ---: | ---: |\n";
  for (const Record& record : records) {
    const CaseCounts& n = record.counts;
    text += fmt::format("| {} | **{}** | {} | {} | {} | {} | {:.1f} |\n",
                        markdown_code(record.title(), true), record.verdict(), n.passed, n.failed,
                        n.unsupported, n.known, record.seconds);
  }
  return text;
}

std::string operator_table(const Record& record) {
  std::string rows;
  for (const auto& [op, n] : record.operators) {
    rows += fmt::format("| {} | {} | {} | {} | {} | {} | {} |\n", markdown_code(op, true), n.judged,
                        n.results, n.unsupported, n.heavy, record.findings_of(op, false),
                        record.findings_of(op, true));
  }
  return "\n<details><summary>Operators</summary>\n\n"
         "| operator | judged | with a result | unsupported | heavy | findings | known faults |\n"
         "| --- | ---: | ---: | ---: | ---: | ---: | ---: |\n" +
         rows + "\n</details>\n";
}

/// The parts of an implementation's section, each of which is valid Markdown on its own.
std::vector<std::string> parts_of(const Record& record) {
  std::vector<std::string> parts;
  if (record.skipped) parts.push_back("\nSkipped: " + markdown_code(*record.skipped) + "\n");
  for (const std::string& problem : record.problems) {
    parts.push_back("\n**Failed:** " + markdown_code(problem) + "\n");
  }
  for (const std::string& warning : record.list_warnings) {
    parts.push_back("\n**Warning:** " + markdown_code(warning) + "\n");
  }
  for (const FindingRecord& finding : record.findings) {
    if (finding.known) continue;
    parts.push_back(fmt::format("\n#### {}\n\n{}", markdown_code(finding.headline()),
                                markdown_block(details_of(finding))));
  }
  if (!record.operators.empty()) parts.push_back(operator_table(record));
  for (const NamedList& list : record.lists()) {
    std::string items;
    for (const auto& [name, remark] : list.items) {
      items += fmt::format("- {}: {}\n", markdown_code(name), markdown_code(remark));
    }
    parts.push_back(
        fmt::format("\n<details><summary>{}</summary>\n\n{}\n</details>\n", list.title, items));
  }
  if (!parts.empty()) parts[0].insert(0, "\n### " + markdown_code(record.title()) + "\n");
  return parts;
}

}  // namespace

std::string to_junit(const Records& records) {
  TestCounts all;
  std::string suites;
  UniqueNames titles;
  UniqueNames classes;
  for (const Record& record : records) {
    std::string title = record.title();
    std::string classname = record.name;
    if (std::ranges::count(records, record.name, &Record::name) > 1) {
      classname = title += fmt::format(" ({})", record.spec);
    }
    suites += Suite(record, titles.take(xml_text(title)), classes.take(xml_text(classname)), all)
                  .render();
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuites name=\"tensorvet\" {}>\n{}</testsuites>\n",
      all.attributes(), suites);
}

std::string to_markdown(const Records& records) {
  const Record& first = records.at(0);
  std::string text = "## tensorvet " + first.command;
  if (first.seed) text += fmt::format(", seed {}", *first.seed);
  text += "\n\n" + summary_table(records);
  if (first.interrupted) text += "\n**Interrupted:** the run is not complete.\n";
  for (const Record& record : records) {
    for (const std::string& part : parts_of(record)) {
      if (text.size() + part.size() > kMaxMarkdownBytes) {
        return text + "\nThe rest does not fit a job's page; `--json` has all of it.\n";
      }
      text += part;
    }
  }
  return text;
}

}  // namespace tensorvet
