// PyTorch's atomic functions. Its own update a narrow element through the whole word around it,
// which may reach past the tensor's end. On a device, its allocator pads each tensor for that.
#pragma once

#if defined(TORCH_STABLE_ONLY) || defined(TORCH_TARGET_VERSION)
#include <torch/headeronly/util/BFloat16.h>
#include <torch/headeronly/util/Half.h>
#else
#include <ATen/NumericUtils.h>
#endif

#include "cuda_bf16.h"
#include "device_atomics.h"

// A maximum or a minimum with a NaN is NaN.
TENSORVET_ATOMIC_IN(gpuAtomicAdd, tensorvet::emulation::sum_of(old, value), TENSORVET_VALUE)
TENSORVET_ATOMIC_IN(gpuAtomicAddNoReturn, tensorvet::emulation::sum_of(old, value), TENSORVET_VALUE)
TENSORVET_ATOMIC_IN(gpuAtomicMul, old* value, TENSORVET_VALUE)
TENSORVET_ATOMIC_IN(gpuAtomicMax, value != value || old < value ? value : old, TENSORVET_VALUE)
TENSORVET_ATOMIC_IN(gpuAtomicMin, value != value || value < old ? value : old, TENSORVET_VALUE)
