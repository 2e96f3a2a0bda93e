#pragma once

#include "common/problem.hpp"
#include "cpu/simd.hpp"

namespace tensorvet::reference {

// For a path that can_take() the call. Returns false, having written nothing, if memory is short.
bool sample_tuned(const Problem& problem, const SimdKernels& kernels, CpuPath path, int threads);

}  // namespace tensorvet::reference
