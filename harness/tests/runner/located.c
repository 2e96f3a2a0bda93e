/* A right import of float32 vectors, until `--option fault=NAME` plants a fault in a line that
 * ends in a comment with that name. The faults need three elements or more. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorvet/plugin.h>
#include <unistd.h>

static char chosen[256];
static volatile float sink;

static int planted(const char* name, int64_t count) { return count > 2 && strstr(chosen, name); }

static float element(const float* from, int64_t i) {
  return from[i]; /* reads-past reads-before reads-gap */
}

static int64_t descend(volatile int64_t depth) {     /* overflows-stack */
  return depth < 0 ? 0 : descend(depth + 1) + depth; /* overflows-stack */
}

static void stop(int64_t count) {
  int* volatile null = NULL;
  volatile int64_t zero = 0;
  if (planted("null-read", count - 3)) sink = (float)*null; /* null-read */
  if (planted("null-write", count)) *null = 1;              /* null-write */
  if (planted("divides", count)) zero = count / zero;       /* divides */
  assert(!planted("asserts", count - 3));                   /* asserts */
  if (planted("aborts", count)) abort();                    /* aborts */
  if (planted("exits", count)) exit(3);                     /* exits */
  if (planted("sleeps", count)) sleep(600);                 /* sleeps */
  if (planted("overflows-stack", count)) sink = (float)descend(0);
  if (!planted("spins", count)) return;
  while (zero == 0) continue; /* spins */
}

static void copy(float* from, int64_t step, int64_t count, float* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = element(from, i * step);
  if (planted("reads-past", count)) sink = element(from, count * step);
  if (planted("reads-before", count)) sink = element(from, -1);
  if (planted("reads-gap", count) && step > 1)
    to[0] += element(from, 1) - element(from, 0);                /* reads-gap */
  if (planted("writes-past", count)) to[count] = 1;              /* writes-past */
  if (planted("writes-input", count)) from[0] = from[0] * 2 + 1; /* writes-input */
  if (planted("copies-past", count) && step == 1) {
    memcpy(to, from, (size_t)(count + 1) * sizeof *to); /* copies-past */
    sink = 0;
  }
}

static TensorvetStatus run(const TensorvetCall* call) {
  if (strcmp(call->op, "from_dlpack") != 0) return TENSORVET_UNSUPPORTED;
  const DLTensor* const tensor = &call->inputs[0];
  const DLTensor* const output = call->allocate_output(call, tensor->dtype, 1, tensor->shape);
  if (!output) return TENSORVET_INTERNAL_ERROR;
  if (tensor->shape[0] == 0) return TENSORVET_OK;
  stop(tensor->shape[0]);
  copy((float*)((char*)tensor->data + tensor->byte_offset),
       tensor->strides ? tensor->strides[0] : 1, tensor->shape[0], output->data);
  return TENSORVET_OK;
}

static TensorvetStatus configure(const TensorvetAttribute* options, size_t count,
                                 const char** message) {
  (void)message;
  if (count > 0) snprintf(chosen, sizeof chosen, "%s", options[0].text);
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetSupport limits[] = {{"from_dlpack", "rank", "1"},
                                            {"from_dlpack", "dtype", "float32"},
                                            {"from_dlpack", "ownership", "no"}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof plugin,
                                         .name = "located",
                                         .call = run,
                                         .supports = limits,
                                         .num_supports = sizeof limits / sizeof *limits,
                                         .open = configure};
  return &plugin;
}
