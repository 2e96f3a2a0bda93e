/* `malloc` and its kin. The C++ runtimes build `new` on these. */

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "exec/hosts/rebind.h"
#include "exec/memory/interposed.h"

#define EXPORTED __attribute__((visibility("default")))
#define CALLER __builtin_return_address(0)
// clang-format off
#define FUNCTIONS(X) \
  X(malloc) X(calloc) X(realloc) X(free) X(malloc_usable_size) \
  X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)
// clang-format on

static TensorvetHeapHooks hooks;

/* The allocator that the process would have had. */
static struct {
#define DECLARE(name) __typeof__(name)*(name);
  FUNCTIONS(DECLARE)
} next;

/* False only for what dlsym() itself allocates, which it can do without. */
static bool has_next(void) {
  static enum { kUnknown, kLooking, kFound } state = kUnknown;
  if (__builtin_expect(state != kUnknown, 1)) return state == kFound;
  state = kLooking;
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name);
  FUNCTIONS(FIND)
  state = kFound;
  return true;
}

static bool is_set(const bool* flag) { return __atomic_load_n(flag, __ATOMIC_RELAXED); }
static bool is_guarded(const void* block) { return (uintptr_t)block - hooks.begin < hooks.size; }

static void* noted(void* block) {
  if (!block && hooks.on_failure) hooks.on_failure();
  return block;
}

static void* counted(void* block) {
  if (block && is_set(&hooks.counting)) __atomic_fetch_add(&hooks.blocks, 1, __ATOMIC_RELAXED);
  return block;
}

/* NULL passes the request on, and so leaves every error to the next allocator. */
static void* guarded(size_t size, size_t alignment, bool zeroed, const void* caller) {
  if (!is_set(&hooks.guarding) || alignment == 0 || (alignment & (alignment - 1)) != 0) return NULL;
  const int error = errno;
  void* const block = hooks.allocate(
      size, alignment < alignof(max_align_t) ? alignof(max_align_t) : alignment, zeroed, caller);
  errno = error;
  return block;
}

static void* allocate(size_t size, const void* caller) {
  void* const block = guarded(size, 1, false, caller);
  return counted(block || !has_next() ? block : noted(next.malloc(size)));
}

EXPORTED void* malloc(size_t size) { return allocate(size, CALLER); }

EXPORTED void* calloc(size_t count, size_t each) {
  size_t size = 0;
  void* const block =
      __builtin_mul_overflow(count, each, &size) ? NULL : guarded(size, 1, true, CALLER);
  return counted(block || !has_next() ? block : noted(next.calloc(count, each)));
}

EXPORTED void free(void* block) {
  if (!block) return;
  if (is_set(&hooks.counting)) __atomic_fetch_sub(&hooks.blocks, 1, __ATOMIC_RELAXED);
  if (is_guarded(block)) {
    const int error = errno;
    hooks.release(block);
    errno = error;
  } else if (has_next()) {
    next.free(block);
  }
}

EXPORTED size_t malloc_usable_size(void* block) {
  if (is_guarded(block)) return hooks.size_of(block);
  return has_next() ? next.malloc_usable_size(block) : 0;
}

EXPORTED void* realloc(void* old, size_t size) {
  if (!old) return allocate(size, CALLER);
  if (size == 0) {
    free(old);
    return NULL;
  }
  void* const block =
      is_guarded(old) ? allocate(size, CALLER) : counted(guarded(size, 1, false, CALLER));
  if (!block) return is_guarded(old) || !has_next() ? NULL : noted(next.realloc(old, size));
  const size_t old_size = malloc_usable_size(old);
  memcpy(block, old, old_size < size ? old_size : size);
  free(old);
  return block;
}

EXPORTED int posix_memalign(void** result, size_t alignment, size_t size) {
  void* block = alignment < sizeof(void*) ? NULL : guarded(size, alignment, false, CALLER);
  const int error = block ? 0 : has_next() ? next.posix_memalign(&block, alignment, size) : ENOMEM;
  if (error == ENOMEM) noted(NULL);
  if (error == 0) *result = counted(block);
  return error;
}

EXPORTED void* aligned_alloc(size_t alignment, size_t size) {
  void* const block = guarded(size, alignment, false, CALLER);
  return counted(block || !has_next() ? block : noted(next.aligned_alloc(alignment, size)));
}

EXPORTED void* memalign(size_t alignment, size_t size) {
  void* const block = guarded(size, alignment, false, CALLER);
  return counted(block || !has_next() ? block : noted(next.memalign(alignment, size)));
}

EXPORTED void* valloc(size_t size) {
  void* const block = guarded(size, (size_t)getpagesize(), false, CALLER);
  return counted(block || !has_next() ? block : noted(next.valloc(size)));
}

EXPORTED void* pvalloc(size_t size) {
  const size_t page = (size_t)getpagesize();
  const size_t whole = (size + page - 1) & -page;
  void* const block = whole < size ? NULL : guarded(whole, page, false, CALLER);
  return counted(block || !has_next() ? block : noted(next.pvalloc(size)));
}

/* This file is linked with -Bsymbolic-functions or into the program, so `malloc` is the one above.
 */
static bool comes_first(void) { return dlsym(RTLD_DEFAULT, "malloc") == (void*)malloc; }

__attribute__((constructor)) static void take_over(void) {
  if (!has_next() || !comes_first()) return;
#define REBIND(name) rebind_in_libc(#name, next.name, name);
  FUNCTIONS(REBIND)
}

TensorvetHeapHooks* tensorvet_heap_hooks(void) { return comes_first() ? &hooks : NULL; }
