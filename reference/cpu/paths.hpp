// Which tuned path takes a call.
#pragma once

#include <optional>

#include "cpu/simd.hpp"

namespace tensorvet::reference {

bool can_take(CpuPath path, const Problem& problem, const SimdKernels& kernels);
// The path that should be fastest, or none if no tuned path can take the call.
std::optional<CpuPath> cheapest_path(const Problem& problem, const SimdKernels& kernels);

}  // namespace tensorvet::reference
