#pragma once

#include "core/verdicts/rule.hpp"

namespace tensorvet::to_dlpack {

inline const Rule kValues{
    "to_dlpack.values", Basis::kSpec,
    "The descriptor, followed as written, gives the array's shape, dtype and values. Any strides "
    "that do so pass, and they count elements.",
    "dlpack.h 1.3, DLTensor"};
inline const Rule kContiguous{
    "to_dlpack.contiguous", Basis::kConsensus,
    "A contiguous array of a supported dtype is exported, an empty one and one of rank 0 too."};
inline const Rule kStrided{
    "to_dlpack.strided",
    Basis::kOpen,
    "Any other view is refused cleanly, or is exported with the same values.",
    {},
    {{"refused", {}}, {"exported", {}}}};
inline const Rule kNullStrides{"to_dlpack.null-strides", Basis::kSpec,
                               "From version 1.2 on, strides are not NULL at a rank above 0.",
                               "dlpack.h 1.3, the note on DLTensor.strides"};
inline const Rule kLifetime{
    "to_dlpack.lifetime", Basis::kSpec,
    "Data, shape and strides stay valid until the deleter runs, after the array and the renamed "
    "capsule are gone. The deleter leaves the array as it is.",
    "dlpack.h 1.3, DLManagedTensorVersioned; DLPack's Python specification, Semantics and "
    "Implementation"};
inline const Rule kCapsule{
    "to_dlpack.capsule", Basis::kSpec,
    "The capsule's name fits its struct. That is of major version 1, and is versioned only if "
    "max_version allows.",
    "DLPack's Python specification, Implementation; the array API, __dlpack__, max_version"};
inline const Rule kKeywords{
    "to_dlpack.keywords",
    Basis::kOpen,
    "A producer may refuse a request for a legacy capsule with BufferError, and may give a legacy "
    "one to any request. It may lack the keywords max_version, copy and dl_device, and so raise "
    "TypeError.",
    "The array API, __dlpack__, Notes",
    {{"refuses legacy", {}},
     {"gives legacy", {}},
     {"gives versioned", {}},
     {"lacks max_version", {}},
     {"lacks copy or dl_device", {}}},
    false};
inline const Rule kDevice{
    "to_dlpack.device", Basis::kSpec,
    "The tensor is on the device that dl_device names, or the export is refused. Without that it "
    "is on the array's own, which __dlpack_device__ gives.",
    "The array API, __dlpack__, dl_device, and __dlpack_device__"};
inline const Rule kCopy{
    "to_dlpack.copy", Basis::kSpec,
    "copy=True gives memory of its own with the is-copied flag, or a refusal. copy=False never "
    "copies. Only a copy has that flag.",
    "The array API, __dlpack__, copy; dlpack.h 1.3, DLPACK_FLAG_BITMASK_IS_COPIED"};
inline const Rule kRelease{
    "to_dlpack.release", Basis::kSpec,
    "The deleter releases what an export holds, and so does a capsule that nobody consumes.",
    "DLPack's Python specification, Implementation"};
inline const Rule kThread{"to_dlpack.thread", Basis::kSpec,
                          "The deleter can be called from another thread, without Python's lock.",
                          "DLPack's Python specification, Implementation"};
inline const Rule kReadOnly{
    "to_dlpack.read-only",
    Basis::kOpen,
    "An array over read-only memory is refused, or is exported with or without the read-only flag.",
    {},
    {{"refused", {}}, {"flagged", {"numpy"}}, {"not flagged", {}}},
    false};
inline const Rule kPointer{
    "to_dlpack.pointer",
    Basis::kOpen,
    "The data pointer may be aligned to less than 256 bytes, and need not be NULL in an empty "
    "array.",
    "dlpack.h 1.3, DLTensor.data, which asks for both and says that few keep to the first",
    {{"less aligned", {}}, {"not NULL when empty", {}}},
    false};
inline const Rule kSafety{"to_dlpack.safety", Basis::kSafety,
                          "No array and no request causes a crash, a hang, a leak, an "
                          "out-of-bounds access or a changed input."};

}  // namespace tensorvet::to_dlpack
