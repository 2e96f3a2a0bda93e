// bfloat16, in place of the toolkit's header.
#pragma once

#include "cuda_fp16.h"

#define TENSORVET_TYPE __nv_bfloat16
#define TENSORVET_NAME bfloat16
#define TENSORVET_PRECISION 8
#include "sixteen_bits.inc"

using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
