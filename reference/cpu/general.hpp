#pragma once

#include "common/problem.hpp"

namespace tensorvet::reference {

// The plain path: every dtype, rank and stride, in double precision with 64-bit indices.
void sample_general(const Problem& problem, int threads);

}  // namespace tensorvet::reference
