#include "exec/device/hazards.hpp"

#include "emulation/kernel_report.hpp"

namespace tensorvet {

void find_kernel_hazard(Trial& failure, Probe& probe) {
  Observation& seen = failure.observation;
  const bool reads_poison = failure.verdict.element && failure.verdict.kind == Kind::kMemory;
  const auto stops = [&](Placement::Watch watch) {
    Placement placement = failure.placement;
    placement.watch = watch;
    Observation stopped = probe.run(failure.c, placement, Timeout::kMedium).observation;
    if (!stopped.kernel || !stopped.kernel->explains()) return false;
    // A launch with no work to do can leave an error behind, but cannot cause a wrong value.
    const bool is_empty = stopped.kernel->is_empty_launch();
    if (is_empty && failure.verdict.element && !reads_poison) return false;
    const bool is_launch = stopped.kernel->event == KernelReport::Event::kRefusedLaunch;
    seen.hazard = is_empty    ? Hazard::kEmptyLaunch
                  : is_launch ? Hazard::kRefusedLaunch
                              : Hazard::kRace;
    seen.kernel = stopped.kernel;
    seen.stack = std::move(stopped.stack);
    return true;
  };
  if (!seen.stack.empty() || stops(Placement::Watch::kLaunches)) return;
  // The failing call may have run its threads shuffled, so both fixed orders are tried.
  const auto differs_in_other_order = [&](bool front) {
    Placement reordered = failure.placement;
    reordered.front = front;
    reordered.other_order = true;
    const Observation other = probe.run(failure.c, reordered, Timeout::kMedium).observation;
    return other.ending != seen.ending ||
           !std::ranges::equal(other.outputs, seen.outputs, {}, &Output::values, &Output::values);
  };
  if (reads_poison || differs_in_other_order(false) || differs_in_other_order(true)) {
    stops(Placement::Watch::kRaces);
  }
}

}  // namespace tensorvet
