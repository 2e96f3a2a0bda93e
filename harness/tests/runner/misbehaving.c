/* A right from_dlpack, until `--option fault=NAME` makes it misbehave on tensors of rank 3. Its
 * grid_sample only ever rejects. The environment variable LOAD_FAULT spoils its loading. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tensorvet/plugin.h>
#include <unistd.h>

static TensorvetPlugin plugin;
static char fault[64];
static int armed;
static int saw_rank_4;
static void (*write_later)(void* stream, void* target, void* bytes, size_t size);
static void (*fail_later)(int error);
static int (*is_on_device)(const void* memory, size_t size);

static int does(const char* name) { return armed && strcmp(fault, name) == 0; }

static TensorvetStatus end(const TensorvetCall* call, TensorvetStatus status,
                           TensorvetErrorClass error_class, const char* message) {
  call->set_error(call, error_class, message);
  return status;
}

static size_t count_of(const DLTensor* tensor) {
  size_t count = 1;
  for (int axis = 0; axis < tensor->ndim; ++axis) count *= (size_t)tensor->shape[axis];
  return count;
}

static char* element(const DLTensor* tensor, int64_t index) {
  int64_t at = tensor->strides ? 0 : index;
  for (int axis = tensor->ndim - 1; tensor->strides && axis >= 0; --axis) {
    at += index % tensor->shape[axis] * tensor->strides[axis];
    index /= tensor->shape[axis];
  }
  return (char*)tensor->data + tensor->byte_offset + at * (tensor->dtype.bits / 8);
}

static void upset_the_process(void) {
  if (does("crash")) *(volatile int*)(uintptr_t)8 = 1;
  if (does("abort")) {
    fputs("my last words\n", stderr);
    abort();
  }
  if (does("exit")) exit(0);
  if (does("hang")) fputs("hanging now\n", stderr);
  while (does("hang")) pause();
  for (int line = 0; does("noise") && line < 5000; ++line) {
    puts("{\"noise\": \"more than a pipe holds\"}");
    fputs("noise\n", stderr);
  }
  if (does("reads-stdin")) getchar();
  if (does("illegal-address")) fail_later(700);
  if (does("launch-failure")) fail_later(719);
}

/* On the mock device, an access where nothing is mapped is an error of the context. */
static int can_reach(const volatile char* address) {
  if (!is_on_device || is_on_device((const char*)address, 1)) return 1;
  fail_later(700);
  return 0;
}

static void poke(volatile char* address) {
  if (can_reach(address)) *address = 1;
}

static void upset_memory(const DLTensor* in, char* out, size_t size) {
  volatile char* const data = in->data;
  if (does("read-before")) (void)data[-1];
  if (does("read-after")) (void)data[size];
  if (does("read-far")) (void)data[INT32_MAX];
  if (does("read-wild")) (void)data[(int64_t)20 << 30];
  if (does("drop-value-before")) can_reach(data - 1);
  if (does("drop-value-after")) can_reach(data + size);
  if (does("write-before")) poke(out - 1);
  if (does("write-after")) poke(out + size);
  if (does("write-after-input")) poke(data + size);
  if (does("change-input")) data[0] = (char)~data[0];
  if (does("change-shape")) in->shape[0] += 1;
  if (does("change-strides")) in->strides[0] += 1;
}

static DLTensor* allocate(const TensorvetCall* call, const DLTensor* in) {
  DLDataType dtype = in->dtype;
  int64_t shape[32] = {0};
  for (int axis = 0; axis < in->ndim; ++axis) shape[axis] = in->shape[axis];
  if (does("wrong-dtype")) dtype.code = kDLInt;
  if (does("huge-shape")) shape[0] = INT64_MAX / 2;
  if (does("negative-shape")) shape[0] = -1;
  if (does("wrong-shape")) shape[in->ndim] = 1;
  const int32_t ndim = does("huge-rank") ? INT32_MAX : in->ndim + does("wrong-shape");
  return call->allocate_output(call, dtype, ndim, shape);
}

static void release(const TensorvetCall* call) {
  DLManagedTensorVersioned* const versioned = call->managed_versioned;
  DLManagedTensor* const legacy = call->managed_legacy;
  if (versioned && versioned->deleter) versioned->deleter(versioned);
  if (legacy && legacy->deleter) legacy->deleter(legacy);
}

static TensorvetStatus from_dlpack(const TensorvetCall* call) {
  const DLTensor* const in = call->managed_versioned ? &call->managed_versioned->dl_tensor
                                                     : &call->managed_legacy->dl_tensor;
  armed = in->ndim == 3;
  saw_rank_4 |= in->ndim == 4;
  upset_the_process();
  if (does("reject")) return end(call, TENSORVET_REJECTED, 0, "not rank 3");
  if (does("garble")) return end(call, TENSORVET_REJECTED, 0, "no \x1b[2J\xff \xc3\xa9");
  if (does("unsupported")) return end(call, TENSORVET_UNSUPPORTED, 0, "rank 3 is not done");
  if (does("internal-error")) return end(call, TENSORVET_INTERNAL_ERROR, 0, "out of luck");
  if (does("invalid-status")) return (TensorvetStatus)(TENSORVET_NO_DEVICE + 1);
  if (does("no-output")) return TENSORVET_OK;
  DLTensor* const out = allocate(call, in);
  if (!out) return TENSORVET_INTERNAL_ERROR;

  const size_t width = in->dtype.bits / 8;
  const size_t count = count_of(in) - does("unwritten");
  if (count == 0) return TENSORVET_OK;
  char* const bytes = write_later ? malloc(count * width) : out->data;
  for (size_t i = 0; i < count; ++i) memcpy(bytes + i * width, element(in, (int64_t)i), width);
  if (does("wrong-value") || (does("stateful") && saw_rank_4)) bytes[width - 1] ^= 1;
  const char* const past_end = (char*)in->data + count * width;
  if (does("use-stray-value") && can_reach(past_end)) memcpy(bytes, past_end, width);
  if (write_later) write_later(call->stream, out->data, bytes, count * width);
  upset_memory(in, out->data, count * width);
  release(call);
  if (does("double-deleter")) release(call);
  return TENSORVET_OK;
}

static TensorvetStatus grid_sample(const TensorvetCall* call) {
  armed = 1;
  if (call->inputs[0].ndim != call->inputs[1].ndim) {
    const TensorvetErrorClass error_class = does("wrong-class") ? TENSORVET_ERROR_DTYPE
                                            : does("no-class")  ? TENSORVET_ERROR_UNSPECIFIED
                                                                : TENSORVET_ERROR_RANK;
    if (does("accept-invalid")) return TENSORVET_OK;
    if (does("no-message")) return TENSORVET_REJECTED;
    return end(call, TENSORVET_REJECTED, error_class, "the ranks differ");
  }
  if (call->inputs[0].ndim < 3 || call->inputs[0].shape[2] != 0) return TENSORVET_UNSUPPORTED;
  return end(call, TENSORVET_REJECTED, TENSORVET_ERROR_EMPTY_INPUT, "there is nothing to sample");
}

static TensorvetStatus run(const TensorvetCall* call) {
  if (strcmp(call->op, "from_dlpack") == 0) return from_dlpack(call);
  if (strcmp(call->op, "grid_sample") == 0) return grid_sample(call);
  return TENSORVET_UNSUPPORTED;
}

static TensorvetStatus use_mock_device(void) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return TENSORVET_INTERNAL_ERROR;
  *(void**)&write_later = dlsym(driver, "mock_write_later");
  *(void**)&fail_later = dlsym(driver, "mock_fail_later");
  *(void**)&is_on_device = dlsym(driver, "mock_is_on_device");
  plugin.device_type = kDLCUDA;
  return write_later && fail_later ? TENSORVET_OK : TENSORVET_INTERNAL_ERROR;
}

static TensorvetStatus configure(const TensorvetAttribute* options, size_t count,
                                 const char** message) {
  static char ranks[64];
  static const TensorvetSupport supports[] = {{"from_dlpack", "ownership", "no"},
                                              {"from_dlpack", "rank", ranks}};
  plugin.supports = supports;
  plugin.num_supports = 1;
  for (const TensorvetAttribute* option = options; option < options + count; ++option) {
    if (strcmp(option->name, "fault") == 0) {
      snprintf(fault, sizeof fault, "%s", option->text);
    } else if (strcmp(option->name, "ranks") == 0) {
      snprintf(ranks, sizeof ranks, "%s", option->text);
      plugin.num_supports = 2;
    } else if (strcmp(option->name, "undeclared") == 0) {
      plugin.num_supports = 0;
    } else if (strcmp(option->name, "device") == 0) {
      *message = "the device is absent";
      if (strcmp(option->text, "gives-up") == 0) plugin.device_type = kDLCUDA;
      return strcmp(option->text, "mock") == 0 ? use_mock_device() : TENSORVET_NO_DEVICE;
    } else if (strcmp(option->name, "tag") != 0) { /* A tag only marks a worker's command line. */
      *message = "the options are fault, ranks, undeclared, device and tag";
      return TENSORVET_REJECTED;
    }
  }
  return TENSORVET_OK;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  plugin = (TensorvetPlugin){.abi_version = TENSORVET_ABI_VERSION,
                             .size = sizeof plugin,
                             .name = "misbehaving",
                             .version = "1.2.3",
                             .call = run,
                             .open = configure};
  const char* const at_load = getenv("LOAD_FAULT");
  snprintf(fault, sizeof fault, "%s", at_load ? at_load : "");
  armed = 1;
  upset_the_process();
  if (does("newer-abi")) plugin.abi_version += 1;
  if (does("no-call")) plugin.call = NULL;
  if (does("odd-device")) plugin.device_type = kDLVulkan;
  if (does("short-struct")) plugin.size = offsetof(TensorvetPlugin, supports);
  return does("null") ? NULL : &plugin;
}
