#include <tensorvet/reference/tensor.hpp>

#include "common/checks.hpp"
#include "common/copy_plan.hpp"
#include "common/strides.hpp"

namespace tensorvet::reference {
namespace {

constexpr std::string_view kSubject = "from_dlpack: the tensor";

template <typename Managed>
void run_deleter(void* pointer) {
  auto* managed = static_cast<Managed*>(pointer);
  if (managed->deleter != nullptr) managed->deleter(managed);
}

Status check_importable(const DLTensor& tensor, int64_t& count, int64_t& element_bytes) {
  TENSORVET_RETURN_IF_FAILED(count_elements(kSubject, tensor, count));
  const int64_t bits = int64_t{tensor.dtype.bits} * tensor.dtype.lanes;
  if (bits == 0) return rejected(TENSORVET_ERROR_DTYPE, kSubject, " has dtype ", tensor.dtype);
  const uint8_t code = tensor.dtype.code;
  if (code >= kDLFloat6_e2m3fn && code <= kDLFloat4_e2m1fn &&
      tensor.dtype.bits != (code == kDLFloat4_e2m1fn ? 4 : 6)) {
    return rejected(TENSORVET_ERROR_DTYPE, kSubject, " has dtype ", tensor.dtype,
                    ", whose width DLPack does not define");
  }
  if (bits % 8 != 0) {
    return unsupported(kSubject, " has dtype ", tensor.dtype, ", which is not whole bytes");
  }
  element_bytes = bits / 8;
  if (count > INT64_MAX / element_bytes) {
    return rejected(TENSORVET_ERROR_OVERFLOW, kSubject, " has shape ", shape_of(tensor),
                    ", which is more bytes than int64 can count");
  }
  return count == 0 ? Status{} : check_memory(kSubject, tensor, tensor.device.device_type);
}

}  // namespace

Status is_contiguous(const DLTensor& tensor, bool& result) {
  int64_t count = 0;
  TENSORVET_RETURN_IF_FAILED(count_elements("is_contiguous: the tensor", tensor, count));
  result = is_row_major(tensor.ndim, tensor.shape, tensor.strides);
  return {};
}

Status ImportedTensor::import(DLManagedTensorVersioned* managed) {
  tensor_ = nullptr;
  owner_ = {managed, run_deleter<DLManagedTensorVersioned>};
  if (managed == nullptr) return rejected(TENSORVET_ERROR_LAYOUT, kSubject, " is NULL");
  // In another major version, only the version and the deleter are where we expect them.
  if (managed->version.major != DLPACK_MAJOR_VERSION) {
    return rejected(TENSORVET_ERROR_ATTRIBUTE, kSubject, " has DLPack major version ",
                    managed->version.major, ", not ", DLPACK_MAJOR_VERSION);
  }
  return accept(managed->dl_tensor);
}

Status ImportedTensor::import(DLManagedTensor* managed) {
  tensor_ = nullptr;
  owner_ = {managed, run_deleter<DLManagedTensor>};
  if (managed == nullptr) return rejected(TENSORVET_ERROR_LAYOUT, kSubject, " is NULL");
  return accept(managed->dl_tensor);
}

Status ImportedTensor::accept(const DLTensor& tensor) {
  int64_t count = 0;
  int64_t element_bytes = 0;
  TENSORVET_RETURN_IF_FAILED(check_importable(tensor, count, element_bytes));
  tensor_ = &tensor;
  return {};
}

Status plan_copy(const DLTensor& tensor, const DLTensor& output, DLDeviceType device,
                 CopyPlan& plan) {
  int64_t count = 0;
  int64_t element_bytes = 0;
  TENSORVET_RETURN_IF_FAILED(check_importable(tensor, count, element_bytes));
  TENSORVET_RETURN_IF_FAILED(
      check_output("from_dlpack: the output", output, shape_of(tensor), tensor.dtype, device));
  if (count == 0) return {};
  TENSORVET_RETURN_IF_FAILED(check_memory(kSubject, tensor, device));

  int64_t run = 1;
  int axis = tensor.ndim - 1;
  for (; axis >= 0; --axis) {
    if (tensor.strides != nullptr && tensor.shape[axis] != 1 && tensor.strides[axis] != run) break;
    run *= tensor.shape[axis];
  }
  for (; axis >= 0; --axis) {
    // The stride of an axis of extent 1 can be anything, so it stays out of all arithmetic.
    if (tensor.shape[axis] == 1) continue;
    plan.walk.add_outer_axis(tensor.shape[axis], tensor.strides[axis] * element_bytes);
  }
  plan.source = first_element(tensor);
  plan.output = first_element(output);
  plan.runs = count / run;
  plan.run_bytes = run * element_bytes;
  return {};
}

}  // namespace tensorvet::reference
