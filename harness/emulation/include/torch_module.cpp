// `tensorvet build --torch` compiles this with each extension, and links it last.
//
// PyTorch itself has only CPU tensors. The extension sees them as CUDA tensors, so this turns what
// it then asks of PyTorch for CUDA into the same for the CPU.

#include <ATen/TensorUtils.h>
#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <Python.h>
#include <c10/core/CPUAllocator.h>
#include <torch/library.h>

#include <cstring>
#include <unordered_set>

#include "torch_cuda.h"

namespace {

namespace emulation = tensorvet::emulation;
using c10::DispatchKey;

/// Serves the tensors that are made during a call from the harness.
struct GuardedAllocator final : c10::Allocator {
  static inline c10::Allocator* usual = nullptr;

  static void release(void* memory) {
    if (!emulation::release_tensor(memory)) usual->raw_deallocate(memory);
  }
  c10::DataPtr allocate(size_t size) override {
    void* memory = emulation::allocate_tensor(size);
    if (!memory) memory = usual->raw_allocate(size);
    return {memory, memory, release, c10::Device(c10::kCPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return release; }
  void copy_data(void* to, const void* from, size_t size) const override {
    default_copy_data(to, from, size);
  }
};

/// A factory, such as `empty`, comes here when it is asked for a CUDA tensor.
void make_on_cpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  for (auto value = stack->end() - op.schema().arguments().size(); value != stack->end(); ++value) {
    if (value->isDevice() && value->toDevice().is_cuda()) *value = c10::Device(c10::kCPU);
  }
  op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::CPU), stack);
}

void call_cuda_kernel(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  op.redispatchBoxed(c10::DispatchKeySet(DispatchKey::CUDA), stack);
}

using Names = std::unordered_set<c10::OperatorName>;

Names operators_with_cuda_kernels() {
  Names names;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (c10::Dispatcher::singleton().findOp(name)->hasKernelForDispatchKey(DispatchKey::CUDA))
      names.insert(name);
  }
  return names;
}

/// A registration ends with its library, so this is never destroyed.
torch::Library& library_for(const std::string& space, DispatchKey key) {
  return *new torch::Library(torch::Library::IMPL, space, key, __FILE__, __LINE__);
}

/// Those that had a CUDA kernel before the extension's static constructors ran.
Names* foreign_operators = nullptr;

__attribute__((constructor(101))) void before_the_extension() {
  foreign_operators = new Names(operators_with_cuda_kernels());
  emulation::take_host_tensors();
  GuardedAllocator::usual = c10::GetCPUAllocator();
  c10::SetCPUAllocator(new GuardedAllocator, UINT8_MAX);
  const c10::impl::DeviceGuardImplRegistrar guard(c10::kCUDA, new c10::cuda::impl::CUDAGuardImpl);
  if (!c10::Dispatcher::singleton().hasBackendFallbackForDispatchKey(DispatchKey::CUDA)) {
    library_for("_", DispatchKey::CUDA)
        .fallback(torch::CppFunction::makeFromBoxedFunction<make_on_cpu>());
  }
}

/// Every call passes BackendSelect on its way to the CPU. So an operator gets its CUDA kernel
/// there, whether or not it has one for the CPU too.
[[maybe_unused]] const bool after_the_extension = [] {
  for (const c10::OperatorName& name : operators_with_cuda_kernels()) {
    if (foreign_operators->count(name) != 0) continue;
    library_for(std::string(*name.getNamespace()), DispatchKey::BackendSelect)
        .impl(c10::toString(name).c_str(),
              torch::CppFunction::makeFromBoxedFunction<call_cuda_kernel>());
  }
  return true;
}();

}  // namespace

// The extension calls these in place of PyTorch's own, which would see the CPU.

namespace at {
void checkSameGPU(CheckedFrom, const TensorArg&, const TensorArg&) {}
void checkAllSameGPU(CheckedFrom, ArrayRef<TensorArg>) {}
void checkDeviceType(CheckedFrom, ArrayRef<Tensor>, DeviceType) {}
void checkBackend(CheckedFrom, ArrayRef<Tensor>, Backend) {}
Tensor _ops::pin_memory::call(const Tensor& self, ::std::optional<Device>) { return self.clone(); }
void _ops::record_stream::call(Tensor&, Stream stream) {
  emulation::keep_memory_for(c10::cuda::CUDAStream(stream));
}
}  // namespace at

namespace at::cuda::detail {
bool maybeOverlappingIndices(const TensorBase& tensor) {
  return !tensor.is_non_overlapping_and_dense();
}
}  // namespace at::cuda::detail

namespace torch::cuda {
bool is_available() { return true; }
c10::DeviceIndex device_count() { return 1; }
void synchronize(int64_t) { c10::cuda::device_synchronize(); }
}  // namespace torch::cuda

// The same for PyTorch's stable C interface, in which 0 is success.
extern "C" {
int32_t aoti_torch_get_device_type(void*, int32_t* type) {
  return *type = static_cast<int32_t>(c10::kCUDA), 0;
}
int32_t aoti_torch_get_device_index(void*, int32_t* index) { return *index = 0; }
int32_t aoti_torch_get_current_device_index(int32_t* index) { return *index = 0; }
int32_t aoti_torch_get_current_cuda_stream(int32_t, void** stream) {
  return *stream = emulation::current_stream(), 0;
}
int32_t aoti_torch_get_current_stream(int32_t, c10::Stream** stream) {
  return *stream = new c10::Stream(c10::cuda::getCurrentCUDAStream().unwrap()), 0;
}
int32_t aoti_torch_create_device_guard(int32_t index, void** guard) { return *guard = {}, index; }
int32_t aoti_torch_create_cuda_guard(int32_t index, void** guard) { return *guard = {}, index; }
int32_t aoti_torch_delete_device_guard(void*) { return 0; }
int32_t aoti_torch_delete_cuda_guard(void*) { return 0; }
int32_t torch_c10_cuda_check_msg(cudaError_t error, const char*, const char*, uint32_t, bool,
                                 char** message) {
  if (error != cudaSuccess) cudaGetLastError();
  return *message = error == cudaSuccess ? nullptr : strdup(cudaGetErrorString(error)), 0;
}
void torch_c10_cuda_free_error_msg(char* message) { free(message); }

/// So that an extension with nothing but TORCH_LIBRARY can be imported too.
__attribute__((weak, visibility("default"))) PyObject* C10_CONCATENATE(PyInit_,
                                                                       TORCH_EXTENSION_NAME)() {
  static PyModuleDef module{PyModuleDef_HEAD_INIT, C10_STRINGIZE(TORCH_EXTENSION_NAME), nullptr,
                            -1};
  return PyModule_Create(&module);
}
}
