// In device code, PyTorch's get_type_index() aborts. Here the host's code has __CUDA_ARCH__ too.
#pragma once

#include <c10/macros/Macros.h>

#pragma push_macro("__CUDA_ARCH__")
#undef __CUDA_ARCH__
#include_next <c10/util/TypeIndex.h>
#pragma pop_macro("__CUDA_ARCH__")
