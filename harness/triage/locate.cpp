#include "triage/locate.hpp"

#include <csignal>

#include "triage/cause.hpp"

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
  return symptom_of(stopped).is_bad_address() && (seen.fault.access != other_access || same_place);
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

Stack find_release(const Trial& failure, Probe& probe) {
  const Placement placement{.front = failure.placement.front, .watch = Placement::Watch::kRelease};
  const Observation seen = probe.run(failure.c, placement, Patience::kModerate).observation;
  return seen.has(Fault::Type::kSignal) && seen.fault.code == SIGTRAP ? seen.stack : Stack();
}

}  // namespace tensorvet
