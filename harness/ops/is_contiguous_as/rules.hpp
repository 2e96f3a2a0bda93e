#pragma once

#include "core/verdicts/rule.hpp"

namespace tensorvet::is_contiguous_as {

inline const Rule kColumnMajor{"is_contiguous_as.column-major", Basis::kConsensus,
                               "column_major is is_contiguous on the reversed axes."};
inline const Rule kChannelsLast{
    "is_contiguous_as.channels-last", Basis::kConsensus,
    "At ranks 4 and 5, channels_last is is_contiguous with axis 1 moved to the end."};
inline const Rule kAny{"is_contiguous_as.any", Basis::kConsensus,
                       "any holds if some order of the axes is contiguous."};
inline const Rule kEmpty{"is_contiguous_as.empty", Basis::kConsensus,
                         "An empty tensor is contiguous as column_major and as any, whatever its "
                         "strides."};
inline const Rule kUnitAxis{"is_contiguous_as.unit-axis", Basis::kConsensus,
                            "The stride of an axis of extent 1 is ignored in every order."};
inline const Rule kNullStrides{"is_contiguous_as.null-strides", Basis::kSpec,
                               "NULL strides mean row-major, whichever order is asked for.",
                               "dlpack.h 1.3, the note on DLTensor.strides"};
inline const Rule kEmptyChannelsLast{"is_contiguous_as.empty-channels-last",
                                     Basis::kOpen,
                                     "An empty tensor may or may not be channels_last.",
                                     {},
                                     {{"not always", {}}, {"yes", {}}},
                                     false};
inline const Rule kOneChannel{"is_contiguous_as.one-channel",
                              Basis::kOpen,
                              "A dense tensor with one channel is in row-major order too, and may "
                              "or may not be channels_last.",
                              "pytorch#123758, which makes that answer no",
                              {{"not always", {}}, {"yes", {}}},
                              false};
inline const Rule kOtherRanks{
    "is_contiguous_as.other-ranks",
    Basis::kOpen,
    "At another rank than 4 or 5, channels_last gives an error or no. A tensor that is dense in "
    "some order may also give yes.",
    {},
    {{"an error", {}}, {"an answer", {"pytorch"}}}};
inline const Rule kInvalidExtents{
    "is_contiguous_as.invalid-extents",
    Basis::kOpen,
    "A negative extent, or an element count past int64, gives an error or any answer.",
    {},
    {{"an error", {}}, {"an answer", {}}}};
inline const Rule kSafety{
    "is_contiguous_as.safety", Basis::kSafety,
    "No descriptor causes a crash, a hang, a leak, an out-of-bounds access or a read of data."};

}  // namespace tensorvet::is_contiguous_as
