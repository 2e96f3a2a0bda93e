#include "report/terminal.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>
#include <utility>

#include "core/files/json.hpp"
#include "core/text.hpp"
#include "report/declaration_words.hpp"
#include "report/record.hpp"

namespace tensorvet {
namespace {

constexpr size_t kWidth = 100;
constexpr size_t kLabelWidth = 14;
constexpr int64_t kMaxMessageLines = 6;
constexpr size_t kMaxLineBytes = 400;
constexpr size_t kMaxListed = 5;

std::string text(const Json& json, const char* key) { return printable(json.value(key, "")); }
int64_t number(const Json& json, const char* key) { return json.at(key).get<int64_t>(); }

std::string joined(const Json& items, std::string_view separator) {
  return printable(fmt::format("{}", fmt::join(items.get<std::vector<std::string>>(), separator)));
}

std::vector<std::string> wrapped(std::string_view line, size_t width) {
  std::vector<std::string> lines;
  while (line.size() > width) {
    const size_t space = line.rfind(' ', width);
    if (space == std::string_view::npos || space == 0) break;
    lines.emplace_back(line.substr(0, space));
    line.remove_prefix(space + 1);
  }
  lines.emplace_back(line);
  return lines;
}

class Page {
 public:
  Page(const Json& results, const TerminalStyle& style) : results_(results), style_(style) {}

  std::string render() && {
    for (const Json& implementation : results_.at("implementations")) {
      for (const Json& finding : implementation.at("findings"))
        add_finding(implementation, finding);
    }
    for (const Json& implementation : results_.at("implementations")) add_summary(implementation);
    for (const Json& difference : results_.at("differences")) add_difference(difference);
    if (results_.value("interrupted", false)) out_ += "Interrupted: the run is not complete.\n";
    return std::move(out_);
  }

 private:
  std::string painted(const char* code, const std::string& words) const {
    return style_.colour ? fmt::format("\x1b[{}m{}\x1b[0m", code, words) : words;
  }

  void row(std::string_view label, const std::string& value, bool wrap = true) {
    for (const std::string& line : wrapped(value, wrap ? kWidth - kLabelWidth : value.size())) {
      out_ += fmt::format("  {:<{}}{}\n", label, kLabelWidth - 2, line);
      label = {};
    }
  }

  void message_rows(std::string_view label, const std::string& message) {
    const bool whole = style_.verbose || message.find("Sanitizer") != std::string::npos;
    std::istringstream lines(message);
    int64_t count = 0;
    for (std::string line; std::getline(lines, line); ++count) {
      if (whole) row(count == 0 ? label : "", printable(line), count == 0);
      if (whole || count >= kMaxMessageLines) continue;
      if (line.size() > kMaxLineBytes) line.replace(kMaxLineBytes, line.size(), "...");
      row(count == 0 ? label : "", printable(line));
    }
    if (whole || count <= kMaxMessageLines) return;
    row("", "and " + counted(count - kMaxMessageLines, "more line") + "; --verbose shows them");
  }

  void add_finding(const Json& implementation, const Json& finding) {
    const int64_t count = number(finding, "count");
    out_ += fmt::format("{} {} {}\n", painted("1;31", "[" + text(finding, "kind") + "]"),
                        painted("1", text(implementation, "name") + ": " + text(finding, "op")),
                        text(finding, "summary"));
    for (auto [key, label] : {std::pair{"stack", "where"}, {"allocation", "allocated"}}) {
      if (!finding.contains(key)) continue;
      for (const std::string& line :
           place_lines(read_stack(Node(finding.at(key), "the results")))) {
        row(std::exchange(label, ""), printable(line), false);
      }
    }
    if (finding.contains("diagnosis")) row("cause", text(finding.at("diagnosis"), "text"));
    const Json& rule = results_.at("rules").at(finding.at("rule").get<std::string>());
    row("rule",
        fmt::format("{} ({}): {}", text(finding, "rule"), text(rule, "basis"), text(rule, "text")));
    std::string_view label = "input";
    for (const Json& line : finding.at("input")) {
      row(std::exchange(label, ""), printable(line.get<std::string>()));
    }
    row("acceptable", text(finding, "acceptable"));
    message_rows("actual", finding.at("actual"));
    for (const Json& note : finding.at("notes")) row("note", printable(note.get<std::string>()));
    std::string seen = fmt::format("{} case{}", count, count == 1 ? "" : "s");
    if (finding.contains("only_with"))
      seen += "; only with " + joined(finding.at("only_with"), ", ");
    row("seen in", seen);
    row("replay", text(finding, "replay"), false);
    out_ += "\n";
  }

  void add_unsupported(const Json& features) {
    std::vector<std::pair<int64_t, std::string>> counted;
    for (const auto& item : features.items()) counted.emplace_back(item.value(), item.key());
    std::sort(counted.rbegin(), counted.rend());
    const size_t shown = style_.verbose ? counted.size() : std::min(counted.size(), kMaxListed);
    for (size_t i = 0; i < shown; ++i) {
      row(i == 0 ? "unsupported" : "",
          fmt::format("{} ({})", printable(counted[i].second), counted[i].first));
    }
    if (shown < counted.size()) {
      row("", fmt::format("and {} more; --verbose lists them", counted.size() - shown));
    }
  }

  void add_readings(const Json& rules) {
    std::string_view label = "open rules";
    for (const auto& rule : rules.items()) {
      if (!rule.value().contains("readings")) continue;
      row(std::exchange(label, ""), rule.key() + ": " + joined(rule.value().at("readings"), "; "));
    }
  }

  /// The share of each feature, grouped by its key. Without --verbose, only the main keys.
  void add_spread(const Json& spread) {
    for (const auto& op : spread.items()) {
      const auto total = op.value().at("cases").get<double>();
      std::vector<std::string> shares;
      for (const auto& feature : op.value().at("features").items()) {
        const std::string& name = feature.key();
        const auto is = [&](const char* key) { return name.starts_with(key); };
        const std::initializer_list<const char*> main{"valid=no", "strided=yes", "empty=",
                                                      "extents=", "mode=",       "layout=nhwc",
                                                      "point=",   "answer=",     "dtype=float32"};
        if (!style_.verbose && std::none_of(main.begin(), main.end(), is)) continue;
        const double share = 100 * feature.value().get<double>() / total;
        shares.push_back(fmt::format("{}:{:.{}g}%", name, share, share < 99 ? 2 : 3));
      }
      row("spread", fmt::format("{}, {} cases: {}", op.key(), total, fmt::join(shares, " ")));
    }
  }

  void add_summary(const Json& implementation) {
    std::string name = text(implementation, "name");
    if (!text(implementation, "version").empty()) name += " " + text(implementation, "version");
    if (implementation.contains("emulated")) name += " (emulated)";
    if (implementation.value("precision", "") == "native") name += " (native precision)";
    if (implementation.contains("skipped")) {
      out_ += fmt::format("{}: {}: {}\n", painted("1", name), painted("33", "skipped"),
                          text(implementation, "skipped"));
      return;
    }
    const size_t findings = implementation.at("findings").size();
    const int64_t ran = number(implementation, "passed") + number(implementation, "failed") +
                        number(implementation, "known");
    std::string verdict = painted("32", "no findings");
    if (ran == 0) verdict = painted("33", "nothing ran");
    if (!implementation.at("problems").empty()) verdict = painted("1;31", "failed");
    if (findings != 0) {
      verdict = painted("1;31", fmt::format("{} finding{}", findings, findings == 1 ? "" : "s"));
    }
    out_ +=
        fmt::format("{}: {}; {} passed, {} failed, {} unsupported, {} known, in {:.1f} s\n",
                    painted("1", name), verdict, number(implementation, "passed"),
                    number(implementation, "failed"), number(implementation, "unsupported"),
                    number(implementation, "known"), implementation.at("seconds").get<double>());
    add_details(implementation);
  }

  void add_known_entries(const Json& implementation) {
    int64_t cases = implementation.value("avoided", 0L);
    for (const char* key : {"passed", "failed", "unsupported", "known"}) {
      cases += number(implementation, key);
    }
    std::set<std::string> updates;
    for (const Json& json : implementation.at("known_entries")) {
      if (json.contains("update")) updates.insert(text(json, "update"));
      const EntryRecord entry = read_entry_use(Node(json, "the results"));
      row("known",
          printable(fmt::format("{} {}: {}", entry.place, entry.use(cases), entry.reason)));
    }
    for (const std::string& command : updates) row("to update", printable(command), false);
    if (!implementation.contains("baseline")) return;
    for (const Json& finding : implementation.at("known_findings")) {
      row("known", printable(fmt::format(
                       "{} of [{}] {}: {}", counted(number(finding, "count"), "case"),
                       text(finding, "kind"), text(finding, "rule"), text(finding, "reason"))));
    }
  }

  void add_details(const Json& implementation) {
    for (const Json& problem : implementation.at("problems")) {
      row("failed", printable(problem.get<std::string>()));
    }
    if (const int64_t slow = number(implementation, "slow"); slow != 0) {
      row("slow", counted(slow, "call") + " passed the limit of --timeout, and then returned");
    }
    add_unsupported(implementation.at("unsupported_features"));
    if (implementation.contains("suggested_supports")) {
      row("hint", "It refuses whole kinds of input. If it is not meant to take them, declare so:");
      for (const std::string& line : declaration_lines(implementation.at("suggested_supports"),
                                                       text(implementation, "spec"))) {
        row("", line, false);
      }
    }
    add_readings(implementation.at("rules"));
    add_known_entries(implementation);
    for (const Json& id : implementation.at("unexpected_passes")) {
      row("now passes", printable(id.get<std::string>()) + ", which is listed as a known failure");
    }
    for (const Json& id : implementation.at("oracle_disagreements")) {
      row("note", "the oracle disagrees with the `expect` of " + printable(id.get<std::string>()));
    }
    if (!implementation.contains("spread")) return;
    add_spread(implementation.at("spread"));
    const auto judged = implementation.at("elements_judged").get<double>();
    row("elements", fmt::format("{} judged, {:.1f}% of them left free by the oracle", judged,
                                100 * implementation.at("elements_free").get<double>() /
                                    std::max(judged, 1.0)));
    if (const int64_t avoided = number(implementation, "avoided"); avoided != 0) {
      row("avoided",
          fmt::format(
              "{} cases were not run, as they resemble a crash or hang that was found or is known",
              avoided));
    }
    row("seed", std::to_string(results_.at("seed").get<uint64_t>()));
  }

  void add_difference(const Json& difference) {
    out_ += fmt::format("Different readings of {}:\n", text(difference, "rule"));
    for (const Json& side : difference.at("readings")) {
      out_ += fmt::format("  {}: {}\n", text(side, "implementation"), text(side, "reading"));
    }
  }

  const Json& results_;
  const TerminalStyle& style_;
  std::string out_;
};

}  // namespace

bool wants_colour(int fd) {
  const char* const no_colour = std::getenv("NO_COLOR");
  const char* const terminal = std::getenv("TERM");
  return isatty(fd) && !(no_colour && *no_colour) && !(terminal && terminal == std::string("dumb"));
}

std::string to_terminal(const Json& results, const TerminalStyle& style) {
  return Page(results, style).render();
}

}  // namespace tensorvet
