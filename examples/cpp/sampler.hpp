// This stands for your library. It knows nothing of tensorvet.
#pragma once

#include <cstdint>
#include <vector>

using Shape = std::vector<int64_t>;

/// The shape of the result for NCHW images. Throws std::invalid_argument.
Shape sampled_shape(const Shape& x, const Shape& grid);

/// Bilinear sampling of dense tensors, with zeros around the image.
void sample(const float* x, const Shape& x_shape, const float* grid, const Shape& grid_shape,
            bool align_corners, float* y);
