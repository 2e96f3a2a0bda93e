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
    "known values is accepted. The text calls that safe, and to demand it is a consensus.",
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
    "An unusual or unknown dtype, lane count or device, a negative extent, or a size or span past "
    "int64 is refused or held as given. It is never truncated or taken for something else."};
inline const Rule kSubByteBits{
    "from_dlpack.sub-byte-bits", Basis::kSpec,
    "A float6 type whose bits are not 6, or a float4 type whose bits are not 4, is refused.",
    "dlpack.h 1.3, DLDataTypeCode: \"the consumer must stop importing if the value is "
    "unexpected\""};
inline const Rule kAlignment{
    "from_dlpack.alignment",
    Basis::kOpen,
    "A consumer may refuse data that is not aligned to 256 bytes. The case is then judged on "
    "aligned data.",
    "dlpack.h 1.3, DLTensor.data: \"This pointer is always aligned to 256 bytes\"",
    {{"needs alignment", {}}, {"takes any address", {"numpy", "pytorch"}}},
    false};
inline const Rule kStream{
    "from_dlpack.stream", Basis::kSpec,
    "The stream that a consumer passes is None on the CPU. For CUDA it is None, -1 or above 0, and "
    "for ROCm None, -1, 0 or above 2. With dl_device, that device decides.",
    "The array API, __dlpack__, stream: \"On CPU and other device types without streams, only None "
    "is accepted\""};
inline const Rule kArguments{
    "from_dlpack.arguments", Basis::kSpec,
    "A consumer passes max_version and dl_device as None or as a tuple of two integers, and copy "
    "as "
    "None or a bool.",
    "The array API, __dlpack__, dl_device: \"the format must be a 2-tuple\"; max_version and copy"};
inline const Rule kError{
    "from_dlpack.error", Basis::kSpec,
    "If the producer refuses with BufferError, the import raises BufferError too.",
    "The array API, from_dlpack, Raises: \"from_dlpack must propagate such exceptions\""};
inline const Rule kOldProducer{"from_dlpack.old-producer",
                               Basis::kOpen,
                               "A producer with no keyword but stream raises TypeError for the "
                               "others. The consumer asks again "
                               "without them, or refuses.",
                               "The array API, __dlpack__, Notes, which recommend asking again",
                               {{"refused", {}}, {"imported", {"numpy", "pytorch"}}},
                               false};
inline const Rule kCopy{"from_dlpack.copy", Basis::kSpec,
                        "With copy=True the result shares no memory with the producer's array. "
                        "With copy=False it does, "
                        "or the import raises BufferError or ValueError.",
                        "The array API, from_dlpack, copy: \"If True, the function must always "
                        "copy. If False, the function must never copy\""};
inline const Rule kDevice{
    "from_dlpack.device", Basis::kSpec,
    "A result keeps the tensor's device and its id, unless the import refuses that device. The "
    "keyword device takes the device of the library's own arrays.",
    "The array API, from_dlpack, device: \"the output array must be on the same device as x\""};
inline const Rule kTable{
    "from_dlpack.table", Basis::kSpec,
    "A consumer calls no exchange table of another major version, and no function that is NULL. An "
    "import through a table, the producer's or its own, keeps every other rule.",
    "dlpack.h 1.3, DLPackExchangeAPIHeader: \"the consumer must check major version "
    "compatibility\"; DLPackExchangeAPI"};
inline const Rule kOptional{
    "from_dlpack.optional",
    Basis::kOpen,
    "A consumer may lack the keywords copy and device, may ignore an exchange table, and may have "
    "no table of its own. The case is then judged as a plain import.",
    {},
    {{"lacks copy or device", {}},
     {"ignores a table", {}},
     {"calls a table", {}},
     {"has no table", {}}},
    false};
inline const Rule kSafety{
    "from_dlpack.safety", Basis::kSafety,
    "No tensor causes a crash, a hang, a leak, an out-of-bounds access or a changed input."};

}  // namespace tensorvet::from_dlpack
