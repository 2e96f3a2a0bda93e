#pragma once

#include "core/verdicts/rule.hpp"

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
inline const Rule kNullShape{"from_dlpack.null-shape", Basis::kSpec,
                             "A tensor of rank 0 may have NULL for its shape and its strides.",
                             "dlpack.h 1.3, DLTensor.shape and DLTensor.strides"};
inline const Rule kRename{
    "from_dlpack.rename", Basis::kSpec,
    "A consumer that takes ownership renames the capsule to used_dltensor, or to "
    "used_dltensor_versioned. Otherwise the capsule's destructor runs the deleter.",
    "DLPack's Python specification, Implementation"};
inline const Rule kRelease{
    "from_dlpack.release", Basis::kSpec,
    "The deleter runs on the managed tensor, also after a refusal. It may run late, but it runs.",
    "dlpack.h 1.3, DLManagedTensorVersioned; DLPack's Python specification, Implementation"};
inline const Rule kAfterRelease{
    "from_dlpack.after-release", Basis::kSpec,
    "Nothing reads the data or the descriptor after the deleter has run.",
    "dlpack.h 1.3, DLManagedTensorVersioned.deleter: it deletes its argument as well"};
inline const Rule kVersion{
    "from_dlpack.version", Basis::kSpec,
    "Another major version is refused, and no field past flags is read. Any minor version with "
    "known values is accepted.",
    "dlpack.h 1.3, DLPackVersion"};
inline const Rule kCopied{"from_dlpack.copied", Basis::kConsensus,
                          "The is-copied flag is no ground for a refusal."};
inline const Rule kReadOnly{
    "from_dlpack.read-only",
    Basis::kOpen,
    "A read-only tensor is refused, copied, held read-only or held writable. A writable one may "
    "be held read-only.",
    {},
    {{"refused", {}},
     {"copied", {"numpy"}},
     {"held read-only", {"numpy"}},
     {"held writable", {}},
     {"holds a writable tensor read-only", {}}},
    false};
inline const Rule kOddDescriptor{
    "from_dlpack.odd-descriptor", Basis::kSafety,
    "An unusual or unknown dtype, lane count or device, a negative extent, or a size past int64 is "
    "refused or held as given. It is never truncated or taken for something else."};
inline const Rule kSafety{
    "from_dlpack.safety", Basis::kSafety,
    "No tensor causes a crash, a hang, a leak, an out-of-bounds access or a changed input."};

}  // namespace tensorvet::from_dlpack
