#pragma once

#include "common/problem.hpp"
#include "cpu/simd.hpp"

namespace tensorvet::reference {

// The tuned float32 path. Returns false, having written nothing, for a call that it does not suit.
bool sample_tuned(const Problem& problem, const SimdKernels& kernels, int threads);

}  // namespace tensorvet::reference
