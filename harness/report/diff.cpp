#include "report/diff.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "core/printable.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxListedChanges = 3;

/// One sort of change: how many cases or findings it concerns, and their lines under each cause.
struct Section {
  int64_t count = 0;
  std::map<std::string, std::vector<std::string>> causes;

  void add(const std::string& cause, const std::vector<std::string>& lines = {}) {
    ++count;
    causes[cause].insert(causes[cause].end(), lines.begin(), lines.end());
  }
};

struct Changes {
  bool by_case = false;
  Section fixed;
  Section regressed;
  Section unsupported;
  int64_t still_failing = 0;
  std::vector<std::string> notes;
};

bool fails(Fate fate) { return fate == Fate::kFailed || fate == Fate::kKnown; }

bool has(const std::vector<std::string>& list, const std::string& item) {
  return std::find(list.begin(), list.end(), item) != list.end();
}

/// The cause of each failed case.
std::map<std::string, std::string> causes_in(const Record& record) {
  std::map<std::string, std::string> causes;
  for (const auto& [id, fate] : record.cases) causes[id] = "failed";
  for (const auto& [id, reason] : record.known_reasons) causes[id] = "known failure: " + reason;
  for (const auto& [id, finding] : record.findings_by_case()) causes[id] = finding->headline();
  return causes;
}

Changes by_case(const Record& before, const Record& after) {
  Changes changes{.by_case = true};
  const auto old_causes = causes_in(before);
  const auto new_causes = causes_in(after);
  size_t shared = 0;
  for (const auto& [id, now] : after.cases) {
    if (!before.cases.contains(id)) continue;
    const Fate then = before.cases.at(id);
    ++shared;
    if (now == Fate::kUnsupported && then != now) {
      changes.unsupported.add(fails(then) ? "failed before" : "passed before", {id});
    } else if (fails(then) && fails(now)) {
      ++changes.still_failing;
    } else if (fails(then)) {
      changes.fixed.add(old_causes.at(id), {id});
    } else if (fails(now)) {
      changes.regressed.add(new_causes.at(id),
                            {then == Fate::kPassed ? id : id + " (unsupported before)"});
    }
  }
  if (shared == 0) throw SetupError(before.name + ": the two runs have no case in common");
  for (const auto& [record, which] : {std::pair(&before, "old"), std::pair(&after, "new")}) {
    const auto own = static_cast<int64_t>(record->cases.size() - shared);
    if (own == 0) continue;
    changes.notes.push_back(
        fmt::format("Not compared: {} that only the {} run has.", counted(own, "case"), which));
  }
  return changes;
}

/// Whether a run that had found `cause` would have put the other's case into that finding.
bool explains(const FindingRecord& cause, const FindingRecord& other) {
  if (cause.op != other.op) return false;
  if (cause.c && other.c && cause.c->bare() == other.c->bare()) return true;
  if (!has(cause.kinds, other.kind) && !has(other.kinds, cause.kind)) return false;
  if (!cause.features || !other.features || cause.features->empty())
    return cause.rule == other.rule;
  std::vector<std::string> shown = *other.features;
  if (other.c) {
    const Operation& op = *other.c->op;
    for (std::string& name : op.names_of(op.features(*other.c, other.element))) {
      shown.push_back(std::move(name));
    }
  }
  return std::all_of(cause.features->begin(), cause.features->end(),
                     [&](const std::string& feature) { return has(shown, feature); });
}

bool explained_by(const Record& record, const FindingRecord& finding) {
  return std::any_of(record.findings.begin(), record.findings.end(),
                     [&](const FindingRecord& cause) { return explains(cause, finding); });
}

/// Whether `now` of the new run's cases is a larger share than `then` of the old run's. Where the
/// two ran different cases, it must be larger by three standard deviations.
bool grew(int64_t then, int64_t now, const Record& before, const Record& after) {
  const auto n = static_cast<double>(before.counts.total());
  const auto m = static_cast<double>(after.counts.total());
  if (n == 0 || m == 0) return false;
  if (n == m && before.seed == after.seed) return now > then;
  const double share = static_cast<double>(then + now) / (n + m);
  return static_cast<double>(now) / m - static_cast<double>(then) / n >
         3 * std::sqrt(share * (1 - share) * (1 / n + 1 / m));
}

/// A reason that is merely reworded is no loss, so the whole share must have grown too, unless the
/// reasons of the old run are all still given.
void add_lost_features(const Record& before, const Record& after, Section& lost) {
  const auto& old_reasons = before.unsupported_features;
  const bool overall = grew(before.counts.unsupported, after.counts.unsupported, before, after);
  const bool kept = std::all_of(old_reasons.begin(), old_reasons.end(), [&](const auto& reason) {
    return after.unsupported_features.contains(reason.first);
  });
  for (const auto& [reason, now] : after.unsupported_features) {
    const int64_t then = old_reasons.contains(reason) ? old_reasons.at(reason) : 0;
    const bool new_reason = then == 0 && kept && !old_reasons.empty();
    if ((overall || new_reason) && grew(then, now, before, after)) {
      lost.add(fmt::format("{}: {}, from {}", reason, counted(now, "case"), then));
    }
  }
  if (!overall || lost.count != 0) return;
  lost.add(fmt::format("{} of {} cases, from {} of {}", after.counts.unsupported,
                       after.counts.total(), before.counts.unsupported, before.counts.total()));
}

Changes by_finding(const Record& before, const Record& after) {
  Changes changes;
  const auto tried = [](const Record& record, const FindingRecord& finding) {
    return record.fuzzed.empty() || has(record.fuzzed, finding.op);
  };
  const auto untried = [&](const FindingRecord& finding, const char* which) {
    changes.notes.push_back(
        fmt::format("Not compared, as the {} run left it out: {}", which, finding.headline()));
  };
  for (const FindingRecord& finding : before.findings) {
    const auto rule = after.rules.find(finding.rule);
    if (explained_by(after, finding)) {
      ++changes.still_failing;
    } else if (!tried(after, finding)) {
      untried(finding, "new");
    } else if (rule != after.rules.end() && rule->second.counts.ran() == 0) {
      changes.unsupported.add(finding.headline(), finding.input);
    } else {
      changes.fixed.add(finding.headline(), finding.input);
    }
  }
  for (const FindingRecord& finding : after.findings) {
    if (explained_by(before, finding)) continue;
    if (tried(before, finding)) {
      changes.regressed.add(finding.headline(), finding.input);
    } else {
      untried(finding, "old");
    }
  }
  if (before.fuzzed == after.fuzzed || before.fuzzed.empty() || after.fuzzed.empty()) {
    add_lost_features(before, after, changes.unsupported);
  }
  if (changes.fixed.count + changes.regressed.count != 0) {
    changes.notes.emplace_back(
        "Compared by finding, and a run can miss a rare one: `tensorvet replay` settles it.");
  }
  return changes;
}

Changes compare(const Record& before, const Record* after) {
  Changes changes;
  if (before.counts.total() == 0 && before.findings.empty()) {
    changes.notes.emplace_back("Not compared: nothing ran in the old run.");
  } else if (!after) {
    changes.unsupported.add("the new results do not have this implementation");
  } else if (after->counts.total() == 0 && after->findings.empty()) {
    changes.unsupported.add(after->skipped ? "skipped: " + *after->skipped : "nothing ran");
  } else {
    const bool named = !before.cases.empty() && !after->cases.empty();
    changes = named ? by_case(before, *after) : by_finding(before, *after);
  }
  if (before.interrupted || (after && after->interrupted)) {
    changes.notes.emplace_back("A run was interrupted, so the comparison is not complete.");
  }
  return changes;
}

std::string changes_text(const Changes& changes, bool verbose) {
  std::string text;
  const std::pair<const char*, const Section*> sections[] = {
      {"fixed", &changes.fixed},
      {"regressed", &changes.regressed},
      {"became unsupported", &changes.unsupported}};
  std::string totals;
  for (const auto& [title, section] : sections) {
    totals += fmt::format("{} {}, ", section->count, title);
    if (section->count != 0) text += fmt::format("  {} ({})\n", title, section->count);
    for (const auto& [cause, lines] : section->causes) {
      text += fmt::format("    {}\n", printable(cause));
      const bool all = verbose || !changes.by_case || lines.size() <= kMaxListedChanges + 1;
      for (size_t i = 0; i < (all ? lines.size() : kMaxListedChanges); ++i) {
        text += fmt::format("      {}\n", printable(lines[i]));
      }
      if (all) continue;
      text += fmt::format("      and {} more; --verbose lists them\n",
                          lines.size() - kMaxListedChanges);
    }
  }
  for (const std::string& note : changes.notes) text += fmt::format("  {}\n", printable(note));
  return text + fmt::format("  {}: {}{} still failing\n", changes.by_case ? "Cases" : "Findings",
                            totals, changes.still_failing);
}

/// Takes the counterpart out of `left`. Of several namesakes, one started the same way comes first.
const Record* take_match(const Record& record, std::vector<const Record*>& left) {
  for (const bool exactly : {true, false}) {
    for (const Record* other : left) {
      if (other->name != record.name) continue;
      if (exactly && (other->spec != record.spec || other->options != record.options)) continue;
      std::erase(left, other);
      return other;
    }
  }
  return nullptr;
}

}  // namespace

Diff diff(const Records& before, const Records& after, bool verbose) {
  std::vector<const Record*> left;
  for (const Record& record : after) left.push_back(&record);
  const bool single = before.size() == 1 && after.size() == 1;
  Diff result;
  for (const Record& record : before) {
    const Record* const match = single ? left[0] : take_match(record, left);
    const Changes changes = compare(record, match);
    result.worse |= changes.regressed.count + changes.unsupported.count != 0;
    result.text +=
        fmt::format("{} -> {}\n{}", printable(record.title()),
                    match ? printable(match->title()) : "absent", changes_text(changes, verbose));
  }
  if (single) return result;
  if (left.size() == after.size()) {
    throw SetupError("the two results have no implementation in common");
  }
  for (const Record* record : left) {
    result.text += fmt::format("Not compared: {}, which only the new results have.\n",
                               printable(record->title()));
  }
  return result;
}

}  // namespace tensorvet
