/* A library of float32 vectors that speaks versioned DLPack. */
#include <stdlib.h>
#include <string.h>
#include <tensorvet/plugin.h>

static TensorvetStatus refuse(const TensorvetCall* c, const char* why) {
  c->set_error(c, TENSORVET_ERROR_UNSPECIFIED, why);
  return TENSORVET_REJECTED;
}

static void gather(const DLTensor* from, float* to) {
  const float* first = (const float*)((const char*)from->data + from->byte_offset);
  for (int64_t i = 0; i < from->shape[0]; ++i)
    to[i] = first[from->strides ? i * from->strides[0] : i];
}

static TensorvetStatus read_back(const TensorvetCall* c, const DLManagedTensorVersioned* managed) {
  if (managed->version.major != 1) return refuse(c, "another major version");
  const DLTensor* t = &managed->dl_tensor;
  if (t->dtype.code != kDLFloat || t->dtype.bits != 32 || t->dtype.lanes != 1 || t->ndim != 1 ||
      t->device.device_type != kDLCPU) {
    return refuse(c, "no float32 vector on the CPU");
  }
  DLTensor* out = c->allocate_output(c, t->dtype, 1, t->shape);
  if (!out) return TENSORVET_INTERNAL_ERROR;
  gather(t, (float*)out->data);
  return TENSORVET_OK;
}

static TensorvetStatus from_dlpack(const TensorvetCall* c) {
  DLManagedTensorVersioned* managed = c->managed_versioned;
  const TensorvetStatus status = read_back(c, managed);
  if (managed->deleter) managed->deleter(managed);
  return status;
}

typedef struct {
  DLManagedTensorVersioned managed;
  int64_t extent, stride;
  float values[];
} Export;

static void delete_export(DLManagedTensorVersioned* managed) { free(managed); }

static TensorvetStatus to_dlpack(const TensorvetCall* c) {
  const TensorvetExportRequest* asked = c->export_request;
  if (asked->max_version.major < 1 || asked->copy == 0 || asked->device.device_type != kDLCPU) {
    return refuse(c, "it exports versioned copies on the CPU");
  }
  const DLTensor* in = &c->inputs[0];
  Export* e = malloc(sizeof(Export) + in->shape[0] * sizeof(float));
  if (!e) return TENSORVET_INTERNAL_ERROR;
  e->extent = in->shape[0];
  e->stride = 1;
  gather(in, e->values);
  const DLTensor tensor = {e->values, in->device, 1, in->dtype, &e->extent, &e->stride, 0};
  e->managed = (DLManagedTensorVersioned){
      {1, 3}, NULL, delete_export, DLPACK_FLAG_BITMASK_IS_COPIED, tensor};
  c->hand_over(c, &e->managed, NULL);
  return TENSORVET_OK;
}

/* A vector is dense in every order or in none. */
static TensorvetStatus is_contiguous_as(const TensorvetCall* c) {
  const DLTensor* t = &c->inputs[0];
  DLTensor* answer = c->allocate_output(c, (DLDataType){kDLBool, 8, 1}, 0, NULL);
  if (!answer) return TENSORVET_INTERNAL_ERROR;
  *(uint8_t*)answer->data = t->shape[0] < 2 || !t->strides || t->strides[0] == 1;
  return TENSORVET_OK;
}

static TensorvetStatus call(const TensorvetCall* c) {
  if (strcmp(c->op, "from_dlpack") == 0) return from_dlpack(c);
  if (strcmp(c->op, "to_dlpack") == 0) return to_dlpack(c);
  if (strcmp(c->op, "is_contiguous_as") == 0) return is_contiguous_as(c);
  return TENSORVET_UNSUPPORTED;
}

const TensorvetPlugin* tensorvet_plugin(void) {
  static const TensorvetSupport supports[] = {{"from_dlpack", "capsule", "versioned"},
                                              {"from_dlpack", "dtype", "float32"},
                                              {"from_dlpack", "rank", "1"},
                                              {"to_dlpack", "dtype", "float32"},
                                              {"to_dlpack", "rank", "1"},
                                              {"is_contiguous_as", "rank", "1"}};
  static const TensorvetPlugin plugin = {.abi_version = TENSORVET_ABI_VERSION,
                                         .size = sizeof plugin,
                                         .name = "vector",
                                         .call = call,
                                         .supports = supports,
                                         .num_supports = sizeof supports / sizeof *supports};
  return &plugin;
}
