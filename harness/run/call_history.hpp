#pragma once

#include <deque>
#include <functional>
#include <span>

#include "core/cases/case.hpp"

namespace tensorvet {

/// The cases that a job has run, for a failure that depends on earlier calls.
class CallHistory {
 public:
  /// So many of the latest calls are all of interest. Of older ones, only those with the failing
  /// case's operation, attributes and dtypes are, since those pick the plan or session that a
  /// library keeps its state in.
  static constexpr size_t kLatestCalls = 2048;
  static constexpr size_t kOlderCalls = 1024;

  /// Generates a block again. It is empty for cases from files.
  using Source = std::function<std::vector<Case>()>;

  void add(std::vector<Case> block, Source source);
  /// Frees the cases of old blocks. That takes time, so it is best done while the worker is busy.
  void trim();

  /// Up to `most` calls before `failing`, the oldest first. `current` has the cases of its block
  /// that came before it. Only the last `reach` cases that `was_sent` count.
  std::vector<Case> before(const Case& failing, std::span<const Case> current, size_t most,
                           size_t reach, const std::function<bool(const Case&)>& was_sent) const;

 private:
  struct Block {
    std::vector<Case> cases;
    Source source;
  };

  std::deque<Block> latest_;
  std::deque<Source> older_;
};

}  // namespace tensorvet
