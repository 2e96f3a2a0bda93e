#include "triage/finding.hpp"

#include <algorithm>

#include "core/complexity.hpp"

namespace tensorvet {
namespace {

/// A fault that has shown in this many forms with one signature is taken to have all between them.
constexpr size_t kFormsOfOneWitness = 3;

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
  return std::tuple(w.recurrence == Recurrence::kNever, !w.shrunk, !w.cause.mistake, invalid,
                    (w.signature & w.op().triggers()).count(), -severity_of(w),
                    complexity_of(w.trial.c));
}

bool has_same_triggers(const Witness& a, const Witness& b) {
  return &a.op() == &b.op() && ((a.signature ^ b.signature) & a.op().triggers()).none();
}

/// Strides that are misread lead out of a tensor in more ways than are worth listing.
bool stray_on_like_strides(const Witness& a, const Witness& b) {
  if (&a.op() != &b.op() || !a.cause.symptom.is_bad_address()) return false;
  const FeatureSet storage = a.op().features_about(Feature::Aspect::kStorage);
  const FeatureSet extremes = a.op().features_about(Feature::Aspect::kExtreme);
  return (a.signature & b.signature & storage).any() &&
         ((a.signature ^ b.signature) & extremes).none();
}

void add_witness(std::vector<Witness>& all, Witness added, const Policy& policy) {
  for (const Witness& witness : all) {
    // One that a stray read may stand for still has its own symptom, by which repeats are matched.
    const bool alike = look_alike(witness.cause.symptom, added.cause.symptom);
    if (alike && witness.subsumes(added, policy)) return;
  }
  const auto types_of = [](const Witness& w) {
    return w.cause.needs & w.op().features_about(Feature::Aspect::kType);
  };
  const auto is_like = [&](const Witness& w) {
    return (has_same_triggers(w, added) || stray_on_like_strides(w, added)) &&
           look_alike(w.cause.symptom, added.cause.symptom) &&
           w.cause.mistake == added.cause.mistake && w.cause.accounts_for(added.trial, policy) &&
           w.recurrence == added.recurrence && w.recurrence != Recurrence::kSingular && w.shrunk &&
           added.shrunk;
  };
  // That several unusual types fail does not say that the usual one does.
  const bool any_type =
      std::ranges::any_of(all, [&](const Witness& w) { return is_like(w) && types_of(w).none(); });
  const auto is_sibling = [&, types = types_of(added)](const Witness& w) {
    return is_like(w) && (any_type || types_of(w) == types);
  };
  const bool crowded =
      static_cast<size_t>(std::ranges::count_if(all, is_sibling)) + 1 >= kFormsOfOneWitness;
  for (auto other = all.begin(); other != all.end();) {
    const bool merged = crowded && is_sibling(*other);
    const bool alike = look_alike(other->cause.symptom, added.cause.symptom);
    if (!merged && !(alike && added.subsumes(*other, policy))) {
      ++other;
      continue;
    }
    if (merged) added.cause.widen_to(other->cause);
    if (merged && rank_of(*other) < rank_of(added)) added.trial = std::move(other->trial);
    added.cost += other->cost;
    added.repeats += other->repeats;
    other = all.erase(other);
  }
  all.push_back(std::move(added));
}

}  // namespace

const Stack& Finding::stack() const {
  const Stack& own = example.trial.observation.stack;
  if (!own.empty() || !example.cause.stray) return own;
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
  if (const Rule* const rule = op().rule_of(failure.observation)) return *rule;
  if (example.shrunk) {
    const Rule* const rule = op().rule_broken(failure.c, failure.verdict, example.signature);
    if (rule) return *rule;
  }
  const Mistake* const mistake = example.cause.mistake;
  if (mistake && mistake->rule) return *mistake->rule;
  // A rule about the results on one branch is not broken by a crash that happens to lie there.
  const bool only_branches = contains(
      op().features_about(Feature::Aspect::kBranch) | op().features_about(Feature::Aspect::kType),
      example.signature);
  const bool unsafe = breaks_safety(kind()) && example.recurrence != Recurrence::kSingular;
  return unsafe && only_branches ? *op().spec().safety : rule_of_features();
}

const Rule& Finding::rule_of_features() const {
  const Operation::Spec& spec = op().spec();
  if (kind() == Kind::kProtocol) return *spec.safety;
  // Of the triggers, only those that the failure needs may explain it.
  FeatureSet features = example.trial.features();
  if (example.recurrence != Recurrence::kSingular) features &= example.signature | ~op().triggers();
  const Rule& rule = op().rule_for(features);
  const bool plain = std::ranges::count(spec.plain_rules, &rule) != 0;
  if (plain && example.trial.verdict.element && !breaks_safety(kind()) &&
      !spec.output_rules.empty()) {
    return *spec.output_rules[example.trial.verdict.output];
  }
  const bool by_chance = example.recurrence == Recurrence::kNever;
  return (plain || by_chance) && breaks_safety(kind()) ? *spec.safety : rule;
}

bool Finding::prefers(const Witness& witness) const { return rank_of(witness) < rank_of(example); }

void Finding::absorb(Finding other, const Policy& policy) {
  const bool same_triggers = has_same_triggers(example, other.example);
  const FeatureSet common = example.signature & other.example.signature;
  if (prefers(other.example)) {
    example = std::move(other.example);
    notes = std::move(other.notes);
  }
  if (same_triggers) example.signature = common;
  for (Witness& witness : other.witnesses) add_witness(witnesses, std::move(witness), policy);
  count += other.count;
  avoided += other.avoided;
  ids.insert(ids.end(), other.ids.begin(), other.ids.end());
}

}  // namespace tensorvet
