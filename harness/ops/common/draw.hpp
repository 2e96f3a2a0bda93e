#pragma once

// Pieces that generators share.

#include "core/cases/aim.hpp"
#include "core/cases/arrange.hpp"
#include "core/cases/choices.hpp"

namespace tensorvet {

/// Any dtype that has values.
DType draw_value_dtype(Choices& choices);
/// `drawn` if the aim allows it, or else one of the first `count` dtypes that it allows. Their
/// features start at `first_feature`.
DType steered_dtype(Choices& choices, const Aim& aim, size_t first_feature, DType drawn,
                    size_t count);
/// Mostly 1 to 4.
int64_t draw_small_extent(Choices& choices);
/// At or next to a multiple of a usual vector width, block size or unroll factor.
int64_t draw_vector_count(Choices& choices);
/// At or next to a width that models use, from 32 to below 2^15. Libraries choose kernels by these.
int64_t draw_model_width(Choices& choices);
/// At or just past 2^15 or 2^16.
int64_t draw_16_bit_limit(Choices& choices);

/// Dense. With a wide axis its strides are often NULL, so that the implementation works them out.
Arrangement draw_dense_arrangement(Choices& choices, const Dims& shape);
/// Something other than plain dense: gapped, permuted, reversed, broadcast, overlapping, offset,
/// NULL strides, odd strides where they address nothing, or several of these.
Arrangement draw_arrangement(Choices& choices, const Dims& shape);
/// Moves a few elements so far apart, or so far from the data pointer, that a narrow index wraps.
Arrangement draw_sparse_arrangement(Choices& choices, const Dims& shape, DType dtype);

/// Gives a descriptor data in which a wrong element shows. Large ones get seeded data.
void draw_data(Choices& choices, Tensor& tensor);

}  // namespace tensorvet
