#include <cstdint>

#include "sampler.cuh"

constexpr int kThreads = 64;

__device__ float pixel(const float* plane, Sizes s, float row, float column) {
  const bool inside = row >= 0 && row < s.height && column >= 0 && column < s.width;
  return inside ? __ldg(&plane[int64_t(row) * s.width + int64_t(column)]) : 0;
}

// A block loads the coordinates of its points together, and then each thread takes one point.
__global__ void sample_kernel(const float* x, const float* grid, float* y, Sizes s, bool align) {
  __shared__ float coordinates[2 * kThreads];
  const int64_t first = int64_t(blockIdx.x) * kThreads;
  const int count = min(int64_t(s.batch) * s.points - first, int64_t(kThreads));
  for (int i = threadIdx.x; i < 2 * count; i += kThreads) coordinates[i] = grid[2 * first + i];
  __syncthreads();
  if (threadIdx.x >= count) return;

  const float u = (coordinates[2 * threadIdx.x] * (s.width - align) + (s.width - 1)) / 2;
  const float v = (coordinates[2 * threadIdx.x + 1] * (s.height - align) + (s.height - 1)) / 2;
  const float left = floorf(u), top = floorf(v), a = u - left, b = v - top;
  const int64_t image = (first + threadIdx.x) / s.points, point = (first + threadIdx.x) % s.points;
  for (int64_t c = image * s.channels; c < (image + 1) * s.channels; ++c) {
    const float* plane = x + c * s.height * s.width;
    const float upper = (1 - a) * pixel(plane, s, top, left) + a * pixel(plane, s, top, left + 1);
    const float lower =
        (1 - a) * pixel(plane, s, top + 1, left) + a * pixel(plane, s, top + 1, left + 1);
    y[c * s.points + point] = (1 - b) * upper + b * lower;
  }
}

cudaError_t sample(const float* x, const float* grid, float* y, Sizes sizes, bool align_corners,
                   cudaStream_t stream) {
  const unsigned blocks = (int64_t(sizes.batch) * sizes.points + kThreads - 1) / kThreads;
  if (blocks == 0) return cudaSuccess;
  sample_kernel<<<blocks, kThreads, 0, stream>>>(x, grid, y, sizes, align_corners);
  return cudaGetLastError();
}
