#pragma once

#include "core/rule.hpp"

namespace tensorvet::from_dlpack {

inline const Rule kContiguous{"from_dlpack.contiguous", "spec",
                              "A contiguous tensor of a supported dtype is accepted, and reads "
                              "back with the same shape, dtype and values."};
inline const Rule kEmpty{
    "from_dlpack.empty", "consensus",
    "An empty tensor is contiguous and so is accepted, with any strides and with NULL data too."};
inline const Rule kStrided{
    "from_dlpack.strided",
    "open",
    "A non-contiguous tensor is refused cleanly, or reads back with the same values.",
    {{"refused", {"onnxruntime"}}, {"imported", {}}}};
inline const Rule kByteOffset{
    "from_dlpack.byte-offset",
    "open",
    "A non-zero byte_offset is refused cleanly, or the elements are read from that offset.",
    {{"refused", {}}, {"imported", {}}}};
inline const Rule kNullStrides{
    "from_dlpack.null-strides", "spec",
    "NULL strides mean dense row-major, in a legacy capsule or a version below 1.2."};
inline const Rule kDeleter{"from_dlpack.deleter", "spec",
                           "A NULL deleter is legal, and a deleter runs at most once."};
inline const Rule kCapsule{"from_dlpack.capsule", "spec",
                           "Both the versioned and the legacy capsule are accepted."};
inline const Rule kSafety{"from_dlpack.safety", "spec",
                          "No tensor causes a crash, a hang, a stray access or a changed input."};

}  // namespace tensorvet::from_dlpack
