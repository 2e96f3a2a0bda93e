/* NumPy keeps freed arrays of under 1 KiB in a pool, where no guard sees them. This is a
 * PyDataMem_Handler that has no pool. */

#include <stdint.h>
#include <stdlib.h>

static void* allocate(void* context, size_t size) {
  (void)context;
  return malloc(size);
}

static void* allocate_zeros(void* context, size_t count, size_t each) {
  (void)context;
  return calloc(count, each);
}

static void* resize(void* context, void* block, size_t size) {
  (void)context;
  return realloc(block, size);
}

static void release(void* context, void* block, size_t size) {
  (void)context;
  (void)size;
  free(block);
}

__attribute__((visibility("default"))) const struct {
  char name[127];
  uint8_t version;
  void* context;
  void* (*malloc)(void*, size_t);
  void* (*calloc)(void*, size_t, size_t);
  void* (*realloc)(void*, void*, size_t);
  void (*free)(void*, void*, size_t);
} tensorvet_numpy_handler = {"tensorvet", 1, NULL, allocate, allocate_zeros, resize, release};
