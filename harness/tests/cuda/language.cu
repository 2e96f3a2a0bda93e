// The CUDA language and runtime, with the values that a device gives. Each call of this plug-in
// runs every check, and fails with the line of the first that does not hold. It builds with nvcc
// too.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <device_launch_parameters.h>
#include <math_constants.h>

#include <climits>
#include <tensorvet/plugin.hpp>

__device__ int failed_line;
#define CHECK(...)                                            \
  do {                                                        \
    if (!(__VA_ARGS__)) atomicCAS(&failed_line, 0, __LINE__); \
  } while (0)
#define REQUIRE(...)                    \
  do {                                  \
    if (!(__VA_ARGS__)) throw __LINE__; \
  } while (0)

namespace spellings {

struct Pair {
  int a, b;
};

template <class T, int kStep = 1>
__global__ void add(T* sum, T value) {
  atomicAdd(sum, value * kStep);
}
__global__ void overloaded(int* sum) { atomicAdd(sum, 1); }
__global__ void overloaded(int* sum, Pair pair) { atomicAdd(sum, pair.a); }
extern "C" __global__ void converting(int* sum, const int* none, Pair pair, long long last = 1) {
  atomicAdd(sum, pair.b + (none == nullptr) + int(last++));
}
template <class Body>
__global__ void each(Body body) {
  body();
}
struct Increment {
  int* sum;
  __device__ __noinline__ void operator()() const { atomicAdd(sum, 1); }
};

template <class T>
void run(T* sum) {
  int once = 0;
  add<<<2, 3>>>(sum, ++once);
  add<T, 2><<<dim3(1, 2), dim3(1, 1, 2)>>>(sum, 1);
  overloaded<<<1, 1>>>(sum);
  if (once > 0) overloaded<<<1, 2>>>(sum, Pair{5, 0});
  converting<<<1, 2>>>(sum, NULL, {0, 1}, 2.5);
  converting<<<1, 1>>>(sum, nullptr, Pair{});
  each<<<1, 4>>>(Increment{sum});
  void (*table[])(int*, int) = {add<int, 1>, add<int, 3>};
  [&] { table[once]<<<1, 1>>>(sum, 1); }();
  void* arguments[] = {&sum, &once};
  REQUIRE(cudaLaunchKernel((const void*)add<int, 8>, 1, 1, arguments) == cudaSuccess);
}
constexpr int kTotal = 6 + 8 + 1 + 10 + 8 + 2 + 4 + 3 + 8;

}  // namespace spellings

__shared__ int outside_any_function[2];
__constant__ float weights[4] = {1, 2, 3, 4};

template <class T>
__device__ T* scratch() {
  extern __shared__ unsigned char bytes[];
  return reinterpret_cast<T*>(bytes);
}

__global__ void __launch_bounds__(48, 2) share() {
  __shared__ volatile int square[6][8], *pointer;
  __shared__ union {
    float real;
    int whole;
  } both;
  __shared__ alignas(16) spellings::Pair pairs[3];
  const int own = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const auto write = [=] { square[own / 8][own % 8] = own + blockIdx.y; };
  write();
  scratch<int>()[own] = -own;
  if (own == 47)
    both.real = 1, pairs[2] = {3, 4}, outside_any_function[1] = 9, pointer = &square[1][0];
  CHECK(__syncthreads_count(own % 3 == 0) == 16);
  CHECK(square[(47 - own) / 8][(47 - own) % 8] == 47 - own + blockIdx.y &&
        *pointer == 8 + blockIdx.y);
  CHECK(scratch<int>()[own ^ 1] == -(own ^ 1) && sizeof square == 192);
  CHECK(both.whole == 0x3F800000 && pairs[2].b == 4 && outside_any_function[1] == 9);
  CHECK(__syncthreads_and(own < 48) && !__syncthreads_and(own) && __syncthreads_or(own == 7));
  CHECK(weights[1] == 2 && weights[2] == 30);
}

__global__ void warps(int* lock) {
  const unsigned lane = threadIdx.x % warpSize, all = threadIdx.x < 32 ? ~0U : 0xFF;
  CHECK(__shfl_sync(all, lane, 3) == 3);
  CHECK(__shfl_sync(all, 0.5 * lane, -1, 4) == 0.5 * (lane | 3));
  CHECK(__shfl_up_sync(all, lane, 2, 8) == (lane % 8 < 2 ? lane : lane - 2));
  CHECK(__shfl_down_sync(all, lane, 3, 8) == (lane % 8 > 4 ? lane : lane + 3));
  CHECK(__shfl_xor_sync(all, int64_t{lane} << 40, 5) == int64_t{lane ^ 5} << 40);
  CHECK(__ballot_sync(all, lane % 2) == (all & 0xAAAAAAAA));
  CHECK(__any_sync(all, lane == 7) && !__all_sync(all, lane) && __all_sync(all, 2));
  CHECK(__match_any_sync(all, lane / 4) == 0xFU << lane / 4 * 4);
  const unsigned half = all & (lane % 2 ? 0xAAAAAAAA : 0x55555555);
  CHECK(__shfl_xor_sync(half, lane, 2) == (lane ^ 2));
  if (lane < 5) CHECK((__activemask() & ~31U) == 0);
  __syncwarp(all);
  __shared__ volatile int flag;
  if (threadIdx.x == 0) flag = 0;
  __syncthreads();
  if (threadIdx.x == 39) flag = 1;
  while (flag == 0) {
  }
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  static_cast<volatile int*>(lock)[1] = static_cast<volatile int*>(lock)[1] + 1;
  __threadfence();
  atomicExch(lock, 0);
}

/// `one` is 1 and `zero` is 0, which no compiler knows.
__global__ void numbers(float one, int zero) {
  const float nan = CUDART_NAN_F * one;
  CHECK(int(1e20f * one) == INT_MAX && int(-1e20f * one) == INT_MIN && int(nan) == 0);
  CHECK(unsigned(-3 * one) == 0 && (long long)(1e30 * one) == LLONG_MAX &&
        lrintf(1e30f * one) == LONG_MAX);
  CHECK(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-0.5f * one) == -1 &&
        __float2uint_ru(1e10f * one) == UINT_MAX);
  CHECK(__double2ll_rz(nan) == LLONG_MIN && __int2float_rz(16777219 + zero) == 16777218);
  CHECK(__fadd_ru(one, 1e-9f) > 1 && __fadd_rd(one, 1e-9f) == 1 && __fmul_rn(one, 3) == 3);
  CHECK(min(nan, one) == 1 && max(one, nan) == 1 && min(-1, 2U) == 2 && abs(-1.5f * one) == 1.5f);
  CHECK(__saturatef(nan) == 0 && fabsf(__expf(one) - 2.718282f) < 1e-5 &&
        fabsf(rsqrtf(4 * one) - 0.5f) < 1e-5);
  CHECK(__popc(7 + zero) == 3 && __clz(zero) == 32 && __ffs(8) == 4 &&
        __brev(1 + zero) == 1U << 31);
  CHECK(__umulhi(1U << 31, 6 + zero) == 3 && __mul24(-2, 3 + zero) == -6 &&
        __float_as_int(one) == 0x3F800000);
  [[maybe_unused]] volatile long long unused =
      7 / zero + 7LL % (long long)zero + (INT_MIN + zero) / (zero - 1);

  const half third = __float2half(one / 3);
  CHECK(__half_as_ushort(third) == 0x3555 && __half_as_ushort(__float2half_ru(one / 3)) == 0x3556);
  CHECK(__half2float(__float2half(2049 * one)) == 2048 && __hisinf(__float2half(65520 * one)) == 1);
  CHECK(__half2float(__float2half_rz(1e6f * one)) == 65504 && float(half(6e-8f * one)) == 0x1p-24f);
  CHECK(__half2int_rn(hfloor(third + third + half(2))) == 2 &&
        __hlt(third, __hneg(-third) * half(2)));
  const half2 pair = __hfma2(__floats2half2_rn(one, 2), __float2half2_rn(3), __half2half2(half(1)));
  CHECK(__low2float(pair) == 4 && __half22float2(pair).y == 7);
  CHECK(__bfloat162float(__float2bfloat16(257 * one)) == 256 &&
        float(nv_bfloat16(3e38f * one)) > 2.9e38f);
  CHECK(sizeof(float3) == 12 && alignof(float4) == 16 && alignof(int2) == 8 && alignof(half2) == 4);

  __shared__ unsigned counter;
  __shared__ half sum;
  counter = 2, sum = third;
  CHECK(atomicInc(&counter, 2) == 2 && atomicDec(&counter, 5) == 0 && atomicMax(&counter, 9U) == 5);
  CHECK(atomicAdd(&sum, third) == third && sum == third * half(2));
}

static cudaError_t error_of(dim3 grid, dim3 block, size_t bytes = 0) {
  spellings::converting<<<grid, block, bytes>>>(nullptr, nullptr, {});
  return cudaGetLastError();
}

static void check_all() {
  int* memory = nullptr;
  int seen[3] = {};
  REQUIRE(cudaMalloc(&memory, sizeof seen) == cudaSuccess && uintptr_t(memory) % 256 == 0);
  cudaMemset(memory, 0, sizeof seen);
  spellings::run(memory + 2);
  const float thirty = 30;
  REQUIRE(cudaMemcpyToSymbol(weights, &thirty, sizeof thirty, 8) == cudaSuccess);
  share<<<dim3(1, 3), dim3(4, 3, 4), 48 * sizeof(int)>>>();
  warps<<<2, 40>>>(memory);
  numbers<<<1, 1>>>(1, 0);
  REQUIRE(cudaMemcpy(seen, memory, sizeof seen, cudaMemcpyDeviceToHost) == cudaSuccess);
  REQUIRE(seen[1] == 80 && seen[2] == spellings::kTotal && cudaGetLastError() == cudaSuccess);

  REQUIRE(error_of(0, 1) != cudaSuccess && error_of(1, dim3(32, 33)) != cudaSuccess);
  REQUIRE(error_of(dim3(1, 65536), 1) != cudaSuccess &&
          error_of(dim3(1, 1, 65536), 1) != cudaSuccess);
  REQUIRE(error_of(1, dim3(1, 1, 65)) != cudaSuccess && error_of(1, 1, 49153) != cudaSuccess);
  REQUIRE(cudaMemcpyToSymbol(weights, &thirty, sizeof thirty, 16) == cudaErrorInvalidValue);
  REQUIRE(cudaPeekAtLastError() != cudaSuccess && cudaGetLastError() != cudaSuccess &&
          cudaGetLastError() == cudaSuccess);
  REQUIRE(cudaFree(memory) == cudaSuccess);
  int line = 0;
  REQUIRE(cudaMemcpyFromSymbol(&line, failed_line, sizeof line) == cudaSuccess);
  if (line != 0) throw line;
}

TENSORVET_PLUGIN("language", plugin) {
  using namespace tensorvet::plugin;
  plugin.device(kDLCUDA);
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) throw Unsupported("no GPU");
  plugin.supports("is_contiguous", {{"answer", "yes"}});
  plugin.operation("is_contiguous", [](const Call& call) {
    try {
      check_all();
    } catch (int line) {
      throw Rejected("the check in line " + std::to_string(line) + " does not hold");
    }
    cudaMemset(call.output({kDLBool, 8, 1}, {}).data, 1, 1);
  });
}
