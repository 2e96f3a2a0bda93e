#include "run/compare.hpp"

#include <algorithm>

#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

class Comparer {
 public:
  Comparer(std::vector<Session*> sessions, const ComparisonPlan& plan)
      : sessions_(std::move(sessions)), plan_(plan) {}

  Comparison run() && {
    for (Session* session : sessions_) result_.shared[session];
    for (Session* session : sessions_) {
      for (const Tally::ReadingSeen& seen : session->ledger().tally.readings) {
        if (is_undecided(seen.reading.rule)) try_on_all(seen.example);
      }
    }
    compare_named_cases();
    for (size_t i = 0; plan_.generated && i < sessions_.size(); ++i) {
      for (size_t k = 0; k < i; ++k) compare_generated_cases(*sessions_[k], *sessions_[i]);
    }
    if (has_stopped()) result_.shared.clear();
    return std::move(result_);
  }

 private:
  bool has_stopped() const {
    return interrupted() ||
           std::ranges::any_of(sessions_, [](Session* s) { return s->ledger().stop.load(); });
  }

  /// Whether a difference on this rule would be a new one.
  bool is_undecided(const Rule* rule) const {
    return rule->changes_results &&
           std::ranges::none_of(result_.differences, [&](const Difference& difference) {
             return difference.sides[0].reading.rule == rule;
           });
  }

  void note_shared(const Case& c, const std::vector<Session*>& judged) {
    const auto is_new = [&](Session* session) { return !result_.shared[session].contains(c.op); };
    if (judged.size() < 2 || std::ranges::none_of(judged, is_new)) return;
    // All refuse an invalid case alike, so one counts as shared only if the user has picked it.
    if (plan_.generated && !c.op->expect(c).may_succeed()) return;
    for (Session* session : judged) result_.shared[session].insert(c.op);
  }

  /// One case can show several readings of a rule. They differ if one of them shows `reading`, and
  /// another shows only other readings of that rule.
  void note_difference(const Case& c, const std::vector<Verdict>& verdicts, ReadingRef reading) {
    if (!is_undecided(reading.rule)) return;
    if (std::ranges::count(shown_, reading.rule) == 0) shown_.push_back(reading.rule);
    Difference difference{c, {}};
    bool differs = false;
    for (size_t i = 0; i < verdicts.size(); ++i) {
      const std::vector<ReadingRef>& own = verdicts[i].readings;
      auto shown = std::ranges::find(own, reading);
      if (shown == own.end()) shown = std::ranges::find(own, reading.rule, &ReadingRef::rule);
      if (shown == own.end()) continue;
      differs |= *shown != reading;
      difference.sides.push_back({sessions_[i], *shown});
    }
    if (differs) result_.differences.push_back(std::move(difference));
  }

  void try_on_all(const Case& c) {
    std::vector<Verdict> verdicts;
    std::vector<Session*> judged;
    for (Session* session : sessions_) {
      Verdict& verdict = verdicts.emplace_back(session->try_case(c.bare()));
      if (verdict.kind != Kind::kUnsupported) judged.push_back(session);
      if (verdict.kind != Kind::kPassed) verdict.readings.clear();
    }
    note_shared(c, judged);
    for (const Verdict& verdict : verdicts) {
      for (const ReadingRef& reading : verdict.readings) note_difference(c, verdicts, reading);
    }
  }

  void compare_named_cases() {
    std::map<std::string_view, std::vector<ReadingRef>> readings;
    std::vector<Coverage> coverages;
    for (Session* session : sessions_) {
      coverages.emplace_back(session->ledger().tally);
      for (const Tally::ReadingSeen& seen : session->ledger().tally.readings) {
        for (const std::string& id : seen.ids) readings[id].push_back(seen.reading);
      }
    }
    for (const Case& c : plan_.cases) {
      std::vector<Session*> judged;
      for (size_t i = 0; i < sessions_.size(); ++i) {
        if (coverages[i].of(std::span(&c.id, 1)) == Outcome::kJudged)
          judged.push_back(sessions_[i]);
      }
      note_shared(c, judged);
      const std::vector<ReadingRef>& shown = readings[c.id];
      const auto has_rival = [&](const ReadingRef& one) {
        const auto is_rival = [&](auto& other) { return other.rule == one.rule && other != one; };
        return is_undecided(one.rule) && std::ranges::any_of(shown, is_rival);
      };
      if (std::ranges::any_of(shown, has_rival)) try_on_all(c);
    }
  }

  /// Cases about these rules inside both declarations, the cheapest first.
  std::vector<Case> shared_cases(const Operation& op, const Support& a, const Support& b,
                                 std::span<const Rule* const> rules) const {
    const auto wanted = rules.empty() ? FeatureSet() : features_about(op, rules);
    if (!wanted) return {};
    const auto inside = [&](const Case& c, const FeatureSet& features) {
      return !a.exclusion(c, features) && !b.exclusion(c, features);
    };
    const Stream stream({{&op, {a.outside(op) | b.outside(op), *wanted}, inside}},
                        plan_.generated->seed, plan_.generated->shapes);
    if (stream.empty()) return {};
    std::vector<Case> cases = stream.block(0);
    std::ranges::sort(cases, {}, [&](const Case& c) { return op.plan(c).work; });
    return cases;
  }

  void compare_generated_cases(Session& a, Session& b) {
    for (const Operation* op : plan_.generated->operations) {
      const auto has_op = [&](Session& session) {
        const Outcome outcome = Coverage(session.ledger().tally).of(*op);
        return outcome == Outcome::kJudged || session.support().names(*op);
      };
      if (!has_op(a) || !has_op(b) || op->spec().from_examples) continue;
      for (const Case& c : shared_cases(*op, a.support(), b.support(), plan_.generated->rules)) {
        if (!has_stopped()) try_on_all(c);
      }
      // A copy, since these cases may show further rules.
      for (const Rule* rule : std::vector(shown_)) {
        if (!is_undecided(rule)) continue;
        for (const Case& c : shared_cases(*op, a.support(), b.support(), {&rule, 1})) {
          if (is_undecided(rule) && !has_stopped()) try_on_all(c);
        }
      }
    }
  }

  std::vector<Session*> sessions_;
  const ComparisonPlan& plan_;
  /// The open rules of which some implementation has shown a reading.
  std::vector<const Rule*> shown_;
  Comparison result_;
};

}  // namespace

Comparison compare(std::list<Session>& sessions, const ComparisonPlan& plan) {
  std::vector<Session*> ran;
  for (Session& session : sessions) {
    if (!session.ledger().skipped) ran.push_back(&session);
  }
  return ran.size() < 2 ? Comparison() : Comparer(std::move(ran), plan).run();
}

void require_agreement(const Difference& difference) {
  const Difference::Side& first = difference.sides[0];
  const std::string& first_name = first.session->ledger().origin.name;
  for (const Difference::Side& side : difference.sides) {
    if (side.reading == first.reading) continue;
    Ledger& ledger = side.session->ledger();
    Trial trial{difference.c, {}, {.message = first_name}};
    trial.verdict = {.kind = Kind::kDisagreement,
                     .mismatch = Mismatch::kOtherReading,
                     .readings = {side.reading, first.reading}};
    Finding finding(Witness::unshrunk(std::move(trial)));
    finding.count = 1;
    finding.named_rule = side.reading.rule;
    finding.notes = {Note::kBothReadingsAllowed};
    finding.replay_flags = flags_to_agree_with(first.session->target());
    if (!difference.c.id.empty()) finding.ids = {difference.c.id};
    // That one case was counted as passed.
    ledger.tally.total.passed -= ledger.tally.total.passed > 0;
    ledger.add(std::move(finding), ledger.origin.policy);
  }
}

}  // namespace tensorvet
