// The CUDA reference, compiled for the host. See emulated_runtime.hpp.
#include "cuda/operations.cu"  // NOLINT(bugprone-suspicious-include)
