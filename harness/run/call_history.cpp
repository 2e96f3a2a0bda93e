#include "run/call_history.hpp"

#include <algorithm>

#include "core/cases/stream.hpp"

namespace tensorvet {
namespace {

/// Generating so many again takes about a second.
constexpr size_t kOlderBlocks = 1024;

bool may_share_state(const Case& a, const Case& b) {
  return a.op == b.op && a.attributes == b.attributes &&
         std::ranges::equal(a.inputs, b.inputs, {}, &Tensor::dtype, &Tensor::dtype);
}

}  // namespace

void CallHistory::add(std::vector<Case> block, Source source) {
  trim();
  latest_.push_back({std::move(block), std::move(source)});
}

void CallHistory::trim() {
  if (latest_.size() <= kLatestCalls / kBlockCases) return;
  if (latest_.front().source) older_.push_back(std::move(latest_.front().source));
  latest_.pop_front();
  if (older_.size() > kOlderBlocks) older_.pop_front();
}

std::vector<Case> CallHistory::before(const Case& failing, std::span<const Case> current,
                                      size_t most, size_t reach,
                                      const std::function<bool(const Case&)>& was_sent) const {
  most = std::min(most, kLatestCalls + kOlderCalls);
  std::vector<Case> calls;
  size_t seen = 0;
  const auto goes_on = [&] { return calls.size() < most && seen < reach; };
  const auto take = [&](std::span<const Case> block) {
    for (auto c = block.rbegin(); c != block.rend() && goes_on(); ++c) {
      if (!was_sent(*c)) continue;
      if (++seen <= kLatestCalls || may_share_state(*c, failing)) calls.push_back(c->bare());
    }
  };
  take(current);
  for (auto block = latest_.rbegin(); block != latest_.rend(); ++block) take(block->cases);
  for (auto source = older_.rbegin(); source != older_.rend() && goes_on(); ++source) {
    take((*source)());
  }
  std::ranges::reverse(calls);
  return calls;
}

}  // namespace tensorvet
