#pragma once

#include <tensorvet/reference/grid_sample.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "common/axis.hpp"
#include "common/problem.hpp"

namespace tensorvet::reference {

inline int taps_per_point(const Problem& problem) {
  int taps = 1;
  for (int axis = 0; axis < problem.rank; ++axis) taps *= taps_per_axis(problem.attributes.mode);
  return taps;
}

// A small call never enters the OpenMP runtime, so it starts no thread.
inline int thread_count([[maybe_unused]] const Problem& problem,
                        [[maybe_unused]] const CpuOptions& options) {
#ifdef _OPENMP
  const int64_t elements = problem.batch * problem.channels * problem.points;
  if (elements >= options.parallel_threshold / taps_per_point(problem)) {
    return options.threads > 0 ? options.threads : omp_get_max_threads();
  }
#endif
  return 1;
}

// Runs body(task, thread) for every task, with thread < threads. `body` must not throw.
template <typename Body>
void parallel_for(int64_t tasks, [[maybe_unused]] int threads, const Body& body) {
#ifdef _OPENMP
  if (threads > 1 && tasks > 1) {
    // Neighbouring tasks stay on one thread, and a thread that is held up leaves its share.
    const int64_t chunk = std::max<int64_t>(1, tasks / (int64_t{8} * threads));
#pragma omp parallel for num_threads(threads) schedule(dynamic, chunk)
    for (int64_t task = 0; task < tasks; ++task) body(task, omp_get_thread_num());
    return;
  }
#endif
  for (int64_t task = 0; task < tasks; ++task) body(task, 0);
}

}  // namespace tensorvet::reference
