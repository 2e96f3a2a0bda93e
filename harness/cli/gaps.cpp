#include "cli/run_steps.hpp"

#include <fmt/format.h>

#include "core/files/json.hpp"
#include "report/wording.hpp"

namespace tensorvet {
namespace {

bool is_named(const Operation& op, const RunOptions& options) {
  // Otherwise an operation whose function is misspelt in the plug-in would go untested.
  if (options.ops.empty() && !options.definitions.empty()) return samples_everything(options);
  return std::ranges::count(options.ops, op.name()) != 0;
}

class Gaps {
 public:
  Gaps(Session& session, const RunOptions& options)
      : session_(session), ledger_(session.ledger()), options_(options), coverage_(ledger_.tally) {}

  void check(const Operation& op) {
    const bool named = is_named(op, options_);
    check_compared(op);
    if (!named && !session_.support().names(op)) return;
    const Outcome outcome = coverage_.of(op);
    const bool whole = samples_everything(options_);
    // A picked case that is declined is a finding like any other, which must replay as one.
    if (outcome == Outcome::kDeclined && !whole) return;
    // Picked cases, or a few generated ones, need not include what it declares.
    if (!named && (outcome == Outcome::kNoCase || (outcome == Outcome::kUndeclared && !whole)))
      return;
    const std::string what =
        named ? fmt::format("--op {}", op.name()) : fmt::format("{}, which it declares", op.name());
    require(outcome, what, commonest_reason(op));
  }

  void check(const CaseFilter& filter) {
    require(std::max(coverage_.of(filter.ids), coverage_.of(filter.rules)), filter.flag);
  }

  void check(const SavedFinding& finding) {
    require(coverage_.of(finding.ids), "the finding in " + finding.file);
  }

  void check(const InvalidCase& invalid) {
    const std::string text = fmt::format(
        R"({}: case {} is invalid, as it has {}. The rule is {}: {} Fix the case, or give it )"
        R"("expect": {{"error": "any"}} if it is meant to be refused)",
        invalid.file, in_quotes(invalid.id), invalid.reason, invalid.rule->id, invalid.rule->text);
    if (coverage_.of(std::span(&invalid.id, 1)) != Outcome::kJudged) {
      ledger_.errors.insert(text);
    } else {
      warn(text);
    }
  }

  /// `shared` has the operations of which it and another implementation were judged on one case.
  void check_shared(const std::set<const Operation*>& shared) {
    const auto note = [&](std::string_view which) {
      ledger_.errors.insert(
          fmt::format("--agree: {} has no judged case{} in common with another implementation",
                      ledger_.origin.name, which));
    };
    if (shared.empty()) return note("");
    for (const Operation* op : selected_operations(options_)) {
      if (is_named(*op, options_) && !shared.contains(op)) note(fmt::format(" of {}", op->name()));
    }
  }

 private:
  void check_compared(const Operation& op) {
    const auto counts = ledger_.tally.operations.find(&op);
    if (options_.reference.empty() || !op.is_generic() || !samples_everything(options_) ||
        counts == ledger_.tally.operations.end() || counts->second.constrained != 0 ||
        counts->second.with_elements == 0) {
      return;
    }
    ledger_.errors.insert(
        fmt::format("{}: no value of {} was compared, since the reference gave none that is finite "
                    "and fits its dtype",
                    ledger_.origin.name, op.name()));
  }

  std::string commonest_reason(const Operation& op) const {
    std::pair<int64_t, const UnsupportedReason*> most;
    // If any case was sent, its reason is more useful than that of those outside the declaration.
    const bool outside = coverage_.of(op) == Outcome::kUndeclared;
    for (const auto& [key, count] : ledger_.tally.reasons) {
      if (key.first != &op || (key.second.type == UnsupportedReason::Type::kUndeclared) != outside)
        continue;
      if (count > most.first) most = {count, &key.second};
    }
    return most.second ? fmt::format(" ({})", to_words(*most.second)) : "";
  }

  void require(Outcome outcome, const std::string& what, const std::string& detail = {}) {
    const auto is_new = [](const Finding& finding) { return !finding.known; };
    // A fault such as a hang can use up a run's time before the turn of these cases.
    if (outcome == Outcome::kNoCase && ledger_.fuzzed &&
        std::ranges::any_of(ledger_.findings, is_new)) {
      return;
    }
    if (outcome == Outcome::kJudged) return;
    const char* why = "it calls all of them unsupported";
    if (outcome == Outcome::kNoCase) why = "the run has none";
    if (outcome == Outcome::kUndeclared) why = "all lie outside what it declares support for";
    if (outcome == Outcome::kUnsupported) why = "all are unsupported";
    ledger_.errors.insert(
        fmt::format("{}: no case was judged for {}: {}{}", ledger_.origin.name, what, why, detail));
  }

  Session& session_;
  Ledger& ledger_;
  const RunOptions& options_;
  Coverage coverage_;
};

}  // namespace

bool samples_everything(const RunOptions& options) {
  return options.verb != "replay" && (options.paths.empty() || options.verb == "fuzz") &&
         !options.large && options.case_patterns.empty() && options.rule_patterns.empty();
}

void note_gaps(Session& session, const RunOptions& options, const LoadedCases& loaded,
               const Comparison& comparison) {
  if (session.ledger().skipped || session.ledger().stop) return;
  Gaps gaps(session, options);
  const std::vector<const Operation*> selected = selected_operations(options);
  const auto shared = comparison.shared.find(&session);
  for (const Operation* op : selected) {
    // The cases that only the comparison ran are not in the tally.
    if (shared == comparison.shared.end() || !shared->second.contains(op)) gaps.check(*op);
  }
  if (options.agree && shared != comparison.shared.end()) gaps.check_shared(shared->second);
  for (const CaseFilter& filter : loaded.filters) gaps.check(filter);
  for (const SavedFinding& finding : loaded.findings) gaps.check(finding);
  for (const InvalidCase& invalid : loaded.invalid) gaps.check(invalid);
  if (options.verb != "fuzz") return;
  for (const std::string& pattern : options.rule_patterns) {
    gaps.check(CaseFilter{.flag = "--rule " + pattern, .rules = rules_like(pattern, selected)});
  }
}

}  // namespace tensorvet
