#include "report/reports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "core/error.hpp"
#include "core/files/json.hpp"
#include "core/printable.hpp"
#include "triage/key_file.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxListedChanges = 3;

/// What a change is listed under. The most harmful findings come first.
struct Cause {
  Harm harm{true, INT_MAX};
  std::string text;

  static Cause of(const FindingRecord& finding) { return {finding.harm, finding.headline()}; }
  auto operator<=>(const Cause&) const = default;
};

/// One sort of change: how many cases or findings it concerns, and their lines under each cause.
struct Section {
  int64_t count = 0;
  std::map<Cause, std::vector<std::string>> causes;

  void add(const Cause& cause, const std::vector<std::string>& lines = {}) {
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

bool has_keys(const Record& record) {
  return std::ranges::none_of(record.findings, [](const auto& f) { return f.keys.empty(); });
}

std::string text_of(const Key& key) {
  return key.op ? key.only_case + std::string(key.op->name()) + to_pretty(to_json(key))
                : key.only_case;
}

/// The faults of one run, in which those of another can be looked up.
class FaultIndex {
 public:
  /// Where either run has a finding without keys, both are compared by kinds and features alone.
  FaultIndex(const Record& record, const Record& other)
      : exact_(has_keys(record) && has_keys(other)) {
    for (const FindingRecord& finding : record.findings) {
      for (Key& key : keys_of(finding, true)) {
        if (texts_.insert(text_of(key)).second)
          keys_[{key.op, key.only_case}].push_back(std::move(key));
      }
    }
  }

  /// Whether a finding of the other run is the same fault as one of this run's.
  bool has(const FindingRecord& finding) const {
    return std::ranges::any_of(keys_of(finding, false), [&](const Key& key) {
      const auto alike = keys_.find({key.op, key.only_case});
      return alike != keys_.end() && std::ranges::any_of(alike->second, [&](const Key& fault) {
               return is_same_fault(fault, key);
             });
    });
  }

 private:
  std::vector<Key> keys_of(const FindingRecord& finding, bool as_fault) const {
    // One run may find a default, such as mode=linear, to be needed where the other did not test
    // it. So a finding that is looked up is taken to need all that its case has.
    const Operation* const op = finding.c ? finding.c->op : nullptr;
    const FeatureSet shown =
        op && !as_fault ? op->features(*finding.c, finding.element) : FeatureSet();
    std::vector<Key> keys = finding.keys;
    if (exact_) {
      keys[0].needs.features |= shown;
      return keys;
    }
    Needs needs{shown};
    for (const std::string& name : finding.features.value_or(std::vector<std::string>())) {
      if (const auto bit = op ? op->feature_named(name) : std::nullopt) needs.features.set(*bit);
    }
    keys.clear();
    for (const std::string& kind : as_fault ? finding.kinds : std::vector{finding.kind}) {
      const std::string head = finding.op + " " + kind;
      // One that needs no feature is told from others by its rule.
      const bool by_rule = needs.features.none();
      if (!as_fault || !by_rule) keys.push_back({.op = op, .needs = needs, .only_case = head});
      if (!as_fault || by_rule) keys.push_back({.only_case = head + " " + finding.rule});
    }
    return keys;
  }

  bool exact_;
  /// By what two keys of one fault must have in common. Each is there once.
  std::map<std::pair<const Operation*, std::string>, std::vector<Key>> keys_;
  std::set<std::string> texts_;
};

bool fails(Fate fate) { return fate == Fate::kFailed || fate == Fate::kKnown; }

bool share_a_kind(const FindingRecord& a, const FindingRecord& b) {
  return std::ranges::find_first_of(a.kinds, b.kinds) != a.kinds.end();
}

/// The cause of each failed case.
std::map<std::string, Cause> causes_in(const Record& record) {
  std::map<std::string, Cause> causes;
  for (const auto& [id, fate] : record.cases) causes[id].text = "failed";
  for (const auto& [id, why] : record.known_reasons) causes[id].text = "known failure: " + why;
  for (const auto& [id, finding] : record.findings_by_case()) causes[id] = Cause::of(*finding);
  return causes;
}

/// A case that fails in both runs has regressed if it fails in another way now.
Changes by_case(const Record& before, const Record& after) {
  Changes changes{.by_case = true};
  const auto old_causes = causes_in(before);
  const auto new_causes = causes_in(after);
  const auto old_findings = before.findings_by_case();
  const auto new_findings = after.findings_by_case();
  const FaultIndex old_faults(before, after);
  std::map<const FindingRecord*, bool> is_old;
  for (const FindingRecord& finding : after.findings) is_old[&finding] = old_faults.has(finding);
  size_t shared = 0;
  for (const auto& [id, now] : after.cases) {
    if (!before.cases.contains(id)) continue;
    const Fate then = before.cases.at(id);
    ++shared;
    if (now == Fate::kUnsupported && then != now) {
      changes.unsupported.add({.text = fails(then) ? "failed before" : "passed before"}, {id});
    } else if (fails(then) && fails(now)) {
      const bool both = old_findings.contains(id) && new_findings.contains(id);
      if (both && (!is_old.at(new_findings.at(id)) ||
                   !share_a_kind(*old_findings.at(id), *new_findings.at(id)))) {
        changes.regressed.add(new_causes.at(id), {id + " (failed in another way before)"});
      } else {
        ++changes.still_failing;
      }
    } else if (fails(then)) {
      changes.fixed.add(old_causes.at(id), {id});
    } else if (fails(now)) {
      changes.regressed.add(new_causes.at(id),
                            {then == Fate::kPassed ? id : id + " (unsupported before)"});
    }
  }
  for (const FindingRecord& finding : after.findings) {
    // One without ids turned up during shrinking, so the loop over the cases has missed it.
    if (finding.ids.empty() && !finding.known && !is_old.at(&finding) &&
        shared == after.cases.size()) {
      changes.regressed.add(Cause::of(finding));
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

/// Whether `now` of the new run's cases is a larger share than `then` of the old run's. Where the
/// two ran different cases, it must be larger by three standard deviations.
bool grew(int64_t then, int64_t now, const Record& before, const Record& after,
          int64_t (CaseCounts::*cases)() const = &CaseCounts::total) {
  const auto n = static_cast<double>((before.counts.*cases)());
  const auto m = static_cast<double>((after.counts.*cases)());
  if (n == 0 || m == 0) return false;
  if (n == m && before.seed == after.seed) return now > then;
  const double share = static_cast<double>(then + now) / (n + m);
  return static_cast<double>(now) / m - static_cast<double>(then) / n >
         3 * std::sqrt(share * (1 - share) * (1 / n + 1 / m));
}

/// A new reason may be an old one in other words. So it counts only if the whole share of
/// unsupported cases has grown, or if all the old reasons are still given.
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
      lost.add({.text = fmt::format("{}: {}, from {}", reason, counted(now, "case"), then)});
    }
  }
  if (!overall || lost.count != 0) return;
  lost.add({.text = fmt::format("{} of {} cases, from {} of {}", after.counts.unsupported,
                                after.counts.total(), before.counts.unsupported,
                                before.counts.total())});
}

Changes by_finding(const Record& before, const Record& after) {
  Changes changes;
  const FaultIndex old_faults(before, after);
  const FaultIndex new_faults(after, before);
  const auto tried = [](const Record& record, const FindingRecord& finding) {
    return record.fuzzed.empty() || record.fuzzed.contains(finding.op);
  };
  const auto untried = [&](const FindingRecord& finding, const char* which) {
    changes.notes.push_back(
        fmt::format("Not compared, as the {} run left it out: {}", which, finding.headline()));
  };
  for (const FindingRecord& finding : before.findings) {
    const auto rule = after.rules.find(finding.rule);
    if (new_faults.has(finding)) {
      ++changes.still_failing;
    } else if (!tried(after, finding)) {
      untried(finding, "new");
    } else if (std::ranges::count(after.unsupported_operations, finding.op) != 0 ||
               (rule != after.rules.end() && rule->second.counts.ran() == 0)) {
      changes.unsupported.add(Cause::of(finding), finding.input);
    } else {
      changes.fixed.add(Cause::of(finding), finding.input);
    }
  }
  for (const FindingRecord& finding : after.findings) {
    if (old_faults.has(finding)) continue;
    if (tried(before, finding)) {
      changes.regressed.add(Cause::of(finding), finding.input);
    } else {
      untried(finding, "old");
    }
  }
  // A second fault can look like the first, and then shows only in how many cases fail.
  const int64_t then = before.counts.failed + before.counts.known;
  const int64_t now = after.counts.failed + after.counts.known;
  if (changes.regressed.count == 0 && before.fuzzed == after.fuzzed &&
      before.avoided + after.avoided == 0 && grew(then, now, before, after, &CaseCounts::ran)) {
    changes.regressed.add({.text = fmt::format("{} of {} cases fail, from {} of {}", now,
                                               after.counts.ran(), then, before.counts.ran())});
  }
  if (before.fuzzed == after.fuzzed || before.fuzzed.empty() || after.fuzzed.empty()) {
    add_lost_features(before, after, changes.unsupported);
  }
  for (const std::string& op : after.unsupported_operations) {
    if (before.has_run(op)) changes.unsupported.add({.text = "all cases of " + op});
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
    changes.unsupported.add({.text = "the new results do not have this implementation"});
  } else if (after->counts.total() == 0 && after->findings.empty()) {
    changes.unsupported.add(
        {.text = after->skipped ? "skipped: " + *after->skipped : "nothing ran"});
  } else {
    const bool named = !before.cases.empty() && !after->cases.empty();
    changes = named ? by_case(before, *after) : by_finding(before, *after);
  }
  if (before.cut_short || (after && after->cut_short)) {
    changes.notes.push_back(
        fmt::format("The {} run was cut short, so the comparison is not complete.",
                    after && after->cut_short ? "new" : "old"));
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
      text += fmt::format("    {}\n", printable(cause.text));
      const bool all = verbose || !changes.by_case || lines.size() <= kMaxListedChanges + 1;
      for (size_t i = 0; i < (all ? lines.size() : kMaxListedChanges); ++i) {
        text += fmt::format("      {}\n", printable(lines[i]));
      }
      if (all) continue;
      text += fmt::format("      and {} more; -v lists them\n", lines.size() - kMaxListedChanges);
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
    result.incomplete |= match && match->cut_short;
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
