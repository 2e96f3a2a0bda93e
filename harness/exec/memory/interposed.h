/* Between a worker and the functions of the C library that it stands in for, which are in hosts/.
 * They are linked into the native worker, and preloaded into a Python interpreter. */
#ifndef TENSORVET_INTERPOSED_H
#define TENSORVET_INTERPOSED_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* While all of this is 0, every call goes to the allocator that the process would have had. */
typedef struct TensorvetHeapHooks {
  /* `release` and `size_of` get the pointers in this range. */
  uintptr_t begin;
  size_t size;
  void (*release)(void* block);
  size_t (*size_of)(const void* block);
  /* It is asked first while `guarding` is set. NULL passes the request on. */
  void* (*allocate)(size_t size, size_t alignment, bool zeroed, const void* caller);
  bool guarding;
  /* While `counting` is set, `blocks` rises with each allocation and falls with each release. */
  bool counting;
  int64_t blocks;
  /* If set, it is called when that allocator has no memory to give. */
  void (*on_failure)(void);
} TensorvetHeapHooks;

/* Sees SIGSEGV and SIGBUS before any handler that is installed later. It returns whether it has
 * dealt with the signal. */
typedef bool (*TensorvetFaultHook)(int signal, siginfo_t* info, void* context);

/* NULL if another allocator comes before this one, as a sanitizer's does. */
__attribute__((visibility("default"))) TensorvetHeapHooks* tensorvet_heap_hooks(void);
__attribute__((visibility("default"))) void tensorvet_hook_faults(TensorvetFaultHook hook);

#ifdef __cplusplus
}
#endif

#endif
