#include "triage/finding.hpp"

#include <algorithm>

#include "core/cases/complexity.hpp"

namespace tensorvet {
namespace {

bool breaks_safety(Kind kind) {
  return kind == Kind::kMemory || kind == Kind::kCrash || kind == Kind::kTimeout ||
         kind == Kind::kProtocol;
}

/// Of two ways in which one fault shows, the worse is the one to report.
int severity_of(const Witness& witness) {
  const Kind kind = witness.trial.verdict.kind;
  if (kind == Kind::kMemory) return 3;
  return breaks_safety(kind) ? 2 : 1;
}

auto rank_of(const Witness& w) {
  const Expectation oracle = w.op().expect(w.trial.c);
  const bool invalid = !oracle.may_succeed() || (w.op().spec().predicate && oracle.errors != 0);
  // A stack says where the fault is, and a mistake what it is.
  const bool explained = w.key.mistake || !w.trial.observation.stack.empty();
  return std::tuple(w.key.recurrence == Recurrence::kNever, !w.shrunk, !explained, !w.key.mistake,
                    invalid, (w.key.needs.features & w.op().triggers()).count(), -severity_of(w),
                    complexity_of(w.trial.c));
}

/// Whether `wide` makes `narrow` needless.
bool subsumes(const Witness& wide, const Witness& narrow) {
  if (narrow.contradicts_list || wide.contradicts_list) return narrow.contradicts_list;
  const Key& key = wide.key;
  return key.op == narrow.key.op && key.symptom == narrow.key.symptom &&
         key.mistake == narrow.key.mistake && key.recurrence == narrow.key.recurrence &&
         key.is_placed() == narrow.key.is_placed() &&
         (!key.stop || (narrow.key.stop && !key.stop->differs_from(*narrow.key.stop))) &&
         contains(narrow.key.needs.features, key.needs.features) && is_same_fault(key, narrow.key);
}

void add_witness(std::list<Witness>& all, Witness added) {
  const auto take = [](Witness& wide, const Witness& narrow) {
    if (!subsumes(wide, narrow)) return false;
    if (narrow.shrunk) wide.key.needs.widen_sizes(narrow.key.needs);
    wide.cost += narrow.cost;
    return true;
  };
  if (std::ranges::any_of(all,
                          [&](Witness& w) { return w.shrunk >= added.shrunk && take(w, added); })) {
    return;
  }
  all.remove_if([&](const Witness& w) { return take(added, w); });
  if (added.shrunk || all.size() < Finding::kMaxWitnesses) all.push_back(std::move(added));
}

}  // namespace

bool Witness::fits(const Trial& failure, Key seen, const Traits& traits,
                   const Policy& policy) const {
  if (contradicts_list || key.recurrence != seen.recurrence) return false;
  Key own = key;
  // A stray read that only gave a wrong value has no stack yet, so stops count only if both have
  // one.
  if (!own.stop || !seen.stop) {
    own.stop = seen.stop = std::nullopt;
    if (!own.symptom.is_step()) seen.on_error_path = own.on_error_path;
  }
  if (own.is_placed()) own.mistake = nullptr;
  if (own.mistake &&
      op().part<Diagnoses>().explains(*own.mistake, failure.c, failure.observation, policy)) {
    seen.mistake = own.mistake;
  }
  seen.needs.features = traits.features;
  seen.needs.sizes.clear();
  seen.needs.calls = failure.c.after.size();
  if (!is_same_fault(own, seen)) return false;
  return !is_known_by_needs(seen) || own.needs.are_met_by(traits);
}

bool Witness::is_known_by_needs(const Key& failure) const {
  return !(key.is_placed() && failure.stop) && !key.has_address_of(failure) && !key.mistake &&
         !key.symptom.is_step();
}

const Stack& Finding::stack() const {
  const Stack& own = example.trial.observation.stack;
  if (!own.empty() || !example.key.stop) return own;
  for (const Witness& witness : witnesses) {
    if (!witness.trial.observation.stack.empty()) return witness.trial.observation.stack;
  }
  return own;
}

const Rule& Finding::rule() const {
  if (named_rule) return *named_rule;
  if (example.trial.verdict.by_policy) return *example.trial.verdict.by_policy;
  const Trial& failure = example.trial;
  if (failure.verdict.broken) return *failure.verdict.broken;
  if (const Rule* const rule = op().part<Causes>().rule_of(failure.observation)) return *rule;
  if (example.shrunk) {
    const Rule* const rule = op().part<Causes>().rule_broken(failure.c, failure.verdict, needs());
    if (rule) return *rule;
  }
  const Mistake* const mistake = example.key.mistake;
  if (mistake && mistake->rule) return *mistake->rule;
  // A rule about the results on one branch is not broken by a crash that happens to lie there.
  const bool only_branches = contains(
      op().features_about(Feature::Aspect::kBranch) | op().features_about(Feature::Aspect::kType),
      needs());
  const bool unsafe = breaks_safety(kind()) && example.key.recurrence != Recurrence::kOnlyThisCase;
  return unsafe && only_branches ? *op().spec().safety : rule_of_features();
}

const Rule& Finding::rule_of_features() const {
  const Operation::Spec& spec = op().spec();
  if (kind() == Kind::kProtocol) return *spec.safety;
  // Of the triggers, only those that the failure needs may explain it.
  FeatureSet features = example.trial.features();
  if (example.key.recurrence != Recurrence::kOnlyThisCase) features &= needs() | ~op().triggers();
  const Rule& rule = op().rule_for(features);
  const bool plain = std::ranges::count(spec.plain_rules, &rule) != 0;
  const Rule* const of_output = op().part<Causes>().role_of(example.trial.verdict.output).rule;
  if (plain && of_output && example.trial.verdict.element && !breaks_safety(kind()))
    return *of_output;
  const bool by_chance = example.key.recurrence == Recurrence::kNever;
  return (plain || by_chance) && breaks_safety(kind()) ? *spec.safety : rule;
}

void Finding::absorb(Finding other) {
  if (rank_of(other.example) < rank_of(example)) {
    example = std::move(other.example);
    notes = std::move(other.notes);
  }
  for (Witness& witness : other.witnesses) add_witness(witnesses, std::move(witness));
  count += other.count;
  avoided += other.avoided;
  ids.insert(ids.end(), other.ids.begin(), other.ids.end());
}

}  // namespace tensorvet
