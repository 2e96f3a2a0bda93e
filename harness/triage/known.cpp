#include "triage/known.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

#include "core/files/case_file.hpp"
#include "core/verdicts/reference.hpp"
#include "triage/baseline.hpp"
#include "triage/locate.hpp"
#include "triage/shrink.hpp"

namespace tensorvet {
namespace {

constexpr size_t kMaxControls = 3;
constexpr size_t kMaxControlsTried = 32;

/// A stray access can give any of these symptoms, depending on what lies at its address.
bool may_be_stray(const Symptom& s) {
  using enum Fault::Type;
  return s.stray || s.by_allocator || s.is(kStrayAccess) || s.is(kSanitizerReport) ||
         s.is(kDeviceAccess) || s.is(kKernelAccess) ||
         (s.is(kSignal) && (s.code == SIGSEGV || s.code == SIGBUS));
}

bool holds(const KnownWitness& known, const Trial& now) {
  const Key& then = known.witness.key;
  const Key key = Key::of(now);
  if (then.is_placed() && key.is_placed() && then.stop->differs_from(*key.stop)) return false;
  if (may_be_stray(then.symptom)) return may_be_stray(key.symptom);
  const Verdict& verdict = known.witness.trial.verdict;
  return key.symptom == then.symptom &&
         (!known.has_value ||
          (now.verdict.element == verdict.element && now.verdict.component == verdict.component &&
           is_same_error(now.verdict.value, verdict.value, now.verdict.acceptable)));
}

Replayed replay(const KnownWitness& known, Probe& probe) {
  Witness witness = known.witness;
  Key& key = witness.key;
  const Trial& then = known.witness.trial;
  const std::shared_ptr<Reference>& reference = probe.policy().reference;
  const bool lacks_other =
      then.verdict.kind == Kind::kDisagreement &&
      (key.symptom.mismatch == Mismatch::kOtherReading || !reference || reference->is_itself());
  if (key.recurrence == Recurrence::kNever || lacks_other || !is_cheap_to_repeat(then.c)) {
    return {WitnessState::kNotReplayed, std::move(witness)};
  }
  const bool hangs = key.symptom.is(Fault::Type::kHang);
  const Timeout timeout = hangs ? Timeout::kMedium : Timeout::kFull;
  Placement placement = then.placement;
  placement.drains_pools = key.symptom.mismatch == Mismatch::kLeak;
  Trial& now = witness.trial = probe.run(then.c, placement, timeout);
  if (now.verdict.kind == Kind::kUnsupported) return {WitnessState::kUnsupported, witness};
  if (!now.failed()) now = probe.run(then.c, {!then.placement.front}, timeout);
  if (!now.failed()) return {WitnessState::kPasses, std::move(witness)};
  if (may_be_stray(key.symptom)) examine(now, probe);
  if (!holds(known, now)) return {WitnessState::kChanged, std::move(witness)};
  const Key seen = Key::of(now);
  key.symptom = seen.symptom;
  if (seen.stop || !key.stop) {
    key.stop = seen.stop;
    key.on_error_path = seen.on_error_path;
  }
  return {WitnessState::kHolds, std::move(witness)};
}

}  // namespace

bool KnownList::has_passed(const Case& c) const {
  const auto has_it = [&](const Passed& some) {
    return some.contains(c.op) && some.at(c.op).contains(digest_of(c.id));
  };
  return !c.id.empty() && (has_it(passed) || has_it(near_witnesses));
}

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

std::vector<Replayed> replay(const KnownEntry& entry, Operations selected, Probe& probe) {
  std::vector<Replayed> all;
  for (const KnownWitness& known : entry.witnesses) {
    const Case& own = known.witness.trial.c;
    Replayed now{WitnessState::kNotReplayed, known.witness};
    if (std::ranges::count(selected, own.op) != 0) now = replay(known, probe);
    // Two builds of a library can show one fault in two ways.
    const auto foresees_it = [&](const KnownWitness& other) {
      const Case& c = other.witness.trial.c;
      return c.bare() == own.bare() && c.after == own.after && holds(other, now.witness.trial);
    };
    if (now.state == WitnessState::kChanged && std::ranges::any_of(entry.witnesses, foresees_it)) {
      now.state = WitnessState::kAlternative;
    }
    all.push_back(std::move(now));
  }
  return all;
}

KnownWitness to_known(const Witness& witness) {
  const Trial& trial = witness.trial;
  const bool steady = witness.shrunk && !witness.key.depends_on_history();
  KnownWitness known{witness, steady && !witness.key.symptom.stray && trial.verdict.element};
  if (witness.key.recurrence == Recurrence::kOnlyThisCase && !trial.c.id.empty()) return known;
  Case& c = known.witness.trial.c = trial.c.bare();
  c.after = trial.c.after;
  c.id = fmt::format("{}/witness-{}", c.op->name(), digest_of(c));
  return known;
}

std::vector<Case> controls_for(const Witness& witness, Probe& probe) {
  const Case& c = witness.trial.c;
  if (!witness.shrunk || witness.key.recurrence != Recurrence::kAlone) return {};
  const std::vector<Step> steps = c.op->simplify(c);
  std::vector<Case> controls;
  for (size_t i = 0, tried = 0; i < steps.size() && tried < kMaxControlsTried; ++i) {
    const Case near = as_control(steps[i]());
    if (!witness.key.needs.are_met_by(Traits::of(near)) || !c.op->beyond_limits(near).empty() ||
        !is_simpler(near, c) || std::ranges::count(controls, near) != 0) {
      continue;
    }
    ++tried;
    const auto passes = [&](bool front) {
      return probe.run(near, {front}, Timeout::kShort).verdict.kind == Kind::kPassed;
    };
    if (passes(false) && passes(true)) controls.push_back(near);
  }
  // Neighbouring steps give similar cases, so every other one is dropped.
  for (size_t i = 0; controls.size() > kMaxControls; i = (i + 1) % controls.size()) {
    controls.erase(controls.begin() + static_cast<ptrdiff_t>(i));
  }
  return controls;
}

Case as_control(const Case& c) {
  Case control = c.bare();
  control.id = fmt::format("{}/control-{}", c.op->name(), digest_of(control));
  return control;
}

}  // namespace tensorvet
