#include "kernel.h"

#ifndef FROM_VENDOR
#error "the requirements of a private library are missing"
#endif

int is_contiguous(const int64_t* shape, const int64_t* strides, int rank) {
  return !strides || scan(shape, strides, rank);
}
