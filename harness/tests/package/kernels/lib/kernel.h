#ifndef KERNEL_H
#define KERNEL_H

#include <stdint.h>

extern int overrun;
int has_zero(const int64_t* shape, int rank);
int scan(const int64_t* shape, const int64_t* strides, int rank);
int is_contiguous(const int64_t* shape, const int64_t* strides, int rank);

#endif
