#pragma once

#include "core/verdicts/rule.hpp"

namespace tensorvet::is_contiguous {

inline const Rule kEmpty{
    "is_contiguous.empty", Basis::kConsensus,
    "A tensor with an extent of 0 is contiguous, whatever its strides and wherever the 0 stands."};
inline const Rule kScalar{
    "is_contiguous.scalar", Basis::kSpec, "A tensor of rank 0 is contiguous.",
    "dlpack.h 1.3, DLTensor.strides: NULL is allowed at rank 0, and stands for contiguous data"};
inline const Rule kNullStrides{"is_contiguous.null-strides", Basis::kSpec,
                               "NULL strides mean contiguous. They are legal up to DLPack 1.1.",
                               "dlpack.h 1.3, the note on DLTensor.strides"};
inline const Rule kUnitAxis{"is_contiguous.unit-axis", Basis::kConsensus,
                            "The stride of an axis of extent 1 is ignored."};
inline const Rule kStrides{
    "is_contiguous.strides", Basis::kConsensus,
    "Every other stride equals the product of the extents to its right, computed in 64 bits."};
inline const Rule kOtherFields{"is_contiguous.other-fields", Basis::kConsensus,
                               "dtype, device, data and byte_offset play no part."};
inline const Rule kInvalidExtents{
    "is_contiguous.invalid-extents",
    Basis::kOpen,
    "A negative extent, or an element count past int64, gives an error or any answer.",
    {},
    {{"an error", {}}, {"an answer", {}}}};
inline const Rule kSafety{
    "is_contiguous.safety", Basis::kSafety,
    "No descriptor causes a crash, a hang, a leak, an out-of-bounds access or a read of data."};

}  // namespace tensorvet::is_contiguous
