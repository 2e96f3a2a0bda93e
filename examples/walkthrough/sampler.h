#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Samples one dense image at a point (x, y) of a grid, with zeros around the image. */
float sample(const float* image, int64_t height, int64_t width, const float* point, int nearest,
             int align_corners);

#ifdef __cplusplus
}
#endif
