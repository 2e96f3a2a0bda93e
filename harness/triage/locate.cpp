#include "triage/locate.hpp"

#include <cmath>
#include <csignal>

#include "triage/key.hpp"

namespace tensorvet {
namespace {

/// Whether a watched call has stopped for what the failure is about.
bool shows(const Trial& stopped, const Trial& failure) {
  const Observation& seen = stopped.observation;
  const Observation& then = failure.observation;
  if (seen.ending != Ending::kFaulted || seen.stack.empty()) return false;
  if (failure.verdict.mismatch == Mismatch::kDeletedTwice || then.has(Fault::Type::kExtraOutput)) {
    return seen.has(Fault::Type::kSignal) && seen.fault.code == SIGTRAP;
  }
  const bool wrote = then.ending == Ending::kFaulted;
  const auto other_access = wrote ? Fault::Access::kRead : Fault::Access::kWrite;
  // A kernel that adds to an output reads it first, and may read an input at the same index.
  const size_t inputs = failure.c.inputs.size();
  const bool same_place =
      then.has(Fault::Type::kStrayAccess) && seen.has(Fault::Type::kStrayAccess) &&
      then.fault.tensor >= inputs &&
      (seen.fault.tensor == then.fault.tensor ||
       (then.fault.tensor != Fault::kHeapBlock &&
        seen.fault.tensor ==
            failure.c.op->part<Causes>().role_of(then.fault.tensor - inputs).indexed_like));
  return symptom_of(stopped).is(Fault::Type::kStrayAccess) &&
         (seen.fault.access != other_access || same_place);
}

bool gives_same_value(const Trial& a, const Trial& b) {
  const Number one = a.verdict.value;
  const Number other = b.verdict.value;
  return a.verdict.mismatch == b.verdict.mismatch && a.verdict.element == b.verdict.element &&
         (one == other || (std::isnan(one) && std::isnan(other)));
}

/// Whether a wrong value comes from between the elements, where only the front placement poisons.
bool reads_gaps(const Trial& failure, Probe& probe) {
  if (!failure.verdict.element || failure.c.op->spec().predicate) return false;
  const auto has_gaps = [](const Tensor& t) { return storage_size(t) > count_of(t.shape); };
  return std::ranges::any_of(failure.c.inputs, has_gaps) &&
         !gives_same_value(probe.run(failure.c, {.front = true}),
                           probe.run(failure.c, {.front = true, .other_poison = true}));
}

/// Where the failing call first runs a deleter. Empty if it does not.
Stack find_release(const Trial& failure, Probe& probe) {
  const Placement placement{.front = failure.placement.front, .watch = Placement::Watch::kRelease};
  const Observation seen = probe.run(failure.c, placement, Timeout::kMedium).observation;
  return seen.has(Fault::Type::kSignal) && seen.fault.code == SIGTRAP ? seen.stack : Stack();
}

}  // namespace

std::optional<Trial> stop_at_access(const Trial& failure, Probe& probe, Placement::Watch furthest) {
  using enum Placement::Watch;
  // An unwritten element and a broken step have no access to stop at.
  if (failure.observation.has(Fault::Type::kUnwritten)) return std::nullopt;
  if (failure.verdict.mismatch == Mismatch::kEvent) return std::nullopt;
  for (const Placement::Watch watch : {kWrites, kReads, kHeapReads}) {
    if (watch != kWrites && (furthest < kReads || !failure.verdict.element)) break;
    for (const bool front : {failure.placement.front, !failure.placement.front}) {
      Trial trial = probe.run(failure.c, {.front = front, .watch = watch}, Timeout::kMedium);
      if (shows(trial, failure)) return trial;
    }
  }
  return std::nullopt;
}

void examine(Trial& failure, Probe& probe) {
  const Symptom symptom = symptom_of(failure);
  const bool may_stop_sooner = failure.placement.front && symptom.is(Fault::Type::kStrayAccess);
  if (failure.hung() || symptom.is_step()) return;
  if (!failure.observation.stack.empty() && !may_stop_sooner) return;
  Placement placement = failure.placement;
  placement.front = !placement.front;
  Trial other = probe.run(failure.c, placement);
  // A device stops a stray access too, though it gives no stack.
  const bool stops = symptom.is(Fault::Type::kStrayAccess)
                         ? !other.hung() && !other.observation.stack.empty() &&
                               (may_stop_sooner || symptom_of(other) == symptom)
                         : symptom_of(other).is(Fault::Type::kStrayAccess);
  // Of two wrong values, that of the back placement is kept: its gaps hold the case's data, not
  // poison.
  if (stops || (failure.verdict.element && other.verdict.element && !placement.front)) {
    failure = std::move(other);
  }
  if (!failure.verdict.element) return;
  placement = failure.placement;
  placement.other_poison = !placement.other_poison;
  // The second run rules out a value that changes from call to call whatever the poison.
  if (!gives_same_value(probe.run(failure.c, placement), failure) &&
      gives_same_value(probe.run(failure.c, failure.placement), failure)) {
    failure.verdict.kind = Kind::kMemory;
  }
}

bool reads_beside_inputs(const Trial& failure, Probe& probe) {
  // With the usual allocator only the inputs have poison, and the value must still follow it.
  const auto follows_poison = [&](const Trial& guarded) {
    Placement placement = guarded.placement;
    placement.guards_heap = false;
    return gives_same_value(probe.run(failure.c, placement), guarded);
  };
  if (!follows_poison(failure)) return false;
  Placement other = failure.placement;
  other.other_poison = !other.other_poison;
  return follows_poison(probe.run(failure.c, other)) && follows_poison(failure);
}

void locate(Trial& failure, Probe& probe) {
  probe.find_hazard(failure, probe);
  const bool has_place = failure.verdict.kind == Kind::kMemory ||
                         failure.observation.has(Fault::Type::kExtraOutput) ||
                         reads_gaps(failure, probe);
  if (has_place && failure.observation.stack.empty()) {
    if (std::optional<Trial> stopped = stop_at_access(failure, probe)) {
      const bool other_tensor =
          failure.observation.has(Fault::Type::kStrayAccess) &&
          stopped->observation.has(Fault::Type::kStrayAccess) &&
          stopped->observation.fault.tensor != failure.observation.fault.tensor;
      if (other_tensor) {
        // That stack is of an access to another tensor, so the stopped trial replaces the failure.
        failure = std::move(*stopped);
        failure.placement.watch = Placement::Watch::kNothing;
        return;
      }
      // A copy that reads the gaps along with the elements is not where a wrong value comes from.
      if (failure.verdict.kind != Kind::kWrongResult ||
          !own_frames(stopped->observation.stack).empty()) {
        failure.observation.stack = std::move(stopped->observation.stack);
        failure.observation.kernel = stopped->observation.kernel;
      }
    }
  }
  // If the harness made the access to released memory, the stack of the release is the useful one.
  const Observation& seen = failure.observation;
  if (seen.misuses_deleter() && own_frames(seen.stack).empty()) {
    if (Stack stack = find_release(failure, probe); !own_frames(stack).empty()) {
      failure.observation.stack = std::move(stack);
    }
  }
}

}  // namespace tensorvet
