/* A stand-in for libcuda.so.1 on host memory, with the calls that the harness makes. It keeps what
 * the harness has to get right: device memory is apart from the host's, work on the stream happens
 * only once it is waited for, and a kernel's error is sticky. MOCK_CUDA_INIT sets what cuInit()
 * returns, and MOCK_CUDA_NO_VMM takes the virtual-memory API away. */
#define _DEFAULT_SOURCE
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kNotInitialized = 3,
  kNoDevice = 100,
  kIllegalAddress = 700
};
enum { kMaxBlocks = 64, kCapacity = 1 << 24, kGranule = 1 << 21 };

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
static int is_initialized;
static int is_active;
static size_t mapped_bytes;
static void* without_access;

/* For plug-ins, in place of kernels. */

int mock_is_on_device(const void* memory, size_t size) {
  for (int i = 0; i < kMaxBlocks && memory != without_access; ++i) {
    const uintptr_t offset = (uintptr_t)memory - (uintptr_t)blocks[i].start;
    if (!blocks[i].start || offset >= blocks[i].size) continue;
    const size_t here = blocks[i].size - offset;
    return size <= here || mock_is_on_device((const char*)memory + here, size - here);
  }
  return size == 0;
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
  const char* const code = getenv("MOCK_CUDA_INIT");
  is_initialized = !code;
  return code ? atoi(code) : 0;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return is_initialized ? 0 : kNotInitialized;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  *value = !getenv("MOCK_CUDA_NO_VMM");
  return attribute == 102 && device == 0 ? 0 : kInvalidValue;
}

int cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  *flags = 0;
  *active = is_active;
  return device == 0 ? 0 : kInvalidValue;
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return device == 0 && is_active-- > 0 ? 0 : kInvalidValue;
}

int cuCtxPushCurrent_v2(void* context) { return context == blocks ? 0 : kInvalidValue; }

int cuCtxPopCurrent_v2(void** context) {
  *context = blocks;
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  *context = blocks;
  ++is_active;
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

/* The first four integers of a CUmemAllocationProp ask for pinned memory on device 0. */
static int is_plain(const int* properties) {
  return properties[0] == 1 && properties[1] == 0 && properties[2] == 1 && properties[3] == 0;
}

int cuMemGetAllocationGranularity(size_t* granule, const int* properties, int option) {
  *granule = kGranule;
  return is_plain(properties) && option == 0 ? 0 : kInvalidValue;
}

int cuMemAddressReserve(char** start, size_t size, size_t alignment, void* wish, uint64_t flags) {
  if (size % kGranule != 0 || alignment > kGranule || wish || flags != 0) return kInvalidValue;
  char* const memory =
      mmap(NULL, size + kGranule, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *start = memory + -(uintptr_t)memory % kGranule;
  return memory == MAP_FAILED ? kOutOfMemory : 0;
}

int cuMemCreate(uint64_t* handle, size_t size, const int* properties, uint64_t flags) {
  if (size % kGranule != 0 || !is_plain(properties) || flags != 0) return kInvalidValue;
  *handle = size;
  return mapped_bytes + size > kCapacity ? kOutOfMemory : sticky_error;
}

int cuMemRelease(uint64_t handle) { return handle != 0 ? 0 : kInvalidValue; }

int cuMemMap(char* start, size_t size, size_t offset, uint64_t handle, uint64_t flags) {
  if ((uintptr_t)start % kGranule != 0 || size != handle || offset != 0 || flags != 0 ||
      mock_is_on_device(start, 1)) {
    return kInvalidValue;
  }
  for (int i = 0; i < kMaxBlocks; ++i) {
    if (blocks[i].start) continue;
    blocks[i] = (Block){start, size};
    mapped_bytes += size;
    without_access = start;
    return 0;
  }
  return kOutOfMemory;
}

int cuMemSetAccess(char* start, size_t size, const int* access, size_t count) {
  if (count != 1 || access[0] != 1 || access[1] != 0 || access[2] != 3) return kInvalidValue;
  without_access = NULL;
  return mprotect(start, size, PROT_READ | PROT_WRITE) == 0 ? 0 : kInvalidValue;
}

int cuMemUnmap(char* start, size_t size) {
  for (int i = 0; i < kMaxBlocks; ++i) {
    if (blocks[i].start != start || blocks[i].size != size) continue;
    blocks[i].start = NULL;
    mapped_bytes -= size;
    return mprotect(start, size, PROT_NONE) == 0 ? sticky_error : kInvalidValue;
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
