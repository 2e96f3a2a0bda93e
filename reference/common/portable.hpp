// What lets one header serve the host compiler and nvcc.
#pragma once

#ifdef __CUDACC__
#define TENSORVET_PORTABLE __host__ __device__ __forceinline__
#else
#define TENSORVET_PORTABLE inline
#endif

#ifdef __CUDA_ARCH__
#define TENSORVET_UNROLL _Pragma("unroll")
#define TENSORVET_NO_UNROLL _Pragma("unroll 1")
#else
#define TENSORVET_UNROLL
#define TENSORVET_NO_UNROLL
#endif

namespace tensorvet::reference {

// std::min and std::max are not device functions. Both of these give `b` when `a` is NaN.
template <typename T>
TENSORVET_PORTABLE T smaller(T a, T b) {
  return a < b ? a : b;
}

template <typename T>
TENSORVET_PORTABLE T larger(T a, T b) {
  return a > b ? a : b;
}

// For a >= 0 and b > 0. Unlike (a + b - 1) / b, it cannot overflow.
template <typename T>
TENSORVET_PORTABLE T divide_up(T a, T b) {
  return a / b + (a % b != 0 ? 1 : 0);
}

}  // namespace tensorvet::reference
