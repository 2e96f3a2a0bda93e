#pragma once

#include <mutex>

#include "core/cases/stream.hpp"

namespace tensorvet {

/// Deals a stream's blocks out to the jobs of a run.
///
/// A plug-in does not say which operations it has. So one that has answered no case yet gets only a
/// few, until it does answer. That is reviewed each time the number of blocks has doubled, when all
/// earlier blocks are finished, so that the cases are the same for any number of jobs.
class Feed {
 public:
  using HasAnswered = std::function<bool(const Operation*)>;

  Feed(Stream stream, Operations operations, std::optional<int64_t> cases, HasAnswered answered);

  /// The next block. It is empty at the end, and while a review waits for other blocks.
  std::vector<Case> take();
  /// To be called once for each block, after its verdicts are entered.
  void finish();
  bool exhausted() const;

 private:
  int64_t cases_left() const { return cases_ - static_cast<int64_t>(taken_ * kBlockCases); }

  const Stream stream_;
  const int64_t cases_;
  const HasAnswered answered_;

  mutable std::mutex mutex_;
  std::vector<const Operation*> silent_;
  uint64_t taken_ = 0;
  uint64_t finished_ = 0;
  uint64_t next_review_ = 1;
};

}  // namespace tensorvet
