#include "report/reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "core/files/json.hpp"
#include "core/printable.hpp"
#include "report/finding_words.hpp"

namespace tensorvet {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kLabelWidth = 14;
constexpr size_t kMaxMessageLines = 6;
constexpr size_t kMaxLineBytes = 400;
constexpr size_t kMaxReasonsShown = 3;

/// The lines of code that declare the `suggested_supports` of a result, in each language that the
/// plug-in `spec` may be written in.
std::vector<std::string> declaration_lines(const Json& supports, const std::string& spec) {
  std::vector<std::string> python{"SUPPORTS = {"};
  std::vector<std::string> cpp{"// In C++:"};
  std::vector<std::string> c{"// In C, in the array that `supports` points to:"};
  for (const auto& op : supports.items()) {
    python.push_back(fmt::format(R"(    "{}": {{)", op.key()));
    for (const auto& limit : op.value().items()) {
      const auto values = limit.value().get<std::vector<std::string>>();
      const std::string pair = fmt::format(R"("{}", "{}")", limit.key(), fmt::join(values, ","));
      python.push_back(
          fmt::format(R"(        "{}": ["{}"],)", limit.key(), fmt::join(values, R"(", ")")));
      cpp.push_back(fmt::format(R"(plugin.supports("{}", {{{{{}}}}});)", op.key(), pair));
      c.push_back(fmt::format(R"({{"{}", {}}},)", op.key(), pair));
    }
    python.emplace_back("    },");
  }
  python.emplace_back("}");
  cpp.insert(cpp.end(), c.begin(), c.end());
  return spec.ends_with(".py") ? python : cpp;
}

class Page {
 public:
  explicit Page(const TerminalStyle& style) : style_(style) {}

  std::string render(const Json& results, const Records& records) && {
    for (const Record& record : records) {
      for (const FindingRecord& finding : record.findings) {
        if (!finding.known) add_finding(record, finding);
      }
    }
    for (size_t i = 0; i < records.size(); ++i) {
      const Json& json = results.at("implementations").at(i);
      add_totals(records[i], json);
      if (records[i].skipped) continue;
      add_unsupported(records[i]);
      add_warnings(records[i], json);
      if (style_.verbose || records[i].new_findings() != 0) add_hint(records[i], json);
      if (style_.verbose) add_details(records[i], json);
    }
    for (const Json& difference : results.at("differences")) add_difference(difference);
    if (records[0].interrupted) out_ += "Interrupted: the run is not complete.\n";
    return std::move(out_);
  }

 private:
  std::string painted(const char* code, const std::string& words) const {
    return style_.colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, printable(words))
                         : printable(words);
  }

  void row(std::string_view label, const std::string& value, bool wrap = true) {
    const std::string text = printable(value);
    for (std::string_view rest = text;; label = {}) {
      const bool fits = !wrap || rest.size() <= kWidth - kLabelWidth;
      const size_t space = fits ? 0 : rest.rfind(' ', kWidth - kLabelWidth);
      const bool last = space == 0 || space == std::string_view::npos;
      out_ +=
          fmt::format("  {:<{}}{}\n", label, kLabelWidth - 2, last ? rest : rest.substr(0, space));
      if (last) return;
      rest.remove_prefix(space + 1);
    }
  }

  /// What an implementation said or printed can be long. A sanitizer's report is shown whole.
  void add_message(const FindingRow& message, bool whole) {
    const size_t count = message.lines.size();
    const size_t shown = whole ? count : std::min(count, kMaxMessageLines);
    for (size_t i = 0; i < shown; ++i) {
      std::string line = message.lines[i];
      if (!whole && line.size() > kMaxLineBytes) line.replace(kMaxLineBytes, line.size(), "...");
      row(i == 0 ? message.label : "", line, i == 0 || !whole);
    }
    if (shown == count) return;
    row("", "and " + counted(static_cast<int64_t>(count - shown), "more line") + "; -v shows them");
  }

  void add_finding(const Record& record, const FindingRecord& finding) {
    out_ += fmt::format("{} {} {}\n", painted("1;31", "[" + finding.kind + "]"),
                        painted("1", record.name + ": " + finding.op), printable(finding.summary));
    for (FindingRow& next : rows_of(finding)) {
      if (next.label == "actual") {
        add_message(next, style_.verbose || finding.actual.find("Sanitizer") != std::string::npos);
        continue;
      }
      for (const std::string& line : next.lines) {
        row(std::exchange(next.label, ""), line, next.form != FindingRow::Form::kVerbatim);
      }
    }
    out_ += "\n";
  }

  void add_totals(const Record& record, const Json& json) {
    std::string name = record.version.empty() ? record.name : record.name + " " + record.version;
    if (record.emulated) name += " (emulated)";
    if (json.at("precision") == "native") name += " (native precision)";
    const CaseCounts& n = record.counts;
    const char* const colour = record.has_failed() ? "1;31" : n.ran() == 0 ? "33" : "32";
    out_ += fmt::format("{}: {}", painted("1", name), painted(colour, record.findings_verdict()));
    if (record.skipped) {
      out_ += fmt::format(": {}\n", printable(*record.skipped));
      return;
    }
    out_ += fmt::format("; {} passed, {} failed, {} unsupported, {} known", n.passed, n.failed,
                        n.unsupported, n.known);
    if (record.heavy != 0) out_ += fmt::format(", {} heavy", record.heavy);
    if (!record.operators.empty()) {
      const auto is_judged = [](const auto& row) { return row.second.judged != 0; };
      out_ += ", of " + counted(std::ranges::count_if(record.operators, is_judged), "operator");
    }
    if (record.avoided != 0) {
      out_ += fmt::format(", {} not run (they would repeat a crash or hang)", record.avoided);
    }
    out_ += fmt::format(", in {:.1f} s", record.seconds);
    out_ += record.seed ? fmt::format(", seed {}\n", *record.seed) : "\n";
  }

  /// One line, unless the style is verbose: whole operations, and then the commonest reasons.
  void add_unsupported(const Record& record) {
    const std::vector<std::string>& whole = record.unsupported_operations;
    std::vector<std::pair<int64_t, std::string>> reasons;
    for (const auto& [reason, count] : record.unsupported_features) {
      const bool covered = std::ranges::count(whole, operation_in(reason)) != 0;
      if (!covered || style_.verbose || record.counts.ran() == 0)
        reasons.emplace_back(count, reason);
    }
    std::sort(reasons.rbegin(), reasons.rend());
    std::vector<std::string> parts;
    if (!whole.empty()) parts.push_back(fmt::format("all cases of {}", fmt::join(whole, ", ")));
    for (size_t i = 0; i < reasons.size(); ++i) {
      if (i == kMaxReasonsShown && !style_.verbose) {
        parts.push_back(fmt::format("and {} more, which -v lists", reasons.size() - i));
        break;
      }
      parts.push_back(fmt::format("{} ({})", reasons[i].second, reasons[i].first));
    }
    if (!style_.verbose && !parts.empty()) parts = {fmt::to_string(fmt::join(parts, "; "))};
    std::string_view label = "unsupported";
    for (const std::string& part : parts) row(std::exchange(label, ""), part, false);
  }

  /// What fails the run, or makes it prove less than its counts suggest.
  void add_warnings(const Record& record, const Json& json) {
    for (const std::string& problem : record.problems) row("failed", problem);
    if (const int64_t slow = json.at("slow"); slow != 0) {
      row("warning", counted(slow, "call") + " passed the limit of --timeout, and then returned");
    }
    const int64_t elements = json.at("elements_judged");
    const int64_t free = json.at("elements_free");
    if (style_.verbose || 2 * free > elements) {
      row(2 * free > elements ? "warning" : "elements",
          fmt::format("any value was acceptable for {} of the {} output elements", free, elements));
    }
    for (const std::string id : json.at("oracle_disagreements")) {
      row("warning", "tensorvet's own result differs from the `expect` of " + id);
    }
    for (const EntryRecord& entry : record.entries) {
      if (!style_.verbose && entry.passing == 0) continue;
      row("known", fmt::format("{} {}: {}", entry.place, record.use_of(entry), entry.reason));
    }
    for (const std::string& id : record.unexpected_passes) {
      row("now passes", id + ", which is listed as a known failure");
    }
    for (const std::string& warning : record.list_warnings) row("warning", warning);
    for (const std::string& command : record.updates) row("to update", command, false);
  }

  void add_hint(const Record& record, const Json& json) {
    if (!json.contains("suggested_supports")) return;
    row("hint", "It refuses whole kinds of input. If it is not meant to take them, declare so:");
    for (const std::string& line : declaration_lines(json.at("suggested_supports"), record.spec)) {
      row("", line, false);
    }
  }

  void add_details(const Record& record, const Json& json) {
    for (const FindingRecord& finding : record.findings) {
      if (!finding.known || !json.contains("baseline")) continue;
      row("known", fmt::format("{} of [{}] {}: {}", counted(finding.count, "case"), finding.kind,
                               finding.rule, *finding.known));
    }
    std::string_view label = "operators";
    for (const auto& [op, n] : record.operators) {
      row(std::exchange(label, ""),
          fmt::format("{}: {} judged, {} with a result, {} unsupported, {} heavy, {}", op, n.judged,
                      n.results, n.unsupported, n.heavy,
                      counted(record.findings_of(op, false), "finding")));
    }
    label = "behaviour";
    for (const auto& [id, rule] : record.rules) {
      if (rule.readings.empty()) continue;
      row(std::exchange(label, ""), fmt::format("{}: {}", id, fmt::join(rule.readings, "; ")));
    }
    if (!json.contains("spread")) return;
    for (const auto& op : json.at("spread").items()) {
      if (record.operators.contains(op.key())) continue;
      const double total = op.value().at("cases");
      std::string shares = fmt::format("{}, {} cases:", op.key(), total);
      for (const auto& feature : op.value().at("features").items()) {
        const double share = 100 * feature.value().get<double>() / total;
        if (share == 0) continue;
        shares += fmt::format(" {}:{:.{}g}%", feature.key(), share, share < 99 ? 2 : 3);
      }
      row("inputs", shares);
    }
  }

  void add_difference(const Json& difference) {
    std::vector<std::string> sides;
    for (const Json& side : difference.at("readings")) {
      sides.push_back(side.value("implementation", "") + ": " + side.value("reading", ""));
    }
    out_ += printable(fmt::format("They differ where {} allows it. {}",
                                  difference.value("rule", ""), fmt::join(sides, "; ")));
    out_ += "\n";
  }

  const TerminalStyle& style_;
  std::string out_;
};

}  // namespace

bool wants_colour(int fd) {
  const char* const no_colour = std::getenv("NO_COLOR");
  const char* const terminal = std::getenv("TERM");
  return isatty(fd) && !(no_colour && *no_colour) && !(terminal && terminal == std::string("dumb"));
}

std::string to_terminal(const Json& results, const Records& records, const TerminalStyle& style) {
  return Page(style).render(results, records);
}

}  // namespace tensorvet
