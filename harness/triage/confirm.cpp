#include "triage/confirm.hpp"

namespace tensorvet {
namespace {

bool shows_again(const Case& c, Trial& failure, Probe& probe, Patience patience) {
  probe.refresh();
  Trial again = probe.run(c, failure.placement, patience);
  if (!again.failed() || !could_share_cause(symptom_of(again), symptom_of(failure))) return false;
  failure = std::move(again);
  return true;
}

}  // namespace

bool recurs(Trial& failure, Probe& probe, Patience patience) {
  return shows_again(Case(failure.c), failure, probe, patience);
}

bool recurs_after_calls(Trial& failure, Probe& probe, const History& history) {
  Case c = failure.c.bare();
  c.after = failure.c.after.empty() && history ? history() : failure.c.after;
  return !c.after.empty() && shows_again(c, failure, probe, Patience::kFull);
}

}  // namespace tensorvet
