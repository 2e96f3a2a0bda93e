#pragma once

#include <cuda_runtime.h>

struct Sizes {
  int batch, channels, height, width, points;
};

/// Linear sampling with zero padding. All three arrays are dense, and lie on the device.
cudaError_t sample(const float* x, const float* grid, float* y, Sizes sizes, bool align_corners,
                   cudaStream_t stream);
