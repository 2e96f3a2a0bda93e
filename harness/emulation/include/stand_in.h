// Stands in for each header of the toolkit that the emulation does not cover. Including one is
// harmless, and whatever it would have declared fails where it is used.
#pragma once

#include "cuda_runtime.h"

#ifdef __cplusplus
#include "cuda_bf16.h"
#endif
