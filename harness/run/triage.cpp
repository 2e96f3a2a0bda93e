#include "run/triage.hpp"

#include <algorithm>

#include "run/interrupt.hpp"

namespace tensorvet {
namespace {

constexpr double kShrinkSeconds = 8;
constexpr double kAuditSeconds = 2;
/// All audits together may take this long, and this share of the run.
constexpr double kFreeAuditSeconds = 0.4;
constexpr double kAuditShare = 0.05;
/// A case with more work than this takes too long to run again and again.
constexpr int64_t kMaxShrinkableWork = int64_t{1} << 27;

struct OutOfTime {};

Finding finding_of(const Failure& failure) {
  Finding finding{.example = failure,
                  .signature = failure.features() & failure.c.op->triggers(),
                  .symptoms = {symptom_of(failure.verdict)}};
  if (!failure.c.id.empty()) finding.ids = {failure.c.id};
  return finding;
}

bool same_call(const Case& a, const Case& b) { return a.bare() == b.bare() && a.after == b.after; }

}  // namespace

/// Counts a failure that a finding explains. Returns whether one does.
bool Triage::count_repeat(const Failure& failure, bool& audit) {
  if (!failure.c.after.empty()) return false;
  const FeatureSet features = failure.features();
  const std::lock_guard lock(ledger_.mutex);
  Finding* const finding = ledger_.match(failure, features);
  if (!finding) return false;
  audit = finding->count + 1 >= finding->next_audit && finding->kind() != Kind::kTimeout &&
          ledger_.audit_seconds < kFreeAuditSeconds + kAuditShare * seconds_since(start_);
  if (audit) {
    finding->next_audit = finding->count + 2 + finding->count / 3;
    return true;
  }
  ++finding->count;
  if (!failure.c.id.empty()) finding->ids.push_back(failure.c.id);
  return true;
}

bool Triage::handle(const Failure& failure, double timeout, const History& history) {
  const auto add = [&](Finding finding) {
    const std::lock_guard lock(ledger_.mutex);
    ledger_.add(std::move(finding));
    return true;
  };
  if (ledger_.origin.settings.known.reason_for(failure.c.id)) {
    const std::lock_guard lock(ledger_.mutex);
    ledger_.known_ids.emplace_back(failure.c.id, &finding_of(failure).rule());
    return true;
  }
  if (failure.verdict.oracle_disagrees) {
    Finding finding = finding_of(failure);
    finding.sort = Finding::Sort::kSingular;
    finding.signature.reset();
    finding.notes = {"The oracle accepts this outcome: only the file's `expect` does not."};
    return add(std::move(finding));
  }
  if (failure.c.op->plan(failure.c).work > kMaxShrinkableWork) return add(finding_of(failure));

  bool audit_due = false;
  if (count_repeat(failure, audit_due) && !audit_due) return true;
  const std::lock_guard lock(ledger_.triage_mutex);
  // Another job may have found the cause while this one waited.
  if (!audit_due && count_repeat(failure, audit_due) && !audit_due) return true;
  if (audit_due) {
    audit(failure);
    return true;
  }
  std::optional<Finding> finding = investigate(failure, timeout, history);
  return finding && add(std::move(*finding));
}

/// A finding's features can be too few, where its fault needs something that no feature names. It
/// would then swallow the failures of other faults. So some of its repeats are shrunk too, to see
/// whether they lead to the same place.
void Triage::audit(const Failure& failure) {
  const Clock::time_point begin = Clock::now();
  Finding finding = finding_of(failure);
  finding.example.c = failure.c.bare();
  try {
    if (recurs(finding.example, subject_.timeout())) shrink(finding, kAuditSeconds);
  } catch (const Cancelled&) {
    finding.shrunk = false;
  }
  const std::lock_guard lock(ledger_.mutex);
  ledger_.audit_seconds += seconds_since(begin);
  if (finding.shrunk) {
    ledger_.add(std::move(finding));
  } else if (Finding* const home = ledger_.match(failure, failure.features())) {
    ++home->count;
    home->ids.insert(home->ids.end(), finding.ids.begin(), finding.ids.end());
  } else {
    ledger_.add(finding_of(failure));
  }
}

/// Whether a case fails in a new process too. If so, `failure` gets that verdict.
bool Triage::recurs(Failure& failure, double timeout) {
  subject_.worker().refresh();
  Verdict verdict = subject_.examine(failure.c, failure.placement, timeout);
  if (!verdict.failed()) return false;
  failure.verdict = std::move(verdict);
  return true;
}

std::optional<Finding> Triage::investigate(const Failure& failure, double timeout,
                                           const History& history) {
  const bool hang = failure.verdict.kind == Kind::kTimeout;
  const bool proven = !hang || timeout >= subject_.timeout();
  // One full time limit proves a hang. Repeating it needs only a fraction.
  const double limit =
      hang && proven ? std::min(timeout, 4 * subject_.short_timeout()) : subject_.timeout();
  Finding finding = finding_of(failure);
  if (proven) save(finding, ledger_.origin);  // So that a kill from here on loses nothing.
  Case& c = finding.example.c;
  c = failure.c.bare();
  try {
    if (recurs(finding.example, limit)) {
      shrink(finding, kShrinkSeconds);
    } else {
      finding.sort = Finding::Sort::kUnrepeatable;
      finding.signature.reset();
      c.after = failure.c.after;
      const auto explained = [&](const Finding& other) {
        return other.sort == Finding::Sort::kAfterCalls && other.shrunk && &other.op() == c.op;
      };
      const std::list<Finding>& all = ledger_.findings;  // Only triage changes which there are.
      if (std::any_of(all.begin(), all.end(), explained) && !hang) return finding;
      if (c.after.empty()) c.after = history();
      if (!c.after.empty() && recurs(finding.example, limit)) {
        shrink_with_history(finding);
      } else if (hang) {
        discard_file(finding);
        return std::nullopt;
      } else {
        c.after.clear();
        finding.notes = {
            "It did not fail again, alone or after the calls before it. Look for a race, "
            "uninitialised memory, or state from a much earlier call."};
      }
    }
  } catch (const Cancelled&) {
    if (!proven) throw;
  }
  if (!finding.shrunk && finding.notes.empty()) {
    finding.notes = {"There was no time to shrink this fully; `replay` goes on from here."};
  }
  if (same_call(c, failure.c)) c = failure.c;
  return finding;
}

Examine Triage::examiner(const Failure& failure, double seconds, bool fresh) {
  const bool hang = failure.verdict.kind == Kind::kTimeout;
  return [=, this, placement = failure.placement, begin = Clock::now()](const Case& c) {
    if (seconds_since(begin) > seconds || interrupted()) throw OutOfTime{};
    if (fresh) subject_.worker().refresh();
    // A step may run into a hang of any fault. Waiting that out would use up the time.
    return subject_.examine(c, placement, subject_.short_timeout() * (hang ? 1 : 8));
  };
}

void Triage::shrink(Finding& finding, double seconds) {
  std::vector<FeatureSet> taken;
  {
    const std::lock_guard lock(ledger_.mutex);
    for (const Finding& other : ledger_.findings) {
      if (other.covers(finding.op(), other.signature)) taken.push_back(other.signature);
    }
  }
  Failure& failure = finding.example;
  if (failure.verdict.element && failure.placement.front) {
    // With its gaps as the case has them, the result says more than poison does.
    Verdict plain = subject_.examine(failure.c, {}, subject_.timeout());
    if (plain.element) failure = {failure.c, {}, std::move(plain)};
  }
  const Failure original = failure;
  finding.symptoms.insert(symptom_of(failure.verdict));
  // Candidates share a process, which is fast. If one then fails only because of those before it,
  // the shrinking is done again with a new process for each.
  for (const bool fresh : {false, true}) {
    failure = original;
    finding.shrunk = false;
    Shrinker shrinker(failure, examiner(failure, seconds, fresh), taken);
    try {
      shrinker.shrink();
      finding.signature = shrinker.signature();
      finding.shrunk = true;
    } catch (const OutOfTime&) {
      finding.signature = failure.features() & finding.op().triggers();
    }
    const bool hang = original.verdict.kind == Kind::kTimeout;
    Failure again = failure;
    // Shrinking took a slow call for a hang. What it ends with must take far longer than that.
    const double limit = std::max(subject_.timeout() / 2, subject_.short_timeout());
    if (recurs(again, hang ? limit : subject_.timeout())) {
      if (hang) failure.verdict.summary = failure.verdict.actual = "hangs";
      return explain(finding);
    }
  }
  failure = original;
  finding.signature = failure.features() & finding.op().triggers();
  finding.shrunk = false;
  finding.notes = {"It does not fail every time, so it could not be shrunk."};
}

void Triage::shrink_with_history(Finding& finding) {
  finding.sort = Finding::Sort::kAfterCalls;
  finding.notes = {"This call is right on its own. It fails only after the earlier ones shown."};
  try {
    Shrinker(finding.example, examiner(finding.example, kShrinkSeconds, true))
        .shrink_with_history();
  } catch (const OutOfTime&) {
    finding.notes.emplace_back("There was no time to shrink this fully.");
  }
  finding.shrunk = true;
}

/// Tells a wrong number that was read from outside the inputs from one that was miscomputed.
void Triage::explain(Finding& finding) {
  Failure& failure = finding.example;
  if (failure.verdict.element && subject_.depends_on_poison(failure)) {
    failure.verdict.kind = Kind::kMemory;
    failure.verdict.summary = "reads stray memory, and " + failure.verdict.summary;
    finding.notes = {
        "The result changes with memory that is no element of the inputs: around them, between "
        "their elements, or in the output before it is written."};
    finding.symptoms.insert(symptom_of({Kind::kMemory, "reads outside its inputs"}));
  }
  const auto has_null_data = [](const Tensor& t) {
    return t.empty() && storage_size(t) == 0 && t.byte_offset == 0;
  };
  if (failure.placement.front && failure.verdict.kind != Kind::kTimeout &&
      std::any_of(failure.c.inputs.begin(), failure.c.inputs.end(), has_null_data)) {
    Failure other{failure.c, {}, {}};
    if (!recurs(other, subject_.timeout())) {
      finding.notes = {"It fails when the empty tensor's data pointer is NULL."};
    } else if (other.verdict.kind == Kind::kMemory) {
      failure = std::move(other);  // It names the tensor, where a NULL pointer gives only a signal.
      finding.symptoms.insert(symptom_of(failure.verdict));
    }
  }
}

}  // namespace tensorvet
