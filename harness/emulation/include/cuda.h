/* The driver API is not emulated, but much source includes this header and uses none of it. */
#pragma once

#define CUDA_VERSION 13000
