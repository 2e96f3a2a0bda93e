#include "run/heap_share.hpp"

#include <algorithm>
#include <bit>

#include "core/cases/stream.hpp"

namespace tensorvet {

void HeapShare::choose(const Case& c, size_t index, Placement& placement) const {
  const size_t stride = std::bit_floor(std::clamp<size_t>(blocks_ * blocks_, 1, kSparsest));
  // The choice shifts from block to block, since a case's index also decides its placement.
  const size_t number = blocks_ * (kBlockCases + 1) + index;
  const auto is_large = [](const Tensor& t) {
    return checked_count(t.shape).value_or(0) >= kLargeElements &&
           storage_size(t) >= kLargeElements;
  };
  placement.guards_heap =
      damaged_ || number % stride == 0 || std::ranges::any_of(c.inputs, is_large);
  // A call that loads a model takes long enough too.
  placement.guards_heap |= c.op->spec().from_examples;
  placement.few_small_blocks = !damaged_ && number % (stride * kWholeOdds) != 0;
}

void HeapShare::blame_earlier_call(Trial& failure, Probe& probe,
                                   const std::function<std::vector<Case>()>& earlier) {
  const Observation& seen = failure.observation;
  if (damaged_ || !failure.c.id.empty() || !seen.has(Fault::Type::kSignal) ||
      std::ranges::count(examined_, seen.stack) != 0) {
    return;
  }
  examined_.push_back(seen.stack);
  probe.refresh();
  if (probe.run(failure.c, failure.placement).failed()) return;
  const std::vector<Case> calls = earlier();
  for (auto c = calls.rbegin(); c != calls.rend(); ++c) {
    // One placement is enough: a write on the unguarded side changes the poison there.
    Trial trial = probe.run(*c, {}, Timeout::kShort);
    if (!trial.observation.misuses_heap_block()) continue;
    failure = std::move(trial);
    damaged_ = true;
    break;
  }
  probe.refresh();
}

}  // namespace tensorvet
