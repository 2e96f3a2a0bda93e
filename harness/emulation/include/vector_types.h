/* CUDA's vector types, with their sizes and alignments on a device. */
#pragma once

/* NOLINTBEGIN(bugprone-macro-parentheses, modernize-*): the macros take types, and this is C too.
 */
#ifndef __forceinline__
#define __managed__
#define __grid_constant__
#define __maxnreg__(count)
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
/* These and __shared__ are left for `tensorvet build` to rewrite. */
#ifndef TENSORVET_TRANSLATED
#define __host__
#define __device__
#define __constant__
#define __global__
#define __launch_bounds__(...)
#else
/* Source may test whether they are defined. */
#define __host__ __host__
#define __device__ __device__
#define __global__ __global__
#endif
#endif

#define TENSORVET_VECTORS(name, T)                                                       \
  typedef struct name##1 { T x; }                                                        \
  name##1;                                                                               \
  typedef struct __align__(2 * sizeof(T)) name##2 { T x, y; }                            \
  name##2;                                                                               \
  typedef struct name##3 { T x, y, z; }                                                  \
  name##3;                                                                               \
  typedef struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; } \
  name##4;                                                                               \
  static inline name##1 make_##name##1(T x) {                                            \
    const name##1 v = {x};                                                               \
    return v;                                                                            \
  }                                                                                      \
  static inline name##2 make_##name##2(T x, T y) {                                       \
    const name##2 v = {x, y};                                                            \
    return v;                                                                            \
  }                                                                                      \
  static inline name##3 make_##name##3(T x, T y, T z) {                                  \
    const name##3 v = {x, y, z};                                                         \
    return v;                                                                            \
  }                                                                                      \
  static inline name##4 make_##name##4(T x, T y, T z, T w) {                             \
    const name##4 v = {x, y, z, w};                                                      \
    return v;                                                                            \
  }
TENSORVET_VECTORS(char, signed char)
TENSORVET_VECTORS(uchar, unsigned char)
TENSORVET_VECTORS(short, short)
TENSORVET_VECTORS(ushort, unsigned short)
TENSORVET_VECTORS(int, int)
TENSORVET_VECTORS(uint, unsigned)
TENSORVET_VECTORS(long, long)
TENSORVET_VECTORS(ulong, unsigned long)
TENSORVET_VECTORS(longlong, long long)
TENSORVET_VECTORS(ulonglong, unsigned long long)
TENSORVET_VECTORS(float, float)
TENSORVET_VECTORS(double, double)
#undef TENSORVET_VECTORS
typedef double4 double4_16a;
typedef long4 long4_16a;
typedef ulong4 ulong4_16a;
typedef longlong4 longlong4_16a;
typedef ulonglong4 ulonglong4_16a;

typedef struct dim3 {
  unsigned x, y, z;
#ifdef __cplusplus
  constexpr dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1) : x(vx), y(vy), z(vz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
#endif
} dim3;
/* NOLINTEND(bugprone-macro-parentheses, modernize-*) */
