// to_dlpack for arrays that a stream of the library's own fills. The option `way` says how it
// orders that before the consumer's stream, and how it labels the memory.
#include <cuda_runtime.h>
#include <tensorvet/plugin.hpp>

#include <string>
#include <vector>

namespace {

using namespace tensorvet::plugin;

std::string way;

struct Export {
  std::vector<int64_t> shape;
  DLManagedTensor managed;
};

__global__ void copy_kernel(const float* from, float* to, int64_t count, int64_t stride) {
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i * stride];
}

void order_before(cudaStream_t consumer, cudaStream_t own) {
  if (way == "synchronizes") cudaStreamSynchronize(own);
  if (way == "synchronizes" || way == "never-waits") return;
  cudaEvent_t filled = nullptr;
  cudaEventCreateWithFlags(&filled, cudaEventDisableTiming);
  cudaEventRecord(filled, way == "waits-backwards" ? consumer : own);
  cudaStreamWaitEvent(way == "waits-backwards"       ? own
                      : way == "assumes-the-default" ? cudaStreamLegacy
                                                     : consumer,
                      filled, 0);
  cudaEventDestroy(filled);
}

void export_array(const Call& call) {
  static const cudaStream_t own = [] {
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
  }();
  const DLTensor& in = call.input(0);
  const DLDevice wanted = call.request().device;
  const bool is_managed = way.rfind("managed", 0) == 0;
  const bool to_host = is_managed && wanted.device_type == kDLCPU;
  if ((wanted.device_type != kDLCUDA && !to_host) || wanted.device_id != 0) {
    throw Rejected("it stays on its device");
  }
  const int64_t count = in.shape[0];
  float* values = nullptr;
  const size_t bytes = static_cast<size_t>(count + 1) * sizeof(float);
  is_managed ? cudaMallocManaged(&values, bytes) : cudaMalloc(&values, bytes);
  copy_kernel<<<1, 32, 0, own>>>(data<float>(in), values, count, in.strides ? in.strides[0] : 1);
  order_before(static_cast<cudaStream_t>(call.raw().stream), own);
  if (to_host && way != "managed-and-not-ready") cudaStreamSynchronize(own);

  const DLDevice label{to_host      ? kDLCPU
                       : is_managed ? kDLCUDAManaged
                                    : kDLCUDA,
                       way == "on-device-1"};
  auto* const held = new Export{{count}, {}};
  held->managed = {{values, label, 1, in.dtype, held->shape.data(), nullptr, 0},
                   held,
                   [](DLManagedTensor* self) {
                     cudaFree(self->dl_tensor.data);
                     delete static_cast<Export*>(self->manager_ctx);
                   }};
  call.hand_over(&held->managed);
}

}  // namespace

TENSORVET_PLUGIN("exporter", plugin) {
  plugin.device(kDLCUDA);
  plugin.configure([](const Definition::Options& options) {
    for (const auto& [key, value] : options) way = value;
  });
  plugin.supports("to_dlpack", {{"dtype", "float32"}, {"rank", "1"}});
  plugin.to_dlpack(export_array);
}
