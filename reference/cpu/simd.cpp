// Compiles the kernels for each Highway target, and finds those that this machine can run.
//
// Only Highway's headers are used. Its dispatcher lives in a library that distributions ship only
// as a shared one, which every machine that runs the plug-in would then need.
#include "cpu/simd.hpp"

#include <algorithm>
#include <type_traits>
#include <vector>

#define HWY_IS_DEBUG_BUILD 0  // Its assertions call into that library.
#define HWY_DISABLE_PCLMUL_AES
#if defined(__x86_64__) && defined(TENSORVET_INSTRUMENTED)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3 | HWY_AVX3_DL)
#elif defined(__x86_64__)
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL)
#else
// Elsewhere, the compiler's baseline if its vectors have a fixed size.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#define HWY_TARGET_INCLUDE "cpu/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// With sanitizers, unrolled kernels for every target take over a minute to compile.
#ifdef TENSORVET_INSTRUMENTED
#undef HWY_UNROLL
#define HWY_UNROLL(factor)
#endif

#if HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
#include "cpu/simd_lanes.inc"
// Each group builds on those before it.
#include "cpu/simd_points.inc"
//
#include "cpu/simd_windows.inc"
//
#include "cpu/simd_channels.inc"
#include "cpu/simd_direct.inc"
#include "cpu/simd_pack.inc"
#include "cpu/simd_packed.inc"
//
#include "cpu/simd_backward.inc"
#endif

#if HWY_ONCE
namespace tensorvet::reference {
namespace {

#define TENSORVET_KERNELS(name, target)                                         \
  SimdKernels {                                                                 \
    name, target::kConvertsFloat16, target::pack_row, target::sample_packed,    \
        target::sample_direct, target::sample_channels, target::scatter_packed, \
        target::unpack_row, target::gather_packed                               \
  }

std::vector<SimdKernels> find_kernels() {
  std::vector<SimdKernels> found;
#if defined(__x86_64__)
#define TENSORVET_HAS(feature) (__builtin_cpu_supports(feature) != 0)
  __builtin_cpu_init();
#if HWY_TARGETS & HWY_AVX3
  if (TENSORVET_HAS("avx512f") && TENSORVET_HAS("avx512vl") && TENSORVET_HAS("avx512dq") &&
      TENSORVET_HAS("avx512bw")) {
    found.push_back(TENSORVET_KERNELS("avx512", N_AVX3));
  }
#endif
#if HWY_TARGETS & HWY_AVX2
  if (TENSORVET_HAS("avx2") && TENSORVET_HAS("fma") && TENSORVET_HAS("bmi2")) {
    found.push_back(TENSORVET_KERNELS("avx2", N_AVX2));
  }
#endif
#if HWY_TARGETS & HWY_SSE4
  if (TENSORVET_HAS("sse4.2")) found.push_back(TENSORVET_KERNELS("sse4", N_SSE4));
#endif
#elif HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128
  found.push_back(TENSORVET_KERNELS("baseline", HWY_NAMESPACE));
#endif
  return found;
}

}  // namespace

std::span<const SimdKernels> simd_kernels() {
  static const std::vector<SimdKernels> kernels = find_kernels();
  return kernels;
}

}  // namespace tensorvet::reference
#endif
