#include <stdlib.h>
#include <string.h>
#include <tensorvet/plugin.h>

#include "kernel.h"

static TensorvetStatus call(const TensorvetCall* c) {
  if (strcmp(c->op, "is_contiguous") != 0) return TENSORVET_UNSUPPORTED;
  const DLTensor* tensor = &c->inputs[0];
  DLTensor* answer = c->allocate_output(c, (DLDataType){kDLBool, 8, 1}, 0, NULL);
  *(uint8_t*)answer->data = (uint8_t)is_contiguous(tensor->shape, tensor->strides, tensor->ndim);
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetPlugin plugin = {
      .abi_version = TENSORVET_ABI_VERSION, .size = sizeof plugin, .name = "kernels", .call = call};
  overrun = getenv("OVERRUN") != NULL;
  return &plugin;
}
