// float16, in place of the toolkit's header.
#pragma once

#define TENSORVET_TYPE __half
#define TENSORVET_NAME half
#define TENSORVET_PRECISION 11
#include "sixteen_bits.inc"

using half = __half;
using half2 = __half2;
using __nv_half = __half;
using __nv_half2 = __half2;
using nv_half = __half;
