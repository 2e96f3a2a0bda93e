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
  // To add to a gradient is to read it first, and often to read its input at the same index.
  const size_t inputs = failure.c.inputs.size();
  const bool same_place =
      then.has(Fault::Type::kStrayAccess) && seen.has(Fault::Type::kStrayAccess) &&
      then.fault.tensor >= inputs &&
      (seen.fault.tensor == then.fault.tensor ||
       (failure.c.op->spec().gives_gradients && seen.fault.tensor == then.fault.tensor - inputs));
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
  if (!failure.verdict.element || failure.c.op->spec().descriptors_only) return false;
  const auto has_gaps = [](const Tensor& t) { return storage_size(t) > count_of(t.shape); };
  return std::ranges::any_of(failure.c.inputs, has_gaps) &&
         !gives_same_value(probe.run(failure.c, {.front = true}),
                           probe.run(failure.c, {.front = true, .other_poison = true}));
}

/// Gives a failure of emulated CUDA the stack and the report of a refused launch. Failing that, of
/// a race or a read of unwritten memory, if the outcome changes with the order or `with_poison`.
void look_into_kernels(Trial& failure, bool with_poison, Probe& probe) {
  Observation& seen = failure.observation;
  const auto stops = [&](Placement::Watch watch) {
    Placement placement = failure.placement;
    placement.watch = watch;
    Observation stopped = probe.run(failure.c, placement, Patience::kModerate).observation;
    if (!stopped.kernel || !stopped.kernel->explains()) return false;
    // A launch with no work to do can leave an error behind, and no wrong value.
    if (stopped.kernel->is_empty_launch() && failure.verdict.element && !with_poison) return false;
    seen.kernel = stopped.kernel;
    seen.stack = std::move(stopped.stack);
    return true;
  };
  if (!seen.emulated || !seen.stack.empty() || stops(Placement::Watch::kLaunches)) return;
  Placement reordered = failure.placement;
  reordered.other_order = true;
  const Observation other = probe.run(failure.c, reordered, Patience::kModerate).observation;
  const bool same =
      other.ending == seen.ending &&
      std::ranges::equal(other.outputs, seen.outputs, {}, &Output::values, &Output::values);
  if (with_poison || !same) stops(Placement::Watch::kRaces);
}

/// Where the failing call first runs a deleter. Empty if it does not.
Stack find_release(const Trial& failure, Probe& probe) {
  const Placement placement{.front = failure.placement.front, .watch = Placement::Watch::kRelease};
  const Observation seen = probe.run(failure.c, placement, Patience::kModerate).observation;
  return seen.has(Fault::Type::kSignal) && seen.fault.code == SIGTRAP ? seen.stack : Stack();
}

}  // namespace

std::optional<Trial> catch_in_the_act(const Trial& failure, Probe& probe,
                                      Placement::Watch furthest) {
  using enum Placement::Watch;
  // No line is to blame for what was not done.
  if (failure.observation.has(Fault::Type::kUnwritten)) return std::nullopt;
  if (failure.verdict.mismatch == Mismatch::kEvent) return std::nullopt;
  for (const Placement::Watch watch : {kWrites, kReads, kHeapReads}) {
    if (watch != kWrites && (furthest < kReads || !failure.verdict.element)) break;
    for (const bool front : {failure.placement.front, !failure.placement.front}) {
      Trial trial = probe.run(failure.c, {.front = front, .watch = watch}, Patience::kModerate);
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
  // With its gaps as the case has them, a result says more than poison does.
  if (stops || (failure.verdict.element && other.verdict.element && !placement.front)) {
    failure = std::move(other);
  }
  if (!failure.verdict.element) return;
  placement = failure.placement;
  placement.other_poison = !placement.other_poison;
  // A value that changes by itself says nothing of the poison.
  if (!gives_same_value(probe.run(failure.c, placement), failure) &&
      gives_same_value(probe.run(failure.c, failure.placement), failure)) {
    failure.verdict.kind = Kind::kMemory;
  }
}

void locate(Trial& failure, Probe& probe) {
  look_into_kernels(failure, symptom_of(failure).stray, probe);
  const bool has_place = failure.verdict.kind == Kind::kMemory ||
                         failure.observation.has(Fault::Type::kExtraOutput) ||
                         reads_gaps(failure, probe);
  if (has_place && failure.observation.stack.empty()) {
    if (std::optional<Trial> stopped = catch_in_the_act(failure, probe)) {
      const bool other_tensor =
          failure.observation.has(Fault::Type::kStrayAccess) &&
          stopped->observation.has(Fault::Type::kStrayAccess) &&
          stopped->observation.fault.tensor != failure.observation.fault.tensor;
      if (other_tensor) {
        // That stack is of another access, which then stands for the fault.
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
  // Where the harness itself comes upon the released memory, the release is what to look at.
  const Observation& seen = failure.observation;
  const bool is_released = seen.has(Fault::Type::kUseAfterRelease) ||
                           seen.has(Event::kDeletedOther) || seen.deletes_twice();
  if (is_released && own_frames(seen.stack).empty()) {
    if (Stack stack = find_release(failure, probe); !own_frames(stack).empty()) {
      failure.observation.stack = std::move(stack);
    }
  }
}

}  // namespace tensorvet
