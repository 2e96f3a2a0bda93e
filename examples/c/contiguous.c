#include <string.h>
#include <tensorvet/plugin.h>

static int is_contiguous(const DLTensor* tensor) {
  uint64_t expected = 1;
  int dense = 1;
  for (int axis = tensor->ndim - 1; axis >= 0 && tensor->strides; --axis) {
    if (tensor->shape[axis] == 0) return 1;
    if (tensor->shape[axis] != 1 && (uint64_t)tensor->strides[axis] != expected) dense = 0;
    expected *= (uint64_t)tensor->shape[axis];
  }
  return dense;
}

static TensorvetStatus call(const TensorvetCall* c) {
  if (strcmp(c->op, "is_contiguous") != 0) return TENSORVET_UNSUPPORTED;
  DLTensor* answer = c->allocate_output(c, (DLDataType){kDLBool, 8, 1}, 0, NULL);
  if (!answer) return TENSORVET_INTERNAL_ERROR;
  *(uint8_t*)answer->data = (uint8_t)is_contiguous(&c->inputs[0]);
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetPlugin plugin = {
      .abi_version = TENSORVET_ABI_VERSION, .size = sizeof plugin, .name = "example", .call = call};
  return &plugin;
}
