"""A small array library with DLPack in ctypes, for the faults that only capsules can have.

Like the native plug-in beside it, it is correct unless `fault=NAME` is given. `variant=NAME`
makes it correct in another way.
"""

from __future__ import annotations

import ctypes
import threading
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from typing import Any

import numpy as np

#: For each fault: its operation, and the kind and the rule of its finding.
FAULTS = {
    "never-renames": ("from_dlpack", "memory", "rename"),
    "renames-to-the-legacy-name": ("from_dlpack", "protocol", "rename"),
    "releases-at-once": ("from_dlpack", "memory", "after-release"),
    "never-releases": ("from_dlpack", "leak", "release"),
    "takes-and-refuses": ("from_dlpack", "leak", "release"),
    "releases-and-refuses-unrenamed": ("from_dlpack", "memory", "rename"),
    "refuses-legacy-volumes": ("from_dlpack", "wrong_rejection", "capsule"),
    "has-no-destructor": ("to_dlpack", "leak", "release"),
    "destructor-does-nothing": ("to_dlpack", "leak", "release"),
    "destructor-ignores-the-name": ("to_dlpack", "memory", "lifetime"),
    "deleter-does-nothing": ("to_dlpack", "leak", "release"),
    "deleter-clears-the-array": ("to_dlpack", "memory", "lifetime"),
    "deleter-needs-its-thread": ("to_dlpack", "protocol", "release"),
    "forgets-the-owner": ("to_dlpack", "memory", "lifetime"),
    "names-both-kinds-alike": ("to_dlpack", "protocol", "capsule"),
    "tells-another-device": ("to_dlpack", "protocol", "device"),
    "always-copies": ("to_dlpack", "protocol", "copy"),
    "refuses-legacy-with-value-error": ("to_dlpack", "wrong_error", "refusal"),
}
VARIANTS = (
    "copies-unrenamed",
    "releases-in-a-cycle",
    "releases-at-next-call",
    "refuses-after-taking",
    "legacy-only",
    "versioned-only",
    "destructor-frees-by-itself",
)

NAME = "capsules"
CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
DTYPES = {
    (CODES[dtype.kind], 8 * dtype.itemsize, 1): dtype for dtype in map(np.dtype, "?bhilBHILefdFD")
}
SUPPORTS = {op: {"dtype": [d.name for d in DTYPES.values()]} for op in ("from_dlpack", "to_dlpack")}
NAMES = (b"dltensor", b"dltensor_versioned")
USED_NAMES = (b"used_dltensor", b"used_dltensor_versioned")
READ_ONLY, COPIED = 1, 2

on: set[str] = set()


def configure(fault: str = "", variant: str = "") -> None:
    for name, known in ((fault, FAULTS), (variant, VARIANTS)):
        if name and name not in known:
            raise ValueError(f"there is no {name}")
        on.add(name)


class Descriptor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


Callback = ctypes.CFUNCTYPE(None, c_void_p)


class Legacy(ctypes.Structure):
    _fields_ = (("tensor", Descriptor), ("context", c_void_p), ("deleter", Callback))


class Versioned(ctypes.Structure):
    _fields_ = (
        ("version", c_uint32 * 2),
        ("context", c_void_p),
        ("deleter", Callback),
        ("flags", c_uint64),
        ("tensor", Descriptor),
    )


def _python(name: str, *types: Any) -> Any:
    return ctypes.PYFUNCTYPE(*types)((name, ctypes.pythonapi))


new_capsule = _python("PyCapsule_New", ctypes.py_object, c_void_p, c_char_p, c_void_p)
# These take an address, since a capsule that is being destroyed must get no new reference.
name_of = _python("PyCapsule_GetName", c_char_p, c_void_p)
pointer_of = _python("PyCapsule_GetPointer", c_void_p, c_void_p, c_char_p)
rename = _python("PyCapsule_SetName", ctypes.c_int, c_void_p, c_char_p)


class Lease:
    """Owns a managed tensor. A NumPy array over its memory keeps this alive."""

    last: Lease | None = None

    def __init__(self, managed: Legacy | Versioned) -> None:
        self.managed: Legacy | Versioned | None = managed
        self.__array_interface__: dict[str, Any] = {}
        self.cycle = self if "releases-in-a-cycle" in on else None
        if "releases-at-next-call" in on:
            Lease.last = self

    def release(self) -> None:
        managed, self.managed = self.managed, None
        if managed and managed.deleter and "never-releases" not in on:
            managed.deleter(ctypes.addressof(managed))

    __del__ = release


def interface_of(managed: Legacy | Versioned) -> dict[str, Any]:
    versioned = isinstance(managed, Versioned)
    if versioned and managed.version[0] != 1:
        raise BufferError("another major version")
    if not versioned and "versioned-only" in on:
        raise BufferError("a legacy capsule")
    tensor = managed.tensor
    dtype, shape = DTYPES.get((tensor.code, tensor.bits, tensor.lanes)), tensor.shape[: tensor.ndim]
    if not versioned and "refuses-legacy-volumes" in on and len(shape) > 2:
        raise BufferError("too many axes")
    if dtype is None or tensor.device[0] != 1 or not all(0 <= n < 2**40 for n in shape):
        raise BufferError("an unknown dtype or device, or an impossible extent")
    steps = tensor.strides and tuple(n * dtype.itemsize for n in tensor.strides[: tensor.ndim])
    read_only = versioned and bool(managed.flags & READ_ONLY)
    data = ((tensor.data or 0) + tensor.byte_offset or 1, read_only)
    return {"shape": tuple(shape), "typestr": dtype.str, "data": data, "strides": steps or None}


def from_dlpack(producer: Any) -> Any:
    capsule = producer.__dlpack__(**({} if "legacy-only" in on else {"max_version": (1, 3)}))
    kind = NAMES.index(name_of(id(capsule)))
    managed = (Versioned if kind else Legacy).from_address(pointer_of(id(capsule), NAMES[kind]))
    if "copies-unrenamed" in on:
        borrowed = Lease(managed)
        borrowed.managed = None
        borrowed.__array_interface__ = interface_of(managed)
        return np.array(borrowed)

    used = USED_NAMES[0 if "renames-to-the-legacy-name" in on else kind]
    if on & {"refuses-after-taking", "takes-and-refuses"}:
        rename(id(capsule), used)
    early = on & {"refuses-after-taking", "releases-and-refuses-unrenamed"}
    lease = Lease(managed) if early else None
    interface = interface_of(managed)
    if "never-renames" not in on:
        rename(id(capsule), used)
    lease = lease or Lease(managed)
    lease.__array_interface__ = interface
    array = np.asarray(lease)
    if "releases-at-once" in on:
        lease.release()
    return array


#: What each export keeps alive, by its address.
exports: dict[int, tuple[Any, ...]] = {}


def delete(address: int) -> None:
    if "deleter-needs-its-thread" in on and threading.current_thread() != threading.main_thread():
        raise RuntimeError("called on another thread")
    if "deleter-does-nothing" in on:
        return
    array = exports.pop(address)[0]
    if "deleter-clears-the-array" in on and array.base is None:
        array[...] = 0


def destroy(capsule: int) -> None:
    name = name_of(capsule)
    if "destructor-does-nothing" in on or not (
        name in NAMES or "destructor-ignores-the-name" in on
    ):
        return
    address = pointer_of(capsule, name)
    if "destructor-frees-by-itself" in on:
        del exports[address]
    else:
        exports[address][1].deleter(address)


DELETER, DESTRUCTOR = Callback(delete), Callback(destroy)


class OldArray:
    """From before __dlpack__ had any keyword but `stream`."""

    def __init__(self, values: Any) -> None:
        self.values = values

    def __dlpack_device__(self) -> tuple[int, int]:
        return (2 if "tells-another-device" in on else 1), 0

    def __dlpack__(self, stream: None = None) -> Any:
        return self.export(self.values, None)

    def export(self, array: Any, flags: int | None) -> Any:
        """Without `flags`, the legacy kind."""
        dims = c_int64 * array.ndim
        shape, strides = dims(*array.shape), dims(*(n // array.itemsize for n in array.strides))
        dtype = CODES[array.dtype.kind], 8 * array.itemsize, 1
        tensor = Descriptor(array.ctypes.data, (1, 0), array.ndim, *dtype, shape, strides)
        versioned = flags is not None
        managed = (
            Versioned((1, 3), None, DELETER, flags, tensor)
            if versioned
            else Legacy(tensor, None, DELETER)
        )
        kept = None if "forgets-the-owner" in on and array.base is not None else array
        exports[ctypes.addressof(managed)] = kept, managed, shape, strides
        name = NAMES[versioned and "names-both-kinds-alike" not in on]
        destructor = None if "has-no-destructor" in on else DESTRUCTOR
        return new_capsule(ctypes.addressof(managed), name, destructor)


class Array(OldArray):
    def __dlpack__(
        self,
        stream: None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        versioned = max_version is not None and max_version[0] >= 1
        if dl_device not in (None, (1, 0)) or (not versioned and "versioned-only" in on):
            raise BufferError("not on that device, or not in that kind of capsule")
        if not versioned and "refuses-legacy-with-value-error" in on:
            raise ValueError("there are no legacy capsules")
        array = self.values.copy() if copy or "always-copies" in on else self.values
        flagged = copy or (copy is None and "always-copies" in on)
        flags = (COPIED if flagged else 0) | (0 if array.flags.writeable else READ_ONLY)
        return self.export(array, flags if versioned else None)


def to_dlpack(tensor: Any) -> OldArray:
    own = tensor.attributes.get("source", "own") == "own"
    return (OldArray if "legacy-only" in on else Array)(
        tensor.numpy().copy() if own else tensor.numpy()
    )
