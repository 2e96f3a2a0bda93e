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
    "The capsule's name fits its struct. That is versioned only if there is a max_version, and may "
    "then be of another version than that.",
    "DLPack's Python specification, Implementation; the array API, __dlpack__, max_version: \"or "
    "of a different version\""};
inline const Rule kKeywords{
    "to_dlpack.keywords",
    Basis::kOpen,
    "A producer may refuse a request for a legacy capsule with BufferError, and may give a legacy "
    "one to any request. It may lack the keywords max_version, copy and dl_device, and so raise "
    "TypeError. It may refuse every stream but None, and may have no exchange table.",
    "The array API, __dlpack__, Notes",
    {{"refuses legacy", {}},
     {"gives legacy", {}},
     {"gives versioned", {}},
     {"lacks max_version", {}},
     {"lacks copy or dl_device", {}},
     {"takes only stream=None", {}},
     {"has no table", {}}},
    false};
inline const Rule kStream{
    "to_dlpack.stream", Basis::kSpec,
    "A producer takes stream=None. On a GPU, the data is ready for work on the consumer's stream. "
    "An export to the CPU is ready at once.",
    "DLPack's Python specification, Semantics: \"the producer must synchronize or wait on the "
    "stream when necessary\"; the array API, __dlpack__, stream"};
inline const Rule kNone{
    "to_dlpack.none", Basis::kSpec,
    "For each keyword that a producer has, None means the same as to leave it out.",
    "The array API, __dlpack__, whose signature gives each keyword the default None"};
inline const Rule kRefusal{
    "to_dlpack.refusal", Basis::kSpec,
    "__dlpack__ refuses with BufferError. It may also raise ValueError for another device with "
    "copy=False, and any error for another id of its own type of device.",
    "The array API, __dlpack__, dl_device and copy: \"must raise BufferError\"; Raises, which says "
    "\"should\" of other refusals"};
inline const Rule kDevice{
    "to_dlpack.device", Basis::kSpec,
    "The tensor is on the device that dl_device names, or the export is refused. Without that it "
    "is on the array's own, which __dlpack_device__ gives. Managed memory may be labelled as such.",
    "The array API, __dlpack__, dl_device, and __dlpack_device__; dlpack.h 1.3, DLDevice"};
inline const Rule kCopy{
    "to_dlpack.copy", Basis::kSpec,
    "copy=True gives memory of its own, or a refusal. copy=False never copies. Every copy in a "
    "versioned tensor has the is-copied flag, and nothing else has it.",
    "The array API, __dlpack__, copy: \"When a copy happens, the DLPACK_FLAG_BITMASK_IS_COPIED "
    "flag must be set\""};
inline const Rule kReuse{
    "to_dlpack.reuse",
    Basis::kOpen,
    "Without the keyword copy, an export may be a copy. Only the producer can tell whether it "
    "needs one.",
    "The array API, __dlpack__, copy: \"must reuse the existing memory buffer if possible\"",
    {{"copies", {}}, {"reuses", {"numpy", "pytorch"}}},
    false};
inline const Rule kTable{
    "to_dlpack.table", Basis::kSpec,
    "An exchange table is a capsule on the array's type, with every function but the optional one. "
    "A function fails exactly when it sets an error. What it gives keeps every other rule.",
    "dlpack.h 1.3, DLPackExchangeAPI: \"This attribute must be set on the type as a Python "
    "PyCapsule\"; its function types"};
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
    "array. A library may refuse to wrap memory that is less aligned.",
    "dlpack.h 1.3, DLTensor.data, which asks for both and says that few keep to the first",
    {{"less aligned", {}}, {"not NULL when empty", {}}, {"wraps only aligned memory", {}}},
    false};
inline const Rule kSafety{"to_dlpack.safety", Basis::kSafety,
                          "No array and no request causes a crash, a hang, a leak, an "
                          "out-of-bounds access or a changed input."};

}  // namespace tensorvet::to_dlpack
