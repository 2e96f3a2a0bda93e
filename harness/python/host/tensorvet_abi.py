"""The structs of dlpack.h and tensorvet/plugin.h, for ctypes."""

from __future__ import annotations

import ctypes
import struct
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from types import SimpleNamespace
from typing import Any

OK, REJECTED, UNSUPPORTED, INTERNAL_ERROR = range(4)
CPU, CUDA, ROCM, CUDA_MANAGED = 1, 2, 10, 13
READ_ONLY, IS_COPIED = 1, 2
#: What the harness does with a capsule that it has asked for.
OUTLIVES, BORROWS, DROPS = range(3)
#: Offer::Manner, Offer::Table, Demand::Stream and Demand::Table, of core/cases/exchange.hpp.
CURRENT, OLD, REFUSES = range(3)
NO_TABLE, OFFERED_TABLE, MINIMAL_TABLE, NEWER_TABLE, OWN_TABLE = range(5)
STREAM_OMITTED, STREAM_NONE = range(2)
MANAGED, VIEW, ALLOCATOR = range(1, 4)
#: How an attribute's text or integer is to be read.
PLAIN, BOOLEAN, JSON = range(3)

# A capsule keeps the pointer to its name, so these must live as long as the process.
LEGACY = b"dltensor"
VERSIONED = b"dltensor_versioned"
USED = {LEGACY: b"used_dltensor", VERSIONED: b"used_dltensor_versioned"}

_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")

#: DLPack's (code, bits) for each dtype's name.
DTYPES: dict[str, tuple[int, int]] = {
    **{f"int{bits}": (0, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    "bfloat16": (4, 16),
    "complex64": (5, 64),
    "complex128": (5, 128),
    "bool": (6, 8),
    **{f"float8_{name}": (7 + i, 8) for i, name in enumerate(_FLOAT8)},
    "float6_e2m3fn": (15, 6),
    "float6_e3m2fn": (16, 6),
    "float4_e2m1fn": (17, 4),
}
DTYPE_NAMES = {code: name for name, code in DTYPES.items()}


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


#: The same fields, for reading them all in one step.
DLTENSOR = struct.Struct("PiiiBBHPPQ")
#: All addresses from MEMORY_START on. Reading through it is several times faster than ctypes.
MEMORY_START = 4096
MEMORY = memoryview((ctypes.c_char * 2**57).from_address(MEMORY_START)).cast("B")

Deleter = ctypes.PYFUNCTYPE(None, c_void_p)


class ManagedTensor(ctypes.Structure):
    _fields_ = (("dl_tensor", DLTensor), ("manager_ctx", c_void_p), ("deleter", Deleter))


class ManagedTensorVersioned(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("manager_ctx", c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("dl_tensor", DLTensor),
    )


class Attribute(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("text", c_char_p), ("integer", c_int64))


class ExportRequest(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("max_version", c_uint32 * 2),
        ("copy", c_int32),
        ("device", c_int32 * 2),
    )


class Call(ctypes.Structure):
    """TensorvetCall, and what Invoker::Call has after it."""

    _fields_ = (
        ("size", c_size_t),
        ("op", c_char_p),
        ("attributes", POINTER(Attribute)),
        ("num_attributes", c_size_t),
        ("inputs", c_void_p),
        ("num_inputs", c_size_t),
        ("stream", c_void_p),
        ("allocate_output", c_void_p),
        ("set_error", ctypes.CFUNCTYPE(None, c_void_p, c_int, c_char_p)),
        ("managed_versioned", c_void_p),
        ("managed_legacy", c_void_p),
        ("export_request", c_void_p),
        ("hand_over", c_void_p),
        ("numbers", c_void_p),
        ("invoker", c_void_p),
        ("request", ExportRequest),
        ("is_offered", c_bool),
        ("is_strict", c_bool),
        ("offers_legacy", c_bool),
        ("is_odd", c_bool),
        ("read_only", c_bool),
        ("has_max_version", c_bool),
        ("has_device", c_bool),
        ("other_thread", c_bool),
        ("use", ctypes.c_uint8),
        ("device_type", c_int32),
        ("outputs", ctypes.c_uint32),
        ("spare_outputs", ctypes.c_uint32),
        ("is_generic", c_bool),
        ("is_invalid", c_bool),
        ("forms", POINTER(ctypes.c_uint8)),
        ("device_id", c_int32),
        ("manner", ctypes.c_uint8),
        ("offered_table", ctypes.c_uint8),
        ("import_copy", ctypes.c_int8),
        ("names_device", c_bool),
        ("stream_kind", ctypes.c_uint8),
        ("explicit_none", c_bool),
        ("asked_table", ctypes.c_uint8),
    )


class Support(ctypes.Structure):
    _fields_ = (("op", c_char_p), ("feature", c_char_p), ("values", c_char_p))


CallFunction = ctypes.CFUNCTYPE(c_int, c_void_p)
ForkFunction = ctypes.CFUNCTYPE(c_int)
CollectFunction = ctypes.CFUNCTYPE(None)


class Plugin(ctypes.Structure):
    _fields_ = (
        ("abi_version", c_uint32),
        ("size", c_uint32),
        ("name", c_char_p),
        ("version", c_char_p),
        ("device_type", c_int32),
        ("call", CallFunction),
        ("supports", POINTER(Support)),
        ("num_supports", c_size_t),
        ("open", c_void_p),
    )


#: The result and the arguments of each function of exec/hosts/python.cpp.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "begin": (None, c_void_p, c_void_p),
    "serve": (None, POINTER(Plugin), ForkFunction, CollectFunction),
    "fail": (None, c_int, c_char_p, c_char_p),
    "excuse": (None, c_void_p),
    "name_exception": (None, c_void_p, c_char_p),
    "add_frame": (None, c_void_p, c_char_p, c_char_p, c_int),
    "trace_python": (c_int, c_int),
    "deliver": (None, c_void_p, c_void_p, ctypes.c_uint64),
    "deliver_dense": (None, c_void_p, c_void_p, c_char_p),
    "attributes_key": (c_char_p, c_void_p),
    "note": (c_int, c_char_p),
    "has_noted": (c_int, c_char_p),
    "quote": (None, c_void_p, c_char_p),
    "refuse": (c_int, c_void_p, c_void_p),
    "write_off": (None, c_void_p),
    "export": (c_void_p, c_void_p, c_size_t, c_int),
    "destructor": (c_void_p, c_int),
    "pin": (None,),
    "receive": (c_int, c_void_p, c_void_p, c_int, c_int, c_int),
    "compare": (None, c_void_p, c_void_p, c_int),
    "same_values": (c_int, c_void_p, c_void_p, c_int),
    "views_input": (c_int, c_void_p),
    "decoy": (c_void_p, c_void_p),
    "read_again": (c_int, c_void_p),
    "watch_deleter": (None, c_void_p, c_int),
    "restore_deleter": (c_int, c_void_p),
    "release": (None, c_void_p),
    "note_repeat": (None, c_void_p),
    "note_compiling": (None, c_int),
    "heap_bytes": (c_size_t,),
}


class Bridge(SimpleNamespace):
    """The worker library. Its functions run without Python's lock."""

    def __init__(self, path: str) -> None:
        free, locked = ctypes.CDLL(path), ctypes.PyDLL(path)
        functions = {name: free[f"tensorvet_host_{name}"] for name in _SIGNATURES}
        for name, function in functions.items():
            function.restype, *function.argtypes = _SIGNATURES[name]
        super().__init__(**functions)
        self.release_with_lock = locked.tensorvet_host_release
        self.release_with_lock.restype, *self.release_with_lock.argtypes = _SIGNATURES["release"]

    def note_event(self, name: bytes) -> None:
        if not self.note(name):
            raise KeyError(name)

    def blame(self, call: Call, event: bytes, quoted: str) -> None:
        """Notes an event, with the text that a finding quotes for it."""
        self.quote(ctypes.addressof(call), to_c(quoted))
        self.note_event(event)


def to_c(text: object) -> bytes:
    return str(text).encode("utf-8", "backslashreplace").replace(b"\0", b"\\x00")


new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
capsule_is_named = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
capsule_destructor = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object)(
    ("PyCapsule_GetDestructor", ctypes.pythonapi)
)
add_reference = ctypes.PYFUNCTYPE(None, ctypes.py_object)(("Py_IncRef", ctypes.pythonapi))
drop_reference = ctypes.PYFUNCTYPE(None, c_void_p)(("Py_DecRef", ctypes.pythonapi))


def unused_name(capsule: object) -> bytes | None:
    """The name of a DLPack capsule that no consumer has taken."""
    return next((name for name in USED if capsule_is_named(capsule, name)), None)


def peek(capsule: object, name: bytes) -> ManagedTensor | ManagedTensorVersioned:
    layout = ManagedTensorVersioned if name == VERSIONED else ManagedTensor
    return layout.from_address(capsule_pointer(capsule, name))


def take(capsule: object, name: bytes) -> ManagedTensor | ManagedTensorVersioned:
    """Renames an unused capsule. The caller must then release() what this returns."""
    managed = peek(capsule, name)
    rename_capsule(capsule, USED[name])
    return managed


def release(managed: ManagedTensor | ManagedTensorVersioned) -> None:
    if managed.deleter:
        managed.deleter(ctypes.addressof(managed))
