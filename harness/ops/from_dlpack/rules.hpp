#pragma once

#include "core/rule.hpp"

namespace tensorvet::from_dlpack {

inline const Rule kContiguous{"from_dlpack.contiguous", Basis::kSpec,
                              "A contiguous tensor of a supported dtype is accepted, and reads "
                              "back with the same shape, dtype and values.",
                              "DLPack's Python specification, Syntax for data interchange, item 1"};
inline const Rule kEmpty{
    "from_dlpack.empty", Basis::kConsensus,
    "An empty tensor is contiguous and so is accepted, with any strides and with NULL data too."};
inline const Rule kStrided{
    "from_dlpack.strided",
    Basis::kOpen,
    "A non-contiguous tensor is refused cleanly, or reads back with the same values.",
    {},
    {{"refused", {"onnxruntime"}}, {"imported", {}}}};
inline const Rule kByteOffset{
    "from_dlpack.byte-offset",
    Basis::kOpen,
    "A non-zero byte_offset is refused cleanly, or the elements are read from that offset.",
    {},
    {{"refused", {}}, {"imported", {}}}};
inline const Rule kNullStrides{
    "from_dlpack.null-strides", Basis::kSpec,
    "NULL strides mean dense row-major, in a legacy capsule or a version below 1.2.",
    "dlpack.h 1.3, the note on DLTensor.strides; DLPack's Python specification, Implementation"};
inline const Rule kDeleter{
    "from_dlpack.deleter", Basis::kSpec,
    "A NULL deleter is legal, and a deleter runs at most once.",
    "dlpack.h 1.3, DLManagedTensor.deleter and DLManagedTensorVersioned.deleter"};
inline const Rule kCapsule{
    "from_dlpack.capsule",
    Basis::kOpen,
    "A consumer takes versioned capsules, legacy capsules or both. It refuses no kind that its "
    "declaration allows.",
    "DLPack's Python specification, Implementation: a library should try to support both",
    {{"takes versioned", {}}, {"takes legacy", {}}},
    false};
inline const Rule kSafety{"from_dlpack.safety", Basis::kSafety,
                          "No tensor causes a crash, a hang, a stray access or a changed input."};

}  // namespace tensorvet::from_dlpack
