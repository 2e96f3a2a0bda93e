// The CUDA reference, compiled for the host. It has no <<<>>> and no shared memory, so it needs the
// emulation's headers alone, and no translation.
#define __CUDACC__
#include <cuda_runtime.h>

#include "cuda/operations.cu"
