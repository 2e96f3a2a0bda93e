#include "run/feed.hpp"

#include <algorithm>

namespace tensorvet {

Feed::Feed(Stream stream, Operations operations, std::optional<int64_t> cases, HasAnswered answered)
    : stream_(std::move(stream)),
      cases_(cases.value_or(INT64_MAX)),
      answered_(std::move(answered)) {
  if (operations.size() > 1) silent_.assign(operations.begin(), operations.end());
}

std::vector<Case> Feed::take() {
  std::unique_lock lock(mutex_);
  const int64_t size = std::min<int64_t>(cases_left(), kBlockCases);
  if (size <= 0) return {};
  if (!silent_.empty() && taken_ == next_review_) {
    if (finished_ < taken_) return {};
    std::erase_if(silent_, answered_);
    next_review_ *= 2;
  }
  // In the first block all are silent, and so keep their shares.
  const std::vector<const Operation*> rare = silent_;
  const uint64_t index = taken_++;
  lock.unlock();
  std::vector<Case> block = stream_.block(index, rare);
  block.resize(static_cast<size_t>(size));
  return block;
}

void Feed::finish() {
  const std::lock_guard lock(mutex_);
  ++finished_;
}

bool Feed::exhausted() const {
  const std::lock_guard lock(mutex_);
  return cases_left() <= 0;
}

}  // namespace tensorvet
