#include "kernel.h"

/* The known fault: it compares the strides of axes of extent 1. */
int scan(const int64_t* shape, const int64_t* strides, int rank) {
  if (has_zero(shape, rank)) return 1;
  uint64_t product = 1;
  for (int axis = rank - 1; axis >= 0; product *= (uint64_t)shape[axis--]) {
    if ((uint64_t)strides[axis] != product) return 0;
  }
  return 1;
}
