#pragma once

#include "ops/grid_sample/rules.hpp"

namespace tensorvet::grid_sample_backward {

inline const Rule kGradOutput{
    "grid_sample_backward.grad-output", Basis::kConsensus,
    "grad_output has the shape of the forward output, in the same layout. Otherwise: an error."};
inline const Rule kOutputs{
    "grid_sample_backward.outputs", Basis::kConsensus,
    "grad_x has the shape and dtype of x, and grad_grid those of the grid. Each batch entry and "
    "channel has its part in them."};
inline const Rule kEmptyOutput{
    "grid_sample_backward.empty-output", Basis::kConsensus,
    "With a batch, channel count or grid extent of 0, both gradients are 0, in their full shapes."};
inline const Rule kGradX{"grid_sample_backward.grad-x", Basis::kConsensus,
                         "grad_x is the sum, in any order, of weight times grad_output over all "
                         "points. A pixel that no tap reaches gets exactly 0."};
inline const Rule kGradGrid{
    "grid_sample_backward.grad-grid", Basis::kConsensus,
    "grad_grid is the sum over the channels of grad_output times the slope of the sample, scaled "
    "by n/2, or by (n-1)/2 with align_corners. Each reflection turns its sign. It is 0 for "
    "nearest, and where border clamps."};
inline const Rule kKink{
    "grid_sample_backward.kink", Basis::kOpen,
    "Where the slope jumps, or within a position's rounding of such a place, grad_grid takes the "
    "slope of either side. On the centre of an edge pixel it may also be 0."};
inline const Rule kNonFinite{
    "grid_sample_backward.non-finite", Basis::kOpen,
    "A NaN or infinite coordinate, or one that overflows when scaled, frees its point's grad_grid "
    "and the grad_x of its batch entry. A non-finite pixel frees the grad_grid of the points that "
    "reach it, and a non-finite grad_output that of its point and the grad_x of its channel."};

/// The rule that stands here for one of the forward operation. The gradients are the derivative
/// of that, so most of its rules hold as they are, under an id of this operation. Null for null,
/// and for the rules on integers.
const Rule* carried(const Rule* forward);
std::vector<const Rule*> all_rules();

}  // namespace tensorvet::grid_sample_backward
