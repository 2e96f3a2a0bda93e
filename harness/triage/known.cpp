#include "triage/known.hpp"

#include <algorithm>
#include <cmath>

#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

/// Another machine rounds otherwise, so a value may move by a small part of its error.
bool is_same_error(const Verdict& now, const Verdict& then) {
  if (now.output != then.output || now.element != then.element || now.component != then.component) {
    return false;
  }
  if (!std::isfinite(now.value) || !std::isfinite(then.value)) {
    return now.value == then.value || (std::isnan(now.value) && std::isnan(then.value));
  }
  Number error = INFINITY;
  Number leeway = 0;
  for (const Acceptable::Range& range : now.acceptable.ranges) {
    if (!std::isfinite(range.high - range.low)) continue;
    error =
        std::min({error, std::fabs(then.value - range.low), std::fabs(then.value - range.high)});
    leeway = std::max(leeway, range.high - range.low);
  }
  if (std::isfinite(error)) leeway = std::max(leeway, error / 20);
  return std::fabs(now.value - then.value) <= leeway + std::fabs(then.value) * 0x1p-52L;
}

bool holds(const KnownWitness& known, const Trial& now) {
  const Cause& cause = known.witness.cause;
  const Symptom symptom = symptom_of(now);
  // What a stray access leads to depends on what lies there.
  if (cause.misuses_memory()) return could_share_cause(symptom, cause.symptom);
  return symptom == cause.symptom &&
         (!known.has_value || is_same_error(now.verdict, known.witness.trial.verdict));
}

Replayed replay(const KnownWitness& known, Probe& probe) {
  const Witness& witness = known.witness;
  const Trial& then = witness.trial;
  if (witness.recurrence == Recurrence::kNever || then.verdict.kind == Kind::kDisagreement ||
      !is_cheap_to_repeat(then.c)) {
    return {WitnessState::kNotReplayed, then};
  }
  const bool hangs = witness.cause.symptom.is(Fault::Type::kHang);
  const Patience patience = hangs ? Patience::kModerate : Patience::kFull;
  Trial now = probe.run(then.c, then.placement, patience);
  if (now.verdict.kind == Kind::kUnsupported) return {WitnessState::kUnsupported, std::move(now)};
  if (!now.failed()) now = probe.run(then.c, {!then.placement.front}, patience);
  if (!now.failed()) return {WitnessState::kPasses, std::move(now)};
  if (now.verdict.element && witness.cause.stray) now.verdict.kind = Kind::kMemory;
  return {holds(known, now) ? WitnessState::kHolds : WitnessState::kChanged, std::move(now)};
}

}  // namespace

bool KnownEntry::takes(Kind kind) const {
  return kinds.empty() || std::ranges::count(kinds, kind) != 0;
}

void KnownFailures::add(KnownEntry entry) {
  // A generated case has no id, so an empty one must name nothing.
  for (const std::string& id : entry.ids) {
    if (!id.empty()) by_id_.emplace(id, entries_.size());
  }
  entries_.push_back(std::move(entry));
}

const KnownEntry* KnownFailures::by_id(const Trial& failure) const {
  const Kind kind = failure.verdict.kind;
  for (auto [at, end] = by_id_.equal_range(failure.c.id); at != end; ++at) {
    const KnownEntry& entry = entries_[at->second];
    // A stray read is a wrong result until triage has looked into it.
    if (entry.takes(kind) || (failure.verdict.element && entry.takes(Kind::kMemory))) return &entry;
  }
  return nullptr;
}

const KnownEntry* KnownFailures::by_pattern(const Finding& finding) const {
  for (const KnownEntry& entry : entries_) {
    if (!entry.pattern || entry.pattern->op != &finding.op()) continue;
    const KnownEntry::Pattern& pattern = *entry.pattern;
    if (pattern.only_after_calls && !finding.example.depends_on_history()) continue;
    if (entry.takes(finding.kind()) &&
        (!pattern.rule || pattern.rule == &finding.rule() ||
         pattern.rule == &finding.rule_of_features()) &&
        contains(finding.example.trial.features(), pattern.features)) {
      return &entry;
    }
  }
  return nullptr;
}

std::vector<Replayed> replay(const KnownEntry& entry, Operations selected, Probe& probe) {
  std::vector<Replayed> all;
  for (const KnownWitness& known : entry.witnesses) {
    const Trial& then = known.witness.trial;
    Replayed now{WitnessState::kNotReplayed, then};
    if (std::ranges::count(selected, then.c.op) != 0) now = replay(known, probe);
    // Two builds of a library can show one fault in two ways.
    const auto foresees_it = [&](const KnownWitness& other) {
      const Case& c = other.witness.trial.c;
      return c.bare() == then.c.bare() && c.after == then.c.after && holds(other, now.trial);
    };
    if (now.state == WitnessState::kChanged && std::ranges::any_of(entry.witnesses, foresees_it)) {
      now.state = WitnessState::kAlternative;
    }
    all.push_back(std::move(now));
  }
  return all;
}

}  // namespace tensorvet
