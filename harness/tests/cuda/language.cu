// The CUDA language and runtime, with the values that a device gives. Each call of this plug-in
// runs every check, and fails with the line of the first that does not hold. It builds with nvcc
// too.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cublas_v2.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <device_launch_parameters.h>
#include <math_constants.h>

#include <climits>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/functional>
#include <cuda/std/limits>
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
  [[maybe_unused]] volatile long long unused = 7 / zero + 7LL % (long long)zero;
  CHECK((signed char)(300 * one) == 44 && (unsigned char)(-3 * one) == 0 &&
        short(1e10f * one) == -1 && (unsigned short)(65537.0 * one) == 1);
  const volatile double unknown_nan = nan;
  CHECK(int(unknown_nan) == INT_MIN && (long long)float(unknown_nan) == LLONG_MIN);
  const volatile long long shifted[] = {(1U << (32 + zero)) - 1, -8 >> (33 + zero),
                                        8LL << (64 + zero)};
  CHECK(shifted[0] == ~0U && shifted[1] == -1 && shifted[2] == 0);
  CHECK(__byte_perm(0x33221100 + zero, 0x77665544, 0x7250) == 0x77225500 &&
        __funnelshift_l(1U << 31, 1 + zero, 33) == 3 && __fns(0b101100 + zero, 0, 2) == 3);
  CHECK(__dp4a(0x01FF0203 + zero, 0x01020304, 5) == 22 &&
        __vaddus4(0xFF01 + zero, 0x0202) == 0xFF03 &&
        __vcmpgts2(0x0001FFFF + zero, 0) == 0xFFFF0000 && __vsadu4(0x0501 + zero, 0x0204) == 6);
  CHECK(fabsf(erfinvf(erff(0.75f * one)) - 0.75f) < 1e-5 &&
        fabs(normcdfinv(normcdf(-3.0 * one)) + 3) < 1e-9 && fabsf(rcbrtf(8 * one) - 0.5f) < 1e-6);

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
  half counted = 1;
  CHECK(counted++ == half(1) && ++counted == half(3) && pair == pair && !(pair != pair));
  CHECK(
      __hfma_relu(counted, half(-1), third) == half(0) && __hisnan(__hmax_nan(third, half(nan))) &&
      __hgt2_mask(pair, __float2half2_rn(5)) == 0xFFFF0000 && (signed char)half(300 * one) == 127);
  CHECK(sizeof(float3) == 12 && alignof(float4) == 16 && alignof(int2) == 8 && alignof(half2) == 4);

  __shared__ unsigned counter;
  __shared__ half sum;
  __shared__ int wrapping;
  counter = 2, sum = third, wrapping = INT_MAX;
  CHECK(atomicAdd(&wrapping, 1) == INT_MAX && atomicSub(&wrapping, 1) == INT_MIN);
  CHECK(atomicInc(&counter, 2) == 2 && atomicDec(&counter, 5) == 0 && atomicMax(&counter, 9U) == 5);
  CHECK(atomicAdd(&sum, third) == third && sum == third * half(2));
}

/// Never called, so its PTX does no harm.
inline __device__ unsigned lane_by_ptx() {
  unsigned lane;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

__global__ void groups() {
  namespace cg = cooperative_groups;
  const cg::thread_block block = cg::this_thread_block();
  const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
  const int own = block.thread_rank(), rank = tile.thread_rank();
  CHECK(block.size() == 64 && rank == own % 8 && tile.meta_group_rank() == own / 8);
  CHECK(cg::this_grid().thread_rank() == blockIdx.x * 64 + own);
  CHECK(tile.shfl(own, 2) == own - rank + 2 && tile.shfl_xor(own, 1) == (own ^ 1));
  CHECK(tile.shfl_down(make_float3(0, 0, own), 3).z == (rank < 5 ? own + 3 : own));
  CHECK(tile.ballot(rank % 2) == 0xAA && tile.any(rank == 7) && !tile.all(rank));
  CHECK(cg::reduce(tile, own, cg::greater<int>()) == (own | 7));
  CHECK(cg::exclusive_scan(tile, 2) == 2 * rank);
  CHECK(cg::tiled_partition<2>(tile).shfl(own, 1) == (own | 1));
  const cg::coalesced_group odd = cg::binary_partition(tile, own % 2 != 0);
  CHECK(odd.size() == 4 && odd.thread_rank() == rank / 2);

  using Reduce = cub::BlockReduce<int, 16, cub::BLOCK_REDUCE_WARP_REDUCTIONS, 4>;
  using Scan = cub::BlockScan<int, 16, cub::BLOCK_SCAN_RAKING, 4>;
  __shared__ typename Reduce::TempStorage for_sums;
  __shared__ typename Scan::TempStorage for_scan;
  __shared__ cub::WarpReduce<float>::TempStorage for_warps[2];
  const int sum = Reduce(for_sums).Sum(own);
  block.sync();
  const int most = Reduce(for_sums).Reduce(own, cuda::maximum<>(), 40);
  const float of_warp = cub::WarpReduce<float>(for_warps[own / 32]).Sum(0.5f);
  CHECK(own != 0 || (sum == 2016 && most == 39 && of_warp == 16));
  int before, total;
  Scan(for_scan).ExclusiveSum(own, before, total);
  CHECK(before == own * (own - 1) / 2 && total == 2016 &&
        total < cuda::std::numeric_limits<int>::max());
  if (own >= 5) return;
  CHECK(__syncthreads_count(1) == 5);
}

template <bool kUsed>
__global__ void __launch_bounds__(96) roomy(int* sum) {
  __shared__ volatile int large[8192];
  if (!kUsed) return;
  large[threadIdx.x] = 1;
  atomicAdd(sum, large[threadIdx.x]);
}

__global__ void append(int* digits, int digit) {
  register const int before = *digits;
#pragma unroll
  *digits = before * 10 + digit;
}

static void check_limits(int* memory) {
  cudaFuncAttributes used, unused;
  REQUIRE(cudaFuncGetAttributes(&used, roomy<true>) == cudaSuccess);
  REQUIRE(cudaFuncGetAttributes(&unused, roomy<false>) == cudaSuccess);
  REQUIRE(used.sharedSizeBytes == 32768 && unused.sharedSizeBytes == 0);
  int blocks = 0, threads = 0;
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, roomy<true>);
  REQUIRE(used.maxThreadsPerBlock == 96 && threads == 96 && blocks > 0);
  roomy<true><<<1, 1, 16384>>>(memory);
  roomy<false><<<1, 1, 49152>>>(memory);
  REQUIRE(cudaGetLastError() == cudaSuccess);
  roomy<true><<<1, 1, 16388>>>(memory);
  REQUIRE(cudaGetLastError() != cudaSuccess);
}

/// Each of these waits is enough, in whichever order the streams run.
static void check_streams(int* digits) {
  cudaStream_t blocking, free;
  cudaEvent_t event;
  int* pinned;
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&free, cudaStreamNonBlocking);
  cudaEventCreate(&event);
  cudaMallocHost(&pinned, sizeof(int));
  int pageable = 1;
  cudaMemcpyAsync(digits, &pageable, sizeof pageable, cudaMemcpyHostToDevice, blocking);
  pageable = 0;
  append<<<1, 1>>>(digits, 2);
  append<<<1, 1, 0, blocking>>>(digits, 3);
  cudaEventRecord(event, blocking);
  cudaStreamWaitEvent(free, event);
  append<<<1, 1, 0, free>>>(digits, 4);
  cudaMemcpyAsync(pinned, digits, sizeof(int), cudaMemcpyDeviceToHost, free);
  cudaLaunchHostFunc(free, [](void* data) { *static_cast<int*>(data) += 5; }, pinned);
  while (cudaStreamQuery(free) == cudaErrorNotReady) {
  }
  REQUIRE(*pinned == 1239);
  append<<<1, 1, 0, free>>>(pinned, 6);
  cudaStreamDestroy(free);
  while (*static_cast<volatile int*>(pinned) != 12396) {
  }
  cudaFreeHost(pinned);
  cudaEventDestroy(event);
  cudaStreamDestroy(blocking);
  REQUIRE(cudaGetLastError() == cudaSuccess);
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
  groups<<<2, dim3(16, 4)>>>();
  REQUIRE(cudaMemcpy(seen, memory, sizeof seen, cudaMemcpyDeviceToHost) == cudaSuccess);
  REQUIRE(seen[1] == 80 && seen[2] == spellings::kTotal && cudaGetLastError() == cudaSuccess);

  REQUIRE(error_of(0, 1) != cudaSuccess && error_of(1, dim3(32, 33)) != cudaSuccess);
  REQUIRE(error_of(dim3(1, 65536), 1) != cudaSuccess &&
          error_of(dim3(1, 1, 65536), 1) != cudaSuccess);
  REQUIRE(error_of(1, dim3(1, 1, 65)) != cudaSuccess && error_of(1, 1, 49153) != cudaSuccess);
  REQUIRE(cudaMemcpyToSymbol(weights, &thirty, sizeof thirty, 16) == cudaErrorInvalidValue);
  REQUIRE(cudaPeekAtLastError() != cudaSuccess && cudaGetLastError() != cudaSuccess &&
          cudaGetLastError() == cudaSuccess);
  check_limits(memory);
  check_streams(memory);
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
