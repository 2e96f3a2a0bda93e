#include "exec/memory/memory_bound.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>

#include "exec/memory/guarded.hpp"
#include "exec/memory/interposed.h"

#pragma weak tensorvet_heap_hooks

namespace tensorvet {
namespace {

std::atomic<bool>* bound_reached = nullptr;

/// What RLIMIT_DATA limits: private memory that can be written. Guards are no part of it.
uint64_t data_bytes() {
  constexpr int kDataField = 6;
  std::ifstream file("/proc/self/statm");
  uint64_t pages = 0;
  for (int i = 0; i < kDataField; ++i) file >> pages;
  return pages * page_size();
}

}  // namespace

MemoryBound::MemoryBound(std::atomic<bool>& reached) { bound_reached = &reached; }

void MemoryBound::turn(bool on) {
  rlimit limit{};
  if (on == old_limit_.has_value() || getrlimit(RLIMIT_DATA, &limit) != 0) return;
  if (on) {
    base_ = data_bytes();
    old_limit_ = limit.rlim_cur;
    limit.rlim_cur = std::min<uint64_t>(limit.rlim_cur, base_ + kHeadroomBytes);
  } else {
    limit.rlim_cur = *old_limit_;
    old_limit_.reset();
  }
  setrlimit(RLIMIT_DATA, &limit);
  if (TensorvetHeapHooks* const hooks = tensorvet_heap_hooks ? tensorvet_heap_hooks() : nullptr) {
    hooks->on_failure = on ? +[] { *bound_reached = true; } : nullptr;
  }
}

bool MemoryBound::is_crowded() const {
  return old_limit_ && data_bytes() > base_ + kHeadroomBytes / 4;
}

}  // namespace tensorvet
