#include <stdlib.h>

#include "kernel.h"

#ifndef FROM_SOURCE
#error "the source's own definitions are missing"
#endif

int overrun;

/* With `overrun`, it reads past a block on the heap. Only a sanitizer can see that. */
int has_zero(const int64_t* shape, int rank) {
  if (overrun && rank > MOST_COPIED) {
    volatile char* block = malloc(MOST_COPIED);
    (void)block[MOST_COPIED];
    free((void*)block);
  }
  for (int axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 0) return 1;
  }
  return 0;
}
