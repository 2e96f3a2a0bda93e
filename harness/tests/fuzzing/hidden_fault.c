/* An IsContiguous whose answers are right. One shape, four comparisons deep, overruns the heap. */
#include <stdlib.h>
#include <string.h>
#include <tensorvet/plugin.h>

static void overrun_on_one_shape(const DLTensor* t) {
  if (t->ndim != 4) return;
  if (t->shape[0] != 2) return;
  if (t->shape[1] != 3) return;
  if (t->shape[2] != 4) return;
  if (t->shape[3] != 5) return;
  char* scratch = malloc(4);
  scratch[t->ndim] = 1;
  free(scratch);
}

static TensorvetStatus call(const TensorvetCall* c) {
  if (strcmp(c->op, "is_contiguous") != 0) return TENSORVET_UNSUPPORTED;
  const DLTensor* t = &c->inputs[0];
  overrun_on_one_shape(t);
  uint64_t step = 1;
  int empty = 0;
  int dense = 1;
  for (int i = t->ndim - 1; i >= 0 && t->strides; step *= (uint64_t)t->shape[i--]) {
    empty |= t->shape[i] == 0;
    dense &= t->shape[i] == 1 || (uint64_t)t->strides[i] == step;
  }
  *(char*)c->allocate_output(c, (DLDataType){kDLBool, 8, 1}, 0, NULL)->data = empty || dense;
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetPlugin plugin = {TENSORVET_ABI_VERSION, sizeof plugin, .call = call};
  return &plugin;
}
