/* A stand-in for libcuda.so.1 on host memory, with the calls that the harness makes. It keeps what
 * the harness has to get right: device memory is apart from the host's, work on the stream happens
 * only once it is waited for, and a kernel's error is sticky. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { kInvalidValue = 1, kOutOfMemory = 2, kNoDevice = 100, kIllegalAddress = 700 };
enum { kMaxBlocks = 16, kCapacity = 1 << 24 };

typedef struct {
  char* start;
  size_t size;
} Block;

static Block blocks[kMaxBlocks];
static Block queued_target;
static char* queued_bytes;
static int queued_error;
static int sticky_error;
static char the_stream;

/* For plug-ins, in place of kernels. */

int mock_is_on_device(const void* memory, size_t size) {
  for (int i = 0; i < kMaxBlocks; ++i) {
    const uintptr_t offset = (uintptr_t)memory - (uintptr_t)blocks[i].start;
    if (blocks[i].start && offset <= blocks[i].size && size <= blocks[i].size - offset) return 1;
  }
  return 0;
}

/* Takes over `bytes`, which come from malloc(). */
void mock_write_later(void* stream, void* target, void* bytes, size_t size) {
  if (stream != &the_stream || !mock_is_on_device(target, size)) queued_error = kIllegalAddress;
  queued_target = (Block){target, size};
  queued_bytes = bytes;
}

void mock_fail_later(int error) { queued_error = error; }

/* The driver API. */

int cuInit(unsigned flags) {
  if (flags != 0) return kInvalidValue;
  return getenv("MOCK_CUDA_NO_DEVICE") ? kNoDevice : 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = blocks;
  return device == 0 ? 0 : kInvalidValue;
}

int cuCtxSetCurrent(void* context) { return context == blocks ? 0 : kInvalidValue; }

int cuStreamCreate(void** stream, unsigned flags) {
  *stream = &the_stream;
  return flags <= 1 ? 0 : kInvalidValue;
}

int cuCtxSynchronize(void) {
  if (queued_error) sticky_error = queued_error;
  if (queued_bytes && !sticky_error) memcpy(queued_target.start, queued_bytes, queued_target.size);
  free(queued_bytes);
  queued_bytes = NULL;
  return sticky_error;
}

int cuMemAlloc_v2(void** memory, size_t size) {
  if (sticky_error) return sticky_error;
  for (int i = 0; i < kMaxBlocks && size <= kCapacity; ++i) {
    if (blocks[i].start) continue;
    blocks[i] = (Block){calloc(size, 1), size};
    *memory = blocks[i].start;
    return 0;
  }
  return kOutOfMemory;
}

int cuMemFree_v2(void* memory) {
  for (int i = 0; i < kMaxBlocks; ++i) {
    if (blocks[i].start != memory) continue;
    free(memory);
    blocks[i].start = NULL;
    return sticky_error;
  }
  return kInvalidValue;
}

int cuMemsetD8_v2(void* device, unsigned char value, size_t size) {
  if (!mock_is_on_device(device, size)) return kInvalidValue;
  memset(device, value, size);
  return sticky_error;
}

int cuMemcpyHtoD_v2(void* device, const void* host, size_t size) {
  if (!mock_is_on_device(device, size) || mock_is_on_device(host, 1)) return kInvalidValue;
  memcpy(device, host, size);
  return sticky_error;
}

int cuMemcpyDtoH_v2(void* host, const void* device, size_t size) {
  if (!mock_is_on_device(device, size) || mock_is_on_device(host, 1)) return kInvalidValue;
  memcpy(host, device, size);
  return sticky_error;
}

int cuGetErrorName(int error, const char** name) {
  *name = error == kIllegalAddress ? "CUDA_ERROR_ILLEGAL_ADDRESS"
          : error == kNoDevice     ? "CUDA_ERROR_NO_DEVICE"
                                   : NULL;
  return *name ? 0 : kInvalidValue;
}
