// The two paths of the backward pass, for a problem that is not empty. In both, one thread adds all
// the terms of a sum, in an order that the problem alone decides.
#pragma once

#include "cpu/simd.hpp"

namespace tensorvet::reference {

Status backward_general(Gradients gradients, int threads);

// False, with nothing written, for a problem that it does not suit.
bool backward_tuned(const Gradients& gradients, const SimdKernels& kernels, int threads);

}  // namespace tensorvet::reference
